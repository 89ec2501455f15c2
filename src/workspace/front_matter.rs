//! The fields at the top of a Markdown file, between two lines of `---`.
//!
//! They are YAML, but other agents also accept what only looks like it, such as `globs: *.ts`.
//! So a value that YAML cannot read is taken as it is written.

use std::collections::HashMap;
use std::fmt::Display;
use std::path::Path;

use granit_parser::{Event, Parser, ScalarStyle};

use serde_json::Value as Json;

use crate::config::at_line;
use crate::text::t;

/// How much text a file's aliases may repeat. A few lines of them can stand for gigabytes.
const MOST_REPEATED_BYTES: usize = 1 << 20;
const MOST_FIELDS: usize = 100;
const DEEPEST: usize = 32;

/// A file's fields. A name matches in any spelling: `read-only`, `Read_Only` or `readOnly`.
#[derive(Clone, Debug, Default)]
pub struct FrontMatter {
    fields: Vec<Field>,
    /// What is broken, as sentences that name the file and the line. The other fields still count.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug)]
struct Field {
    name: String,
    line: usize,
    /// The value as it stands in the file, on one line.
    written: String,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    /// `is_bare` says that it has no quotes, so that it may be a number or a switch.
    Text {
        text: String,
        is_bare: bool,
    },
    List(Vec<String>),
    /// A map, or a list that holds more than text.
    Nested(Json),
}

impl Value {
    fn number_or_switch(&self) -> Option<Json> {
        let Self::Text { text, is_bare: true } = self else { return None };
        text.parse().ok().filter(|json: &Json| json.is_number() || json.is_boolean())
    }

    fn into_json(self) -> Json {
        match self {
            Self::Text { text, .. } => text.into(),
            Self::List(items) => items.into(),
            Self::Nested(json) => json,
        }
    }
}

impl FrontMatter {
    /// Splits a file's text into its fields and the rest. `path` is only named in problems.
    pub fn split<'a>(path: &Path, text: &'a str) -> (Self, &'a str) {
        let mut front = Self::default();
        let Some(opened) = text.trim_start().strip_prefix("---") else { return (front, text) };
        let first_line = text[..text.len() - opened.len()].lines().count();
        let Some((block, closed)) = opened.split_once("\n---") else {
            if opened.lines().nth(1).and_then(split_field).is_some() {
                front.complain(path, first_line, t!("front_matter.not_closed"));
            }
            return (front, text);
        };
        front.read_fields(path, block, first_line);
        let (_, body) = closed.split_once('\n').unwrap_or_default();
        (front, body)
    }

    /// A field as text. A list or a map is given as it is written, since `[file]` is often meant
    /// as text. `None` if the field is missing or empty.
    pub fn text(&self, name: &str) -> Option<&str> {
        let field = self.field(name)?;
        let text = match &field.value {
            Value::Text { text, .. } => text.trim(),
            Value::List(_) | Value::Nested(_) => &field.written,
        };
        if text.is_empty() { None } else { Some(text) }
    }

    /// A field with all its structure. Null if it is missing.
    pub fn json(&self, name: &str) -> Json {
        self.field(name).map(|field| field.value.clone().into_json()).unwrap_or_default()
    }

    /// A field as a switch. Anything but a clear no is a yes.
    pub fn switch(&self, name: &str) -> Option<bool> {
        let text = self.text(name)?.to_lowercase();
        Some(!["false", "no", "off", "0"].contains(&text.as_str()))
    }

    /// A field as a list. Text is split at the commas that stand outside brackets.
    pub fn list(&self, name: &str) -> Vec<String> {
        self.items(name, |letter| letter == ',' || letter == '\n')
    }

    /// Like [`Self::list`], but spaces separate too, as in `Read Bash(git add *)`.
    pub fn words(&self, name: &str) -> Vec<String> {
        self.items(name, |letter| letter == ',' || letter.is_whitespace())
    }

    /// The names of the fields that are not among `known`, as the file spells them.
    pub fn names_besides(&self, known: &[&str]) -> Vec<String> {
        let mut names = Vec::new();
        for field in &self.fields {
            if !known.iter().any(|name| is_same_name(name, &field.name)) {
                names.push(field.name.clone());
            }
        }
        names
    }

    /// A sentence about a field, which names the file and the field's line.
    pub fn problem(&self, path: &Path, name: &str, cause: impl Display) -> String {
        at_line(path, self.field(name).map_or(1, |field| field.line), cause)
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| is_same_name(&field.name, name))
    }

    fn items(&self, name: &str, separates: fn(char) -> bool) -> Vec<String> {
        match self.field(name).map(|field| &field.value) {
            Some(Value::List(items)) => items.clone(),
            Some(Value::Text { .. } | Value::Nested(_)) | None => {
                split_items(self.text(name).unwrap_or_default(), separates)
            }
        }
    }

    fn complain(&mut self, path: &Path, line: usize, cause: impl Display) {
        self.problems.push(at_line(path, line, cause));
    }

    fn read_fields(&mut self, path: &Path, block: &str, first_line: usize) {
        // Aliases need the whole block. If that is not YAML, each field is read alone.
        let mut yaml = Yaml::default();
        let mut values = yaml.read_map(block).unwrap_or_default();
        if yaml.repeated_bytes > MOST_REPEATED_BYTES {
            self.complain(path, first_line, t!("front_matter.aliases"));
        }
        for (count, (index, name, source)) in field_sources(block).into_iter().enumerate() {
            let line = first_line + index;
            if count == MOST_FIELDS {
                return self.complain(path, line, t!("front_matter.too_many", most = MOST_FIELDS));
            }
            if self.field(name).is_some() {
                self.complain(path, line, t!("front_matter.twice", name = name));
                continue;
            }
            let lines: Vec<&str> = source.lines().map(str::trim).collect();
            let written = lines.join(" ").trim().to_owned();
            let read = match values.remove(name) {
                Some(value) => Ok(value),
                None => yaml.read_value(&source),
            };
            let value = read.unwrap_or_else(|cause| {
                if is_broken(&lines) {
                    self.complain(path, line, format!("{name}: {cause}"));
                }
                as_written(&lines, &written)
            });
            self.fields.push(Field { name: name.to_owned(), line, written, value });
        }
    }
}

fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |name: &str| name.replace(['-', '_'], "").to_lowercase();
    plain(one) == plain(other)
}

/// The name of the field that starts on this line, and what follows its colon.
fn split_field(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once([':', '：'])?;
    if name.starts_with(['-', '#']) { None } else { Some((unquoted(name), rest)) }
}

/// Each field's line in the block, its name, and its value with the lines that continue it.
fn field_sources(block: &str) -> Vec<(usize, &str, String)> {
    let mut fields: Vec<(usize, &str, String)> = Vec::new();
    let mut margin = usize::MAX;
    for (index, line) in block.lines().enumerate() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if indent <= margin && content.starts_with('#') {
            continue;
        }
        if indent <= margin
            && let Some((name, rest)) = split_field(content)
        {
            margin = indent;
            fields.push((index, name, rest.to_owned()));
        } else if let Some((_, _, source)) = fields.last_mut() {
            source.push('\n');
            source.push_str(line);
        }
    }
    fields
}

/// Whether a value that YAML cannot read was meant as YAML: a quote or a bracket is left open, or
/// the value is a block that is no simple list.
fn is_broken(lines: &[&str]) -> bool {
    let Some(first) = lines.first() else { return false };
    if first.is_empty() {
        return block_items(lines).is_none();
    }
    for (open, close) in [('"', '"'), ('\'', '\''), ('[', ']'), ('{', '}')] {
        if let Some(rest) = first.strip_prefix(open) {
            return !rest.contains(close) && !lines[1..].iter().any(|line| line.contains(close));
        }
    }
    false
}

/// What a value that YAML cannot read most likely means.
fn as_written(lines: &[&str], written: &str) -> Value {
    if let Some(items) = block_items(lines) {
        return Value::List(items);
    }
    if let Some(inside) = written.strip_prefix('[') {
        let inside = inside.strip_suffix(']').unwrap_or(inside);
        if !inside.contains(']') {
            return Value::List(split_items(inside, |letter| letter == ','));
        }
    }
    let (uncommented, _) = written.split_once(" # ").unwrap_or((written, ""));
    Value::Text { text: unquoted(uncommented).to_owned(), is_bare: false }
}

/// The items of a list with a dash on each line.
fn block_items(lines: &[&str]) -> Option<Vec<String>> {
    let mut items = Vec::new();
    for line in lines.iter().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        items.push(unquoted(line.strip_prefix("- ")?).to_owned());
    }
    Some(items)
}

fn split_items(text: &str, separates: fn(char) -> bool) -> Vec<String> {
    let mut depth = 0_usize;
    let pieces = text.split(|letter| {
        match letter {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && separates(letter)
    });
    pieces.map(unquoted).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}

fn unquoted(text: &str) -> &str {
    let text = text.trim();
    for quote in ['"', '\''] {
        if let Some(inside) = text.strip_prefix(quote).and_then(|rest| rest.strip_suffix(quote))
            && !inside.contains(quote)
        {
            return inside;
        }
    }
    text
}

/// Builds values from the parser's events. Its errors are the causes, in words.
#[derive(Default)]
struct Yaml {
    anchors: HashMap<usize, Value>,
    repeated_bytes: usize,
}

impl Yaml {
    fn read_value(&mut self, source: &str) -> Result<Value, String> {
        let mut map = self.read_map(&format!("value: {source}\n"))?;
        Ok(map.remove("value").unwrap_or(Value::Nested(Json::Null)))
    }

    /// The entries of the outermost map. The first of a name stands.
    fn read_map(&mut self, source: &str) -> Result<HashMap<String, Value>, String> {
        // The collections that are open, each with its anchor and its values so far.
        let mut open: Vec<(usize, Vec<Value>)> = Vec::new();
        let mut map = HashMap::new();
        for step in Parser::new_from_str(source) {
            let (event, _) = step.map_err(|error| error.info())?;
            let (anchor, value) = match event {
                Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                    if open.len() == DEEPEST {
                        return Err(t!("front_matter.too_deep", most = DEEPEST));
                    }
                    open.push((anchor, Vec::new()));
                    continue;
                }
                Event::MappingEnd if open.len() == 1 => {
                    let mut values = open.remove(0).1.into_iter();
                    while let (Some(Value::Text { text: name, .. }), Some(value)) =
                        (values.next(), values.next())
                    {
                        map.entry(name).or_insert(value);
                    }
                    continue;
                }
                Event::MappingEnd => {
                    let (anchor, values) = open.pop().unwrap_or_default();
                    (anchor, map_of(values))
                }
                Event::SequenceEnd => {
                    let (anchor, values) = open.pop().unwrap_or_default();
                    (anchor, list_of(values))
                }
                Event::Scalar(text, style, anchor, tag) => {
                    // What YAML takes for a tag is the start of a text or a glob: `!*.md`.
                    if let Some(tag) = tag.filter(|tag| tag.is_custom()) {
                        return Err(tag.original());
                    }
                    let is_bare = style == ScalarStyle::Plain;
                    let is_null = is_bare && ["~", "null"].contains(&&*text);
                    let text = if is_null { String::new() } else { text.into_owned() };
                    (anchor, Value::Text { text, is_bare })
                }
                Event::Alias(anchor) => (0, self.repeat(anchor)?),
                _ => continue,
            };
            if anchor != 0 {
                self.anchors.insert(anchor, value.clone());
            }
            if let Some((_, values)) = open.last_mut() {
                values.push(value);
            }
        }
        Ok(map)
    }

    fn repeat(&mut self, anchor: usize) -> Result<Value, String> {
        let value = self.anchors.get(&anchor).unwrap_or(&Value::Nested(Json::Null));
        self.repeated_bytes += match value {
            Value::Text { text, .. } => text.len(),
            Value::List(items) => items.iter().map(|item| size_of::<String>() + item.len()).sum(),
            // Its depth adds to that of its new place, so a level counts for much.
            Value::Nested(json) => 10 * json.to_string().len(),
        };
        if self.repeated_bytes > MOST_REPEATED_BYTES {
            return Err(t!("front_matter.aliases").to_string());
        }
        Ok(value.clone())
    }
}

fn list_of(values: Vec<Value>) -> Value {
    let mut items = Vec::new();
    for value in &values {
        match value {
            Value::Text { text, .. } if text.is_empty() => {}
            Value::Text { text, .. } => items.push(text.clone()),
            Value::List(_) | Value::Nested(_) => {
                return Value::Nested(values.into_iter().map(Value::into_json).collect());
            }
        }
    }
    Value::List(items)
}

/// `values` are the names and the values by turns.
fn map_of(values: Vec<Value>) -> Value {
    let mut map = serde_json::Map::new();
    let mut values = values.into_iter();
    while let (Some(Value::Text { text: name, .. }), Some(value)) = (values.next(), values.next()) {
        map.insert(name, value.number_or_switch().unwrap_or_else(|| value.into_json()));
    }
    Value::Nested(map.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(fields: &str) -> FrontMatter {
        let text = format!("---\n{fields}\n---\nBody");
        let (front, body) = FrontMatter::split(Path::new("a.md"), &text);
        assert_eq!(body, "Body");
        front
    }

    #[test]
    fn text_as_people_write_it() {
        for (fields, text) in [
            ("about: Use when: x", "Use when: x"),
            ("About : \"Use when: \\\"x\\\"\"  # why\r", "Use when: \"x\""),
            ("about: >-\n  Use when:\n  x\nmore:\n  about: other", "Use when: x"),
            ("globs: *.ts\nabout: |\n  one\n  # two", "one\n# two"),
            ("about：中文", "中文"),
            ("about:x", "x"),
            ("about: [a] [b]", "[a] [b]"),
            ("about: [file]", "[file]"),
            ("about: \"a\" or \"b\"", "\"a\" or \"b\""),
            ("about: !now and then", "!now and then"),
            ("name: &name 'it''s'\nabout: *name", "it's"),
            ("  name: x\n  about: 1.10", "1.10"),
        ] {
            let front = read(fields);
            assert_eq!(front.text("about"), Some(text), "{fields}");
            assert_eq!(front.problems, [""; 0], "{fields}");
        }
    }

    #[test]
    fn lists_as_people_write_them() {
        for fields in [
            "globs: *.ts,*.{c,h}",
            "globs: \"*.ts\", \"*.{c,h}\"",
            "globs: ['*.ts', \"*.{c,h}\"]",
            "globs: [*.ts, *.{c,h}]",
            "globs:\n- '*.ts'\n- '*.{c,h}' # C",
            "globs:\n  - *.ts\n  - *.{c,h}",
        ] {
            let front = read(fields);
            assert_eq!(front.list("globs"), ["*.ts", "*.{c,h}"], "{fields}");
            assert_eq!(front.problems, [""; 0], "{fields}");
        }
        assert_eq!(read("globs:").list("globs"), [""; 0]);
        assert_eq!(read("tools: A B(c d, e), F").words("tools"), ["A", "B(c d, e)", "F"]);
    }

    #[test]
    fn switches_as_people_write_them() {
        for (fields, switch) in [
            ("read-only: true # safe", Some(true)),
            ("Read_Only: yes", Some(true)),
            ("readOnly: 'false' # x", Some(false)),
            ("read-only:", None),
        ] {
            assert_eq!(read(fields).switch("read-only"), switch, "{fields}");
        }
    }

    #[test]
    fn a_quoted_number_in_a_map_stays_text() {
        let front =
            read("env:\n  VERSION: \"1.10\"\n  command: 'true'\n  timeout: 5\n  async: true");
        let expected =
            serde_json::json!({"VERSION": "1.10", "command": "true", "timeout": 5, "async": true});
        assert_eq!(front.json("env"), expected);
    }

    #[test]
    fn a_broken_field_names_its_line_and_the_rest_are_read() {
        for broken in ["a: [x, y", "a: \"x", "a:\n  b: 1\n c: 2", "name: again"] {
            let front = read(&format!("name: x\n{broken}\nlast: y"));
            assert!(front.problems[0].starts_with("a.md:3: "), "{:?}", front.problems);
            assert_eq!((front.text("name"), front.text("last")), (Some("x"), Some("y")));
        }
        let (front, _) = FrontMatter::split(Path::new("a.md"), "\n---\nname: x\nBody");
        assert!(front.problems[0].starts_with("a.md:2: "), "{:?}", front.problems);
    }

    #[test]
    fn aliases_cannot_multiply_a_text() {
        let front = read(&format!("a: &a {}\nb: [{}]", "x".repeat(9999), "*a,".repeat(9999)));
        assert!(front.list("b").concat().len() < MOST_REPEATED_BYTES);
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["---\na: &x [b, 'c']\nd: >-\n  e\nf: *x\n---\nBody"], |text| {
            _ = FrontMatter::split(Path::new("a.md"), text).0.list("f");
        });
    }
}
