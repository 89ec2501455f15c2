//! Unified diffs as models write them: the counts in hunk headers are ignored.
//! The `*** Update File:` envelope that some models are trained on is taken too.

/// What a patch does to one file.
#[derive(Debug, Default, PartialEq)]
pub struct FilePatch {
    /// `None` for a new file.
    pub from: Option<String>,
    /// `None` for a deletion.
    pub to: Option<String>,
    pub mode: Option<u32>,
    pub hunks: Vec<Hunk>,
}

/// One change: lines as they are and as they should be, both with their context.
#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    /// Where the header says that it starts, from 1.
    pub line: Option<usize>,
    /// The lines that its `@@` lines name, the outermost first.
    pub anchors: Vec<String>,
    /// It is marked `*** End of File`.
    pub is_at_end: bool,
    pub old: String,
    pub new: String,
    /// The old side is marked "No newline at end of file".
    pub old_lacks_newline: bool,
    /// The new side is marked so.
    pub new_lacks_newline: bool,
}

#[derive(Default)]
struct Parser {
    files: Vec<FilePatch>,
    /// A `diff --git` line has opened the file, and its `---` line may follow.
    in_header: bool,
    /// Empty lines, which are context only if the hunk goes on after them.
    blanks: usize,
    /// The space, `+` or `-` of the last line of a hunk.
    last_sign: char,
}

/// The files of a patch, or what the model needs to mend it.
pub fn parse(patch: &str) -> Result<Vec<FilePatch>, String> {
    let lines = patch_lines(patch);
    let mut parser = Parser::default();
    let mut at = 0;
    while at < lines.len() {
        if let Some((from, to)) = parser.file_names(&lines[at..]) {
            parser.open_named(from, to);
            at += 2;
        } else {
            let read = parser.line(lines[at], &lines[at + 1..]);
            read.map_err(|problem| format!("Line {} of the patch: {problem}", at + 1))?;
            at += 1;
        }
    }
    if parser.files.is_empty() {
        let problem = "The patch names no file. Start each file with `--- a/PATH` and \
            `+++ b/PATH`, or with `*** Update File: PATH`, and each hunk with `@@`.";
        return Err(problem.to_owned());
    }
    Ok(parser.files)
}

fn patch_lines(patch: &str) -> Vec<&str> {
    let lines = patch.split('\n');
    // A carriage return on a header is the patch's own line ending, not the file's.
    let is_crlf = lines.clone().any(|line| line.starts_with("@@") && line.ends_with('\r'));
    if is_crlf {
        lines.map(|line| line.strip_suffix('\r').unwrap_or(line)).collect()
    } else {
        lines.collect()
    }
}

/// Whether these lines add or remove anything before the next header.
fn hunk_goes_on(following: &[&str]) -> bool {
    let is_header =
        |line: &str| ["@@", "diff ", "--- ", "*** "].iter().any(|mark| line.starts_with(mark));
    following.iter().take_while(|line| !is_header(line)).any(|line| line.starts_with(['+', '-']))
}

/// The path on a `---` or `+++` line, without the date after it. `None` for `/dev/null`.
fn header_path(name: &str) -> Option<String> {
    let path = unquote(name.split('\t').next().unwrap_or_default());
    if path == "/dev/null" { None } else { Some(path) }
}

/// The text after `@@`, unless the header has line numbers, or a stand-in for them.
fn anchor(header: &str) -> Option<String> {
    let text = header.strip_prefix("@@")?.trim();
    let has_numbers = text.starts_with('-') && (text.contains(" +") || text.ends_with("@@"));
    let text = text.trim_start_matches("...").trim_start().trim_start_matches("@@");
    let text = text.trim_end_matches("@@").trim();
    (!has_numbers && !text.is_empty()).then(|| text.to_owned())
}

/// The permissions in a git mode such as `100755`.
fn permissions(mode: &str) -> Result<u32, &'static str> {
    match u32::from_str_radix(mode, 8) {
        Ok(mode) if mode >> 12 == 0o10 => Ok(mode & 0o777),
        _ => Err("only regular files can be patched."),
    }
}

impl Parser {
    fn in_hunk(&self) -> bool {
        self.files.last().is_some_and(|file| !file.hunks.is_empty())
    }

    fn open(&mut self, from: Option<String>, to: Option<String>) {
        self.files.push(FilePatch { from, to, ..FilePatch::default() });
        self.in_header = false;
        self.blanks = 0;
    }

    /// The two names, if these lines start with a file's `---` and `+++` lines.
    fn file_names<'a>(&self, lines: &[&'a str]) -> Option<(&'a str, &'a str)> {
        let from = lines.first()?.strip_prefix("--- ")?;
        let to = lines.get(1)?.strip_prefix("+++ ")?;
        // Inside a hunk, they could also remove `-- a` and add `++ b`.
        let hunk_follows = lines.get(2).is_some_and(|line| line.starts_with("@@"));
        let is_header = hunk_follows || !self.in_hunk() || to.contains("/dev/null");
        is_header.then_some((from, to))
    }

    /// Opens the file of a `---` and a `+++` line, in place of any `diff --git` header for it.
    fn open_named(&mut self, from: &str, to: &str) {
        let mut from = header_path(from);
        let mut to = header_path(to);
        let is_prefixed = from.as_ref().is_none_or(|name| name.starts_with("a/"))
            && to.as_ref().is_none_or(|name| name.starts_with("b/"));
        if is_prefixed {
            from = from.map(|name| name[2..].to_owned());
            to = to.map(|name| name[2..].to_owned());
        }
        let header =
            self.files.pop_if(|file| self.in_header && (file.from == from || file.to == to));
        self.open(from, to);
        if let Some(header) = header
            && let Some(file) = self.files.last_mut()
        {
            file.mode = header.mode;
        }
    }

    /// Reads any other line: one that opens a file, says something about it, or belongs to a hunk.
    fn line(&mut self, line: &str, following: &[&str]) -> Result<(), &'static str> {
        let after = |mark: &str| line.strip_prefix(mark).map(unquote);
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Where the two names differ, `rename` lines follow.
            let second = names.get(names.len() / 2 + 1..).map(unquote).unwrap_or_default();
            let name = second.strip_prefix("b/").unwrap_or(&second);
            self.open(Some(name.to_owned()), Some(name.to_owned()));
            self.in_header = true;
        } else if let Some(name) = after("*** Update File: ") {
            self.open(Some(name.clone()), Some(name));
        } else if let Some(name) = after("*** Add File: ") {
            self.open(None, Some(name));
        } else if let Some(name) = after("*** Delete File: ") {
            self.open(Some(name), None);
        } else if let Some(file) = self.files.last_mut() {
            if let Some(name) = after("rename from ") {
                file.from = Some(name);
            } else if let Some(name) = after("rename to ").or(after("*** Move to: ")) {
                file.to = Some(name);
            } else if let Some(mode) = after("new mode ").or(after("new file mode ")) {
                file.mode = Some(permissions(&mode)?);
                if line.starts_with("new file") {
                    file.from = None;
                }
            } else if line.starts_with("deleted file mode") {
                file.to = None;
            } else if ["GIT binary patch", "Binary files ", "copy from "]
                .iter()
                .any(|mark| line.starts_with(mark))
            {
                return Err("binary changes and copies cannot be applied.");
            } else {
                return self.hunk_line(line, following);
            }
        }
        Ok(())
    }

    fn hunk_line(&mut self, line: &str, following: &[&str]) -> Result<(), &'static str> {
        let Some(FilePatch { hunks, .. }) = self.files.last_mut() else { return Ok(()) };
        if line.starts_with("@@") || (hunks.is_empty() && line.starts_with([' ', '+', '-'])) {
            let number = line
                .strip_prefix("@@ -")
                .and_then(|range| range.split([',', ' ']).next()?.parse::<u32>().ok());
            let stacked = hunks.pop_if(|hunk| hunk.old.is_empty() && hunk.new.is_empty());
            let mut anchors = stacked.map(|hunk| hunk.anchors).unwrap_or_default();
            anchors.extend(anchor(line));
            let line = number.map(|number| number as usize);
            hunks.push(Hunk { line, anchors, ..Hunk::default() });
            self.in_header = false;
            self.blanks = 0;
        }
        let Some(hunk) = hunks.last_mut() else { return Ok(()) };
        hunk.is_at_end |= line.trim_end() == "*** End of File";
        match line.chars().next() {
            None => self.blanks += 1,
            Some('\\') => {
                hunk.old_lacks_newline |= self.last_sign != '+';
                hunk.new_lacks_newline |= self.last_sign != '-';
            }
            Some(sign @ (' ' | '+' | '-')) => {
                let blanks = "\n".repeat(std::mem::take(&mut self.blanks));
                hunk.old += &blanks;
                hunk.new += &blanks;
                let body = line[1..].trim_start_matches('\u{feff}');
                if sign != '+' {
                    hunk.old.extend([body, "\n"]);
                }
                if sign != '-' {
                    hunk.new.extend([body, "\n"]);
                }
                self.last_sign = sign;
            }
            Some(_) if !line.starts_with("@@") && hunk_goes_on(following) => {
                return Err("each line of a hunk starts with a space, + or -.");
            }
            // A header, or prose after the patch.
            Some(_) => {}
        }
        Ok(())
    }
}

/// A name as it really is. Git writes an unusual one in quotes, with its bytes in octal.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"')) else {
        return name.trim().to_owned();
    };
    let mut bytes = Vec::new();
    let mut rest = quoted.as_bytes();
    while let Some((&first, after)) = rest.split_first() {
        let (byte, used) = match (first, after) {
            (b'\\', [high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..]) => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 3)
            }
            (b'\\', [b't', ..]) => (b'\t', 1),
            (b'\\', [b'n', ..]) => (b'\n', 1),
            (b'\\', [escaped, ..]) => (*escaped, 1),
            _ => (first, 0),
        };
        bytes.push(byte);
        rest = &after[used..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
