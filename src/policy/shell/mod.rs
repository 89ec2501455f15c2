//! A command line as the simple commands that it would run.
//!
//! Only syntax that is listed here is understood. Anything else is still searched for commands,
//! so that a deny rule finds them, but it matches no allow rule.

mod looking;
mod wrappers;

use tree_sitter::{Node, Parser};

pub use looking::Look;

const DEEPEST: usize = 40;
const LONGEST: usize = 100_000;
/// Variables that change how a program talks, never what it runs.
const HARMLESS: [&str; 9] = [
    "CI",
    "NO_COLOR",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "TZ",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "PYTHONDONTWRITEBYTECODE",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Word {
    Literal(String),
    /// The shell may turn it into any number of file names.
    Glob(String),
    /// Not known until the command runs.
    Dynamic,
}

impl Word {
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Literal(text) => Some(text),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    /// The `NAME=value` words that apply to it.
    pub env: Vec<Word>,
    pub words: Vec<Word>,
    /// It only starts another part, so allowing that one is enough.
    pub transparent: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Script {
    pub parts: Vec<Part>,
    /// The targets of redirections.
    pub reads: Vec<Word>,
    pub writes: Vec<Word>,
    pub unclear: bool,
}

impl Script {
    pub fn parse(source: &str, env: &[(String, String)]) -> Self {
        let kept = env.iter().filter(|(name, _)| !HARMLESS.contains(&name.as_str()));
        let env: Vec<Word> =
            kept.map(|(name, value)| Word::Literal(format!("{name}={value}"))).collect();
        let mut script = Self::default();
        script.add_source(source, &env, 0);
        script
    }

    fn add_source(&mut self, source: &str, env: &[Word], depth: usize) {
        let mut parser = Parser::new();
        let ready = source.len() <= LONGEST
            && parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        let Some(tree) = ready.then(|| parser.parse(source, None)).flatten() else {
            self.unclear = true;
            return;
        };
        // Where the grammar and bash are known to split words differently.
        let odd =
            |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
        let glued = source.match_indices("\\\n").any(|(at, _)| !source[..at].ends_with(' '));
        self.unclear |= tree.root_node().has_error() || source.contains(odd) || glued;
        Walker { script: self, source, env }.statement(tree.root_node(), depth);
    }
}

struct Walker<'a> {
    script: &'a mut Script,
    source: &'a str,
    env: &'a [Word],
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

impl<'a> Walker<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn statement(&mut self, node: Node, depth: usize) {
        if depth > DEEPEST {
            self.script.unclear = true;
            return;
        }
        match node.kind() {
            "command" => return self.command(node, depth),
            "file_redirect" => return self.redirect(node, depth),
            "comment" => {
                return self.script.unclear |= !self.source[..node.start_byte()]
                    .chars()
                    .next_back()
                    .is_none_or(char::is_whitespace);
            }
            "herestring_redirect" => {
                return node
                    .named_children(&mut node.walk())
                    .for_each(|word| _ = self.word(word, depth));
            }
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "redirected_statement"
            | "negated_command"
            | "command_substitution"
            | "process_substitution" => {
                // Inside backquotes, backslashes mean something else.
                self.script.unclear |=
                    self.text(node).starts_with('`') && self.text(node).contains('\\');
            }
            "compound_statement" if self.text(node).starts_with('{') => {}
            _ => self.script.unclear = true,
        }
        self.check_gaps(node);
        node.named_children(&mut node.walk()).for_each(|child| self.statement(child, depth + 1));
    }

    /// The grammar skips some text, such as an escaped space, that means something to bash.
    fn check_gaps(&mut self, node: Node) {
        let (mut at, end) = if node.parent().is_none() {
            (0, self.source.len())
        } else {
            (node.start_byte(), node.end_byte())
        };
        for (start, next) in children(node)
            .iter()
            .map(|child| (child.start_byte(), child.end_byte()))
            .chain([(end, end)])
        {
            let gap = self.source.get(at..start).unwrap_or_default().replace(" \\\n", " ");
            self.script.unclear |=
                !gap.trim().is_empty() || (node.kind() == "command" && gap.contains('\n'));
            at = next;
        }
    }

    fn command(&mut self, node: Node, depth: usize) {
        self.check_gaps(node);
        let (mut part, mut end) = (Part { env: self.env.to_vec(), ..Part::default() }, None);
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => {
                    let name = child.child_by_field_name("name").map_or("", |name| self.text(name));
                    let value = child
                        .child_by_field_name("value")
                        .map_or(Word::Literal(String::new()), |value| self.word(value, depth));
                    let plain = self
                        .text(child)
                        .get(name.len()..)
                        .is_some_and(|rest| rest.starts_with('='))
                        && !name.contains('[');
                    self.script.unclear |= !plain;
                    part.assign(name, value.literal());
                }
                "file_redirect" | "herestring_redirect" => self.statement(child, depth + 1),
                _ => {
                    self.script.unclear |=
                        end.replace(child.end_byte()) == Some(child.start_byte());
                    part.words.push(self.word(child, depth));
                }
            }
        }
        self.script.add_part(part, depth);
    }

    fn redirect(&mut self, node: Node, depth: usize) {
        let operator = children(node)
            .iter()
            .find(|child| !child.is_named())
            .map_or("", |operator| operator.kind());
        let targets: Vec<Word> = node
            .children_by_field_name("destination", &mut node.walk())
            .map(|target| self.word(target, depth))
            .collect();
        // Words after the target are really arguments of the command.
        self.script.unclear |= targets.len() > 1;
        let Some(target) = targets.into_iter().next() else { return };
        match target.literal() {
            Some("/dev/null" | "/dev/stdout" | "/dev/stderr") => {}
            Some(number)
                if operator.ends_with('&')
                    && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            Some(_) if operator == "<" => self.script.reads.push(target),
            Some(_) => self.script.writes.push(target),
            None => self.script.unclear = true,
        }
    }

    fn word(&mut self, node: Node, depth: usize) -> Word {
        let text = self.text(node);
        match node.kind() {
            _ if depth > DEEPEST => self.script.unclear = true,
            "word" | "number" | "==" | "=~" if node.named_child_count() == 0 => {
                self.script.unclear |= text.contains(['\n', '`', '$']);
                let is_glob =
                    text.contains(['*', '?', '[']) || (text.contains(['{', '}']) && text != "{}");
                return if is_glob {
                    Word::Glob(unescape(text, |_| true))
                } else {
                    Word::Literal(unescape(text, |_| true))
                };
            }
            "raw_string" => {
                return Word::Literal(
                    text.get(1..text.len().saturating_sub(1)).unwrap_or_default().to_owned(),
                );
            }
            "string" => {
                let inner: Vec<Node> = children(node)
                    .into_iter()
                    .filter(|child| child.is_named() && child.kind() != "string_content")
                    .collect();
                if inner.is_empty() {
                    self.script.unclear |= text.contains(['`'])
                        || text.contains("$(")
                        || text.contains("${")
                        || text.contains("$[");
                    return Word::Literal(unescape(
                        text.get(1..text.len().saturating_sub(1)).unwrap_or_default(),
                        |c| "$`\"\\\n".contains(c),
                    ));
                }
                inner.into_iter().for_each(|child| _ = self.word(child, depth + 1));
            }
            "command_name" | "concatenation" => {
                let pieces: Vec<Word> =
                    children(node).into_iter().map(|child| self.word(child, depth + 1)).collect();
                return pieces.into_iter().reduce(join).unwrap_or(Word::Dynamic);
            }
            "simple_expansion" => {}
            // Any operator in the braces could assign a variable or run code.
            "expansion"
                if text
                    .trim_start_matches("${")
                    .trim_end_matches('}')
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '_') => {}
            _ => self.statement(node, depth + 1),
        }
        Word::Dynamic
    }
}

impl Part {
    fn assign(&mut self, name: &str, value: Option<&str>) {
        if !HARMLESS.contains(&name) {
            self.env.push(
                value.map_or(Word::Dynamic, |value| Word::Literal(format!("{name}={value}"))),
            );
        }
    }

    pub fn program(&self) -> Option<&str> {
        self.words.first()?.literal()
    }
}

fn join(first: Word, second: Word) -> Word {
    match (first, second) {
        (Word::Literal(a), Word::Literal(b)) => Word::Literal(a + &b),
        (Word::Glob(a), Word::Glob(b)) if a == "{" && b == "}" => Word::Literal(a + &b),
        (Word::Literal(a) | Word::Glob(a), Word::Literal(b) | Word::Glob(b)) => Word::Glob(a + &b),
        _ => Word::Dynamic,
    }
}

fn unescape(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(c) = characters.next() {
        match characters.next_if(|next| c == '\\' && escapes(*next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
