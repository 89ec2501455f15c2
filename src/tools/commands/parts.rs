//! The simple commands of a line, whose endings its exit status could hide.

use std::ops::Range;

use tree_sitter::Node;

use crate::policy::syntax_tree;
use crate::text::is_among;

/// The same in every bash.
const ENDED_BY_SIGPIPE: i32 = 141;
/// Builtins that are tests, steer the shell or hardly fail. Leaving them out keeps loops fast.
const UNWATCHED: &str = ": . [ alias break builtin command continue coproc echo eval exec exit \
    getopts hash kill let mapfile printf pwd read readarray return set shift shopt source test \
    time trap true type wait";
/// Programs whose status 1 is an answer, such as "no match".
const QUESTIONS: &str = "ag cmp diff egrep fgrep grep pgrep pkill rg which zgrep";
const DEEPEST: usize = 200;

/// One simple command.
pub struct Part {
    /// Without the redirections that follow it.
    pub text: String,
    /// Where it is in the line, with those redirections.
    pub place: Range<usize>,
    /// Another command reads its output.
    pub is_piped: bool,
    /// It names a function that the line defines.
    pub is_function: bool,
    /// Nothing follows it, so the exit status of the line tells of its failure.
    pub is_last: bool,
    feeds_head: bool,
    is_question: bool,
}

impl Part {
    /// What its status says: 0 for a mere answer, and `None` if it was cut off before its end.
    /// `output` is that of the whole line.
    pub fn outcome(&self, status: i32, output: &str) -> Option<i32> {
        if status == 0 || (self.is_question && status == 1) {
            return Some(0);
        }
        // A program that ignores SIGPIPE complains instead, and ends with a status of its own.
        let has_complained = output.contains("Broken pipe") || output.contains("EPIPE");
        let was_cut_off = status == ENDED_BY_SIGPIPE || (self.feeds_head && has_complained);
        if was_cut_off { None } else { Some(status) }
    }
}

/// The parts to watch, in order. Conditions, substitutions, the bodies of functions and what `&`
/// starts are not among them.
pub fn find(line: &str) -> Vec<Part> {
    let Some(tree) = syntax_tree(line) else { return Vec::new() };
    let traces_itself = line.contains("trap") && line.contains(" DEBUG");
    if tree.root_node().has_error() || traces_itself {
        return Vec::new();
    }
    let mut finder = Finder { line, functions: Vec::new(), parts: Vec::new() };
    finder.visit(tree.root_node(), 0);
    finder.parts
}

/// Whether the line is one simple command, so that its exit status tells all.
pub fn is_single(line: &str, parts: &[Part]) -> bool {
    matches!(parts, [only] if only.is_last && line[..only.place.start].trim().is_empty())
}

struct Finder<'a> {
    line: &'a str,
    functions: Vec<&'a str>,
    parts: Vec<Part>,
}

impl<'a> Finder<'a> {
    fn visit(&mut self, node: Node, depth: usize) {
        if depth > DEEPEST || node.next_sibling().is_some_and(|next| next.kind() == "&") {
            return;
        }
        match node.kind() {
            "command" => self.parts.extend(self.part(node)),
            "function_definition" => {
                self.functions.extend(node.child_by_field_name("name").map(|name| self.text(name)));
            }
            "if_statement" | "elif_clause" | "while_statement" => {
                let is_condition = |child: &Node| !matches!(child.kind(), "then" | "do_group");
                for child in node.children(&mut node.walk()).skip_while(is_condition) {
                    self.visit(child, depth + 1);
                }
            }
            "program"
            | "list"
            | "pipeline"
            | "subshell"
            | "compound_statement"
            | "do_group"
            | "redirected_statement"
            | "heredoc_redirect"
            | "else_clause"
            | "for_statement"
            | "c_style_for_statement"
            | "case_statement"
            | "case_item" => {
                for child in node.children(&mut node.walk()) {
                    self.visit(child, depth + 1);
                }
            }
            _ => {}
        }
    }

    fn part(&self, command: Node) -> Option<Part> {
        let mut name = command.child_by_field_name("name")?;
        let mut start = command.start_byte();
        if self.text(name) == "time" && name.start_byte() == start {
            name = name.next_sibling()?;
            start = name.start_byte();
        }
        let name = self.text(name);
        let end = end_with_redirections(command);
        let rest = self.line[end..].trim_start_matches([' ', '\t']);
        let rest =
            rest.strip_prefix("\\\n").map_or(rest, |next| next.trim_start_matches([' ', '\t']));
        let is_last = rest.trim().is_empty();
        let is_whole =
            is_last || rest.starts_with([';', '|', ')', '\n', '#']) || rest.starts_with("&&");
        let is_word = !name.starts_with(['-', '!', '{', '(']);
        if !is_whole || !is_word || is_among(UNWATCHED, name) {
            return None;
        }
        let text = &self.line[start..command.end_byte()];
        let is_piped = rest.starts_with('|') && !rest.starts_with("||");
        let pipeline = rest.split([';', '\n']).next().unwrap_or_default();
        let asks_git = name == "git" && (text.contains(" grep ") || text.contains(" --quiet"));
        Some(Part {
            text: text.to_owned(),
            place: start..end,
            is_piped,
            is_last,
            is_function: self.functions.contains(&name),
            feeds_head: is_piped && pipeline.split('|').any(|next| next.trim().starts_with("head")),
            is_question: is_among(QUESTIONS, name) || (asks_git && !text.contains(" commit")),
        })
    }

    fn text(&self, node: Node) -> &'a str {
        &self.line[node.byte_range()]
    }
}

/// The grammar hangs a command's redirections on the whole list or pipeline that it ends.
fn end_with_redirections(command: Node) -> usize {
    let mut end = command.end_byte();
    let mut node = command;
    while let Some(parent) = node.parent() {
        if parent.kind() == "redirected_statement" {
            let mut next = node.next_sibling();
            while let Some(piece) = next {
                match piece.kind() {
                    "heredoc_redirect" => {
                        next = piece.child(0);
                        continue;
                    }
                    "file_redirect"
                    | "herestring_redirect"
                    | "file_descriptor"
                    | "<<"
                    | "<<-"
                    | "heredoc_start" => end = piece.end_byte(),
                    _ => return end,
                }
                next = piece.next_sibling();
            }
        }
        if parent.end_byte() != end {
            break;
        }
        node = parent;
    }
    end
}
