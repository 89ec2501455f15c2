//! Unified diffs as models write them: the counts in hunk headers are ignored.
//! The `*** Update File:` envelope that some models are trained on is taken too.

#[derive(Debug, Default, PartialEq)]
pub struct FilePatch {
    /// `None` for a new file.
    pub from: Option<String>,
    /// `None` for a deletion.
    pub to: Option<String>,
    pub mode: Option<u32>,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    /// Where the header says that it starts, from 1.
    pub line: Option<usize>,
    pub old: String,
    pub new: String,
    /// "No newline at end of file", for the old side and the new.
    pub unended: (bool, bool),
}

#[derive(Default)]
struct Parser {
    files: Vec<FilePatch>,
    /// A `diff --git` line has opened the file, and its `---` line may follow.
    in_header: bool,
    /// Empty lines, which are context only if the hunk goes on after them.
    blanks: usize,
    last_sign: char,
}

pub fn parse(patch: &str) -> Result<Vec<FilePatch>, String> {
    // A carriage return on a header is the patch's own line ending, not the file's.
    let is_crlf = patch.split('\n').any(|line| line.starts_with("@@") && line.ends_with('\r'));
    let lines: Vec<&str> = patch
        .split('\n')
        .map(|line| line.strip_suffix('\r').filter(|_| is_crlf).unwrap_or(line))
        .collect();
    let (mut parser, mut at) = (Parser::default(), 0);
    while at < lines.len() {
        let starts = |offset: usize, mark: &str| {
            lines.get(at + offset).is_some_and(|line| line.starts_with(mark))
        };
        if starts(0, "--- ")
            && starts(1, "+++ ")
            && (starts(2, "@@") || !parser.in_hunk() || lines[at + 1].contains("/dev/null"))
        {
            parser.names(&lines[at][4..], &lines[at + 1][4..]);
            at += 1;
        } else {
            let goes_on = || {
                lines[at + 1..]
                    .iter()
                    .take_while(|line| {
                        !["@@", "diff ", "--- ", "*** "].iter().any(|mark| line.starts_with(mark))
                    })
                    .any(|line| line.starts_with(['+', '-']))
            };
            parser
                .line(lines[at], goes_on)
                .map_err(|problem| format!("Line {} of the patch: {problem}", at + 1))?;
        }
        at += 1;
    }
    if parser.files.is_empty() {
        return Err("The patch names no file. Start each file with `--- a/PATH` and `+++ b/PATH`, and each hunk with `@@`.".to_owned());
    }
    Ok(parser.files)
}

impl Parser {
    fn in_hunk(&self) -> bool {
        self.files.last().is_some_and(|file| !file.hunks.is_empty())
    }

    fn open(&mut self, from: Option<String>, to: Option<String>) {
        self.files.push(FilePatch { from, to, ..FilePatch::default() });
        (self.in_header, self.blanks) = (false, 0);
    }

    fn names(&mut self, from: &str, to: &str) {
        let [from, to] = [from, to].map(|name| {
            Some(unquote(name.split('\t').next().unwrap_or_default()))
                .filter(|name| name != "/dev/null")
        });
        let prefixed = from.as_ref().is_none_or(|name| name.starts_with("a/"))
            && to.as_ref().is_none_or(|name| name.starts_with("b/"));
        let [from, to] = [from, to]
            .map(|name| name.map(|name| if prefixed { name[2..].to_owned() } else { name }));
        let header =
            self.files.pop_if(|file| self.in_header && (file.from == from || file.to == to));
        self.open(from, to);
        self.files
            .last_mut()
            .into_iter()
            .for_each(|file| file.mode = header.as_ref().and_then(|header| header.mode));
    }

    fn line(&mut self, line: &str, hunk_goes_on: impl Fn() -> bool) -> Result<(), &'static str> {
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
                file.mode = Some(
                    u32::from_str_radix(&mode, 8)
                        .ok()
                        .filter(|mode| mode >> 12 == 0o10)
                        .ok_or("only regular files can be patched.")?
                        & 0o777,
                );
                file.from.take_if(|_| line.starts_with("new file"));
            } else if line.starts_with("deleted file mode") {
                file.to = None;
            } else if ["GIT binary patch", "Binary files ", "copy from "]
                .iter()
                .any(|mark| line.starts_with(mark))
            {
                return Err("binary changes and copies cannot be applied.");
            } else {
                return self.hunk_line(line, hunk_goes_on);
            }
        }
        Ok(())
    }

    fn hunk_line(
        &mut self,
        line: &str,
        hunk_goes_on: impl Fn() -> bool,
    ) -> Result<(), &'static str> {
        let Some(FilePatch { hunks, .. }) = self.files.last_mut() else { return Ok(()) };
        if line.starts_with("@@") || (hunks.is_empty() && line.starts_with([' ', '+', '-'])) {
            let number = line
                .strip_prefix("@@ -")
                .and_then(|range| range.split([',', ' ']).next()?.parse::<u32>().ok());
            hunks.push(Hunk { line: number.map(|number| number as usize), ..Hunk::default() });
            (self.in_header, self.blanks) = (false, 0);
        }
        let Some(hunk) = hunks.last_mut() else { return Ok(()) };
        match line.chars().next() {
            None => self.blanks += 1,
            Some('\\') => {
                hunk.unended = (
                    hunk.unended.0 || self.last_sign != '+',
                    hunk.unended.1 || self.last_sign != '-',
                )
            }
            Some(sign @ (' ' | '+' | '-')) => {
                let (blanks, body) = (
                    "\n".repeat(std::mem::take(&mut self.blanks)),
                    line[1..].trim_start_matches('\u{feff}'),
                );
                for (side, other) in [(&mut hunk.old, '+'), (&mut hunk.new, '-')] {
                    side.push_str(&blanks);
                    side.extend([body, "\n"].into_iter().filter(|_| sign != other));
                }
                self.last_sign = sign;
            }
            Some(_) if !line.starts_with("@@") && hunk_goes_on() => {
                return Err("each line of a hunk starts with a space, + or -.");
            }
            Some(_) => {}
        }
        Ok(())
    }
}

/// Git writes an unusual name in quotes, with its bytes in octal.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.trim().strip_prefix('"').and_then(|name| name.strip_suffix('"')) else {
        return name.trim().to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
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
