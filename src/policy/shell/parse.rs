//! Walking bash's syntax tree to fill in a `Script`.

use tree_sitter::{Node, Parser, Tree};

use super::script::{Script, SimpleCommand, Word};
use super::spelling::{
    from_working_folder, is_plain_expansion, is_plain_here_document, is_plain_variable, join,
    unescape, without_quotes,
};
use super::wrappers::{self, Inner};

/// What is nested more deeply than this is unclear.
const DEEPEST: usize = 40;
/// A source of more bytes than this is unclear.
const LONGEST: usize = 100_000;
/// A source with more `|` than this is unclear. After a syntax error, the parser takes memory by
/// the square of their number.
const MOST_PIPES: usize = 1000;
/// A source is unclear once the parser has read this many bytes. After some syntax errors, it reads
/// on to the end from every character.
const MOST_READ: usize = 20 * LONGEST;
/// How many bytes the parser is given at a time, so that its reading can be counted.
const PIECE: usize = 64;

impl Script {
    /// Parses a command line that is to run with the variables in `env`.
    pub fn parse(source: &str, env: &[(String, String)]) -> Self {
        let mut outer = SimpleCommand::default();
        for (name, value) in env {
            outer.assign(name, Some(value));
        }
        let mut script = Self { source: source.to_owned(), ..Self::default() };
        script.add_source(source, &outer.env, 0);
        script
    }

    fn add_source(&mut self, source: &str, env: &[Word], depth: usize) {
        // The grammar drops a lone `-` before a here-document.
        let source = &source.replace(" - <<", r" \- <<");
        let Some(tree) = syntax_tree(source) else {
            self.unclear = true;
            return;
        };
        self.unclear |= tree.root_node().has_error() || may_split_differently(source);
        let mut walker = Walker { script: self, source, env, bound: Vec::new() };
        walker.statement(tree.root_node(), depth);
    }

    /// Adds a command, after any that it runs in turn.
    fn add_command(&mut self, mut command: SimpleCommand, depth: usize) {
        if depth > DEEPEST || command.program().is_none() {
            self.unclear = true;
            return;
        }
        let wrapping = wrappers::inspect(&command);
        self.unclear |= wrapping.unclear;
        for inner in wrapping.inner {
            match inner {
                Inner::Command(wrapped) => self.add_command(wrapped, depth + 1),
                Inner::Source(source) => self.add_source(&source, &command.env, depth + 1),
            }
        }
        command.transparent = wrapping.transparent;
        self.commands.push(command);
    }
}

/// `None` for a source that would take too long to parse.
pub fn syntax_tree(source: &str) -> Option<Tree> {
    if source.len() > LONGEST || source.matches('|').count() > MOST_PIPES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok()?;
    let mut bytes_read = 0;
    let mut read = |at: usize, _| {
        bytes_read += PIECE;
        let end = if bytes_read > MOST_READ { at } else { source.len().min(at + PIECE) };
        source.as_bytes().get(at..end).unwrap_or_default()
    };
    let tree = parser.parse_with_options(&mut read, None, None);
    if bytes_read > MOST_READ { None } else { tree }
}

/// Whether the source has something at which the grammar and bash split words differently:
/// unusual white space, or a line that is continued in the middle of a word.
fn may_split_differently(source: &str) -> bool {
    let is_odd = |c: char| (c.is_control() || c.is_whitespace()) && !matches!(c, ' ' | '\t' | '\n');
    let is_glued = source.match_indices("\\\n").any(|(at, _)| !source[..at].ends_with(' '));
    source.contains(is_odd) || is_glued
}

/// Adds to a script what it finds in the tree of one source.
struct Walker<'a> {
    script: &'a mut Script,
    source: &'a str,
    /// The variables that every command of the source inherits.
    env: &'a [Word],
    /// The variables of the loops around the present node.
    bound: Vec<&'a str>,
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
            "command" => self.command(node, depth),
            "file_redirect" => self.redirect(node, depth),
            "heredoc_redirect" => self.here_document(node, depth),
            "for_statement" | "while_statement" => self.repetition(node, depth),
            "test_command" => self.test(node, depth),
            "comment" => {
                // To bash, a `#` inside a word starts no comment.
                let before = self.source[..node.start_byte()].chars().next_back();
                self.script.unclear |= before.is_some_and(|c| !c.is_whitespace());
            }
            "herestring_redirect" => {
                for word in node.named_children(&mut node.walk()) {
                    self.word(word, depth);
                }
            }
            _ => {
                self.script.unclear |= !self.is_plain_group(node);
                self.script.forks |= children(node).iter().any(|child| child.kind() == "&");
                self.check_gaps(node);
                for child in node.named_children(&mut node.walk()) {
                    self.statement(child, depth + 1);
                }
            }
        }
    }

    /// Whether the node does nothing but run the statements in it.
    fn is_plain_group(&self, node: Node) -> bool {
        let text = self.text(node);
        match node.kind() {
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "redirected_statement"
            | "negated_command"
            | "if_statement"
            | "elif_clause"
            | "else_clause"
            | "do_group"
            | "command_substitution"
            | "process_substitution" => {
                // Inside backquotes, backslashes and here-documents mean something else.
                !(text.starts_with('`') && (text.contains('\\') || text.contains("<<")))
            }
            "compound_statement" => text.starts_with('{'),
            _ => false,
        }
    }

    /// Checks the text between a node's children. The grammar skips some, such as an escaped
    /// space, that means something to bash.
    fn check_gaps(&mut self, node: Node) {
        let whole = if node.parent().is_none() { 0..self.source.len() } else { node.byte_range() };
        let mut at = whole.start;
        for child in children(node) {
            self.check_gap(node, at, child.start_byte());
            at = child.end_byte();
        }
        self.check_gap(node, at, whole.end);
    }

    fn check_gap(&mut self, parent: Node, start: usize, end: usize) {
        let gap = self.source.get(start..end).unwrap_or_default().replace(" \\\n", " ");
        let ends_command = parent.kind() == "command" && gap.contains('\n');
        self.script.unclear |= !gap.trim().is_empty() || ends_command;
    }

    fn here_document(&mut self, node: Node, depth: usize) {
        let parts = children(node);
        let part = |kind| parts.iter().find(|part| part.kind() == kind);
        let (Some(opening), Some(end)) = (part("heredoc_start"), part("heredoc_end")) else {
            self.script.unclear = true;
            return;
        };
        let after = self.source.get(opening.end_byte()..end.end_byte()).unwrap_or_default();
        let (rest_of_line, lines) = after.split_once('\n').unwrap_or_default();
        let is_plain = is_plain_here_document(self.text(*opening), lines, part("<<-").is_some())
            && !rest_of_line.contains(['\\', '#'])
            && !rest_of_line.contains("<<")
            && self.source[end.end_byte()..].chars().next().is_none_or(|c| c == '\n');
        self.script.unclear |= !is_plain;
        let is_quoted = self.text(*opening).starts_with(['\'', '"']);
        self.script.reads_environment |= !is_quoted && lines.contains('$');

        // The grammar puts the rest of the line, such as `> file` or `| sort`, inside this node.
        let line_end = opening.end_byte() + rest_of_line.len();
        let mut at = opening.end_byte();
        for child in parts.iter().filter(|child| child.start_byte() >= opening.end_byte()) {
            match child.kind() {
                "heredoc_end" => {}
                "heredoc_body" if is_plain => {}
                _ => {
                    self.check_gap(node, at, child.start_byte());
                    at = child.end_byte();
                    self.script.unclear |= at > line_end;
                    if child.is_named() {
                        self.statement(*child, depth + 1);
                    }
                }
            }
        }
        self.check_gap(node, at, line_end);
    }

    /// A `for`, `while` or `until` loop.
    fn repetition(&mut self, node: Node, depth: usize) {
        self.check_gaps(node);
        self.script.unclear |= self.text(node).starts_with("select");
        let outer_variables = self.bound.len();
        let earlier_commands = self.script.commands.len();
        let mut variables = Vec::new();
        for (at, child) in node.named_children(&mut node.walk()).enumerate() {
            match child.kind() {
                "variable_name" => {
                    self.script.unclear |= !is_plain_variable(self.text(child));
                    variables.push(self.text(child));
                }
                "do_group" => {
                    self.bound.append(&mut variables);
                    self.statement(child, depth + 1);
                }
                _ if node.kind() == "for_statement" => {
                    let value = self.word(child, depth + 1);
                    self.script.reads.push(value);
                }
                kind => {
                    let text = self.text(child).trim_start_matches("IFS= ");
                    if let Some(names) = text.strip_prefix("read ")
                        && (at, kind) == (0, "command")
                    {
                        variables.extend(names.split(' ').filter(|name| is_plain_variable(name)));
                    }
                    self.statement(child, depth + 1);
                }
            }
        }
        self.bound.truncate(outer_variables);
        // Each round would start in another folder.
        self.script.unclear |= self.script.commands[earlier_commands..].iter().any(|it| it.is_cd());
    }

    /// Only a test of one file or of strings is understood. Others can evaluate their operands.
    fn test(&mut self, node: Node, depth: usize) {
        let mut words = vec![Word::Literal("test".to_owned())];
        self.check_gaps(node);
        self.script.unclear |= !self.text(node).starts_with('[');
        for child in node.named_children(&mut node.walk()) {
            self.test_words(child, &mut words, depth + 1);
        }
        self.script.commands.push(SimpleCommand { words, ..SimpleCommand::default() });
    }

    fn test_words(&mut self, node: Node, words: &mut Vec<Word>, depth: usize) {
        const OPERATORS: [&str; 13] =
            ["!", "=", "==", "!=", "-d", "-e", "-f", "-L", "-n", "-r", "-s", "-x", "-z"];
        let text = self.text(node);
        if matches!(node.kind(), "unary_expression" | "binary_expression") && depth <= DEEPEST {
            self.check_gaps(node);
            for child in children(node) {
                self.test_words(child, words, depth + 1);
            }
        } else if OPERATORS.contains(&text) {
            words.push(Word::Literal(text.to_owned()));
        } else {
            let word = self.word(node, depth);
            // Unquoted, an unknown word could be several, with an operator among them.
            let is_one_word = word.literal().is_some() || node.kind() == "string";
            self.script.unclear |= !is_one_word || text.starts_with('-') || text.contains('@');
            words.push(word);
        }
    }

    fn command(&mut self, node: Node, depth: usize) {
        self.check_gaps(node);
        let mut command = SimpleCommand { env: self.env.to_vec(), ..SimpleCommand::default() };
        let mut last_word_end = None;
        for child in children(node) {
            match child.kind() {
                "variable_assignment" => self.assignment(child, &mut command, depth),
                "file_redirect" | "herestring_redirect" => self.statement(child, depth + 1),
                _ => {
                    // Two words that touch are one word to bash.
                    self.script.unclear |= last_word_end == Some(child.start_byte());
                    last_word_end = Some(child.end_byte());
                    command.words.push(self.word(child, depth));
                }
            }
        }
        if command.program() == Some("read") {
            command.env.retain(|variable| variable.literal() != Some("IFS="));
        }
        self.script.add_command(command, depth);
    }

    /// Only `NAME=value` is understood, and not `NAME+=value` or `NAME[index]=value`.
    fn assignment(&mut self, node: Node, command: &mut SimpleCommand, depth: usize) {
        let name = node.child_by_field_name("name").map_or("", |name| self.text(name));
        let value = match node.child_by_field_name("value") {
            Some(value) => self.word(value, depth),
            None => Word::Literal(String::new()),
        };
        let after_name = self.text(node).get(name.len()..).unwrap_or_default();
        self.script.unclear |= !after_name.starts_with('=') || name.contains('[');
        command.assign(name, value.literal());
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
            // `2>&1` and `>&-` name a descriptor, not a file.
            Some(number)
                if operator.ends_with('&')
                    && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            Some(_) if operator == "<" => self.script.reads.push(target),
            Some(_) => self.script.writes.push(target),
            None => self.script.unclear = true,
        }
    }

    /// The word that a node stands for. Any commands inside it are added to the script.
    fn word(&mut self, node: Node, depth: usize) -> Word {
        if depth > DEEPEST {
            self.script.unclear = true;
            return Word::Dynamic;
        }
        let text = self.text(node);
        let is_whole_word = node.parent().is_none_or(|parent| parent.kind() != "concatenation");
        if is_whole_word && let Some(path) = from_working_folder(text) {
            return Word::Literal(path);
        }
        match node.kind() {
            "word" | "number" | "==" | "=~" if node.named_child_count() == 0 => self.unquoted(text),
            "raw_string" => Word::Literal(without_quotes(text).to_owned()),
            "string" => self.double_quoted(node, depth),
            "command_name" | "concatenation" => {
                let pieces = children(node).into_iter().map(|child| self.word(child, depth + 1));
                pieces.reduce(join).unwrap_or(Word::Dynamic)
            }
            "simple_expansion" => self.variable(text),
            "expansion" if is_plain_expansion(text) => self.variable(text),
            _ => {
                self.statement(node, depth + 1);
                Word::Dynamic
            }
        }
    }

    fn variable(&mut self, expansion: &str) -> Word {
        let name = expansion.trim().trim_matches(['$', '{', '}']);
        let is_known = matches!(name, "?" | "PWD") || self.bound.contains(&name);
        self.script.reads_environment |= !is_known;
        Word::Dynamic
    }

    fn unquoted(&mut self, text: &str) -> Word {
        self.script.unclear |= text.contains(['\n', '`', '$']);
        let is_glob = text.contains(['*', '?', '[']) || (text.contains(['{', '}']) && text != "{}");
        let plain = unescape(text, |_| true);
        if is_glob { Word::Glob(plain) } else { Word::Literal(plain) }
    }

    fn double_quoted(&mut self, node: Node, depth: usize) -> Word {
        let mut expansions = children(node);
        expansions.retain(|child| child.is_named() && child.kind() != "string_content");
        if !expansions.is_empty() {
            for expansion in expansions {
                self.word(expansion, depth + 1);
            }
            return Word::Dynamic;
        }
        // The grammar saw no expansion, but bash might.
        let text = self.text(node);
        self.script.unclear |= ["`", "$(", "${", "$["].iter().any(|mark| text.contains(mark));
        Word::Literal(unescape(without_quotes(text), |c| "$`\"\\\n".contains(c)))
    }
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_too_costly_to_parse_is_unclear() {
        for piece in ["a|", "a|a|a\n(", ")", "(", "$(", "{ ", "\"$(", "${a:-", "env ", "a&&"] {
            assert!(Script::parse(&piece.repeat(10_000), &[]).unclear, "{piece}");
        }
        assert!(syntax_tree(&"a|".repeat(MOST_PIPES + 1)).is_none());
        assert!(syntax_tree(&")".repeat(LONGEST)).is_none());
    }

    #[test]
    fn a_long_plain_script_is_understood() {
        let script = Script::parse(&"echo 文字 'and' \"more\" words\n".repeat(3000), &[]);
        assert!(!script.unclear);
        assert_eq!(script.commands.len(), 3000);
    }
}
