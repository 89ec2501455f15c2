//! What a source file defines, and where its pieces begin.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::syntax;
use crate::text;

/// How the grammars end the names of the nodes that define something.
const DEFINING: [&str; 7] =
    ["_item", "_definition", "_declaration", "_specifier", "_spec", "_declarator", "_def"];
const CALLABLE: [&str; 4] = ["function", "method", "constructor", "lambda"];

/// How a definition starts in most languages, and a notebook's cell.
static DEFINING_LINE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"^\s*((public|private|protected|internal|static|final|abstract|override|open|export|local",
        r"|async|pub|data|sealed) )*(def|defp|defmodule|class|module|func|fun|fn|function|sub|struct",
        r"|enum|interface|trait|object|protocol|extension|namespace) [A-Za-z_]",
        r"|^\s*(public|private|protected|internal) [^=;]*\(|^[A-Za-z0-9_]+\(\) *\{|^<<< cell ",
    ))
    .ok()
});

/// Something that a source file defines and names, such as a type or a function.
pub struct Definition {
    /// From 0.
    pub line: usize,
    pub name: String,
    /// The number of definitions around it.
    pub depth: usize,
}

/// The shape of a source file, for outlines and for cutting it into chunks.
pub struct Structure {
    pub definitions: Vec<Definition>,
    /// For each line, how deep in the tree the outermost piece that starts there lies.
    pub depths: Vec<u8>,
}

/// A node whose children have yet to be visited.
struct Parent<'a> {
    node: Node<'a>,
    /// How deep in the tree its children lie.
    depth: u8,
    /// The number of definitions around its children.
    definitions_around: usize,
    in_function: bool,
}

/// The structure of a source file. `None` if it cannot be parsed.
pub fn structure(path: &Path, source: &str) -> Option<Structure> {
    let tree = syntax::parse(path, source)?;
    let mut definitions = Vec::new();
    let mut depths = vec![u8::MAX; source.lines().count() + 1];
    let mut cursor = tree.walk();
    let root =
        Parent { node: tree.root_node(), depth: 0, definitions_around: 0, in_function: false };
    let mut pending = vec![root];
    while let Some(parent) = pending.pop() {
        let mut preamble_end = None;
        for node in parent.node.named_children(&mut cursor) {
            let line = node.start_position().row;
            let follows_preamble = preamble_end.is_some_and(|end| line <= end + 1);
            if !follows_preamble && let Some(depth) = depths.get_mut(line) {
                *depth = parent.depth.min(*depth);
            }
            preamble_end = last_line_of_preamble(node);

            let kind = node.kind();
            let is_callable = CALLABLE.iter().any(|word| kind.contains(word));
            let mut definitions_around = parent.definitions_around;
            // Of what is inside a function, only other functions count.
            if (is_callable || !parent.in_function)
                && let Some(name) = name_of(node, source)
            {
                definitions.push(Definition {
                    line,
                    name: name.to_owned(),
                    depth: definitions_around,
                });
                definitions_around += 1;
            }
            let spans_lines = line < node.end_position().row;
            if spans_lines || (parent.depth < 3 && !parent.in_function) {
                pending.push(Parent {
                    node,
                    depth: parent.depth.saturating_add(1),
                    definitions_around,
                    in_function: parent.in_function || is_callable,
                });
            }
        }
    }
    definitions.sort_by_key(|definition| definition.line);
    Some(Structure { definitions, depths })
}

/// Where the node ends, if it is a comment or an attribute. Those stay with what follows them.
fn last_line_of_preamble(node: Node) -> Option<usize> {
    let kind = node.kind();
    if !kind.contains("comment") && !kind.contains("attribute") && kind != "decorator" {
        return None;
    }
    let end = node.end_position();
    Some(if end.column == 0 { end.row.saturating_sub(1) } else { end.row })
}

/// The name that a node defines, if it defines one that is worth listing.
fn name_of<'a>(node: Node, source: &'a str) -> Option<&'a str> {
    let kind = node.kind();
    let is_mention = kind.ends_with("_specifier") && node.child_by_field_name("body").is_none();
    let is_minor = ["field", "parameter", "import", "function_declarator"]
        .iter()
        .any(|word| kind.contains(word));
    let name = match kind {
        "assignment" if node.start_position().column == 0 => node.child_by_field_name("left")?,
        "mod_item" => node.child_by_field_name("body").and(node.child_by_field_name("name"))?,
        _ if is_mention || is_minor || !DEFINING.iter().any(|ending| kind.ends_with(ending)) => {
            return None;
        }
        // In C the name lies at the bottom of the declarators.
        "function_definition" | "type_definition" if node.child_by_field_name("name").is_none() => {
            std::iter::successors(node.child_by_field_name("declarator"), |outer| {
                outer.child_by_field_name("declarator")
            })
            .last()?
        }
        _ => node.child_by_field_name("name")?,
    };
    source
        .get(name.byte_range())?
        .rsplit("::")
        .next()
        .filter(|name| !name.contains(char::is_whitespace))
}

/// Where no grammar finds any: a document's headings, or the lines that look like definitions.
fn guessed_definitions(path: &Path, source: &str) -> Vec<Definition> {
    let is_markdown = path.extension().is_some_and(|ending| ending == "md" || ending == "mdx");
    let mut definitions = Vec::new();
    let mut in_fence = false;
    for (line, text) in source.lines().enumerate() {
        in_fence ^= text.starts_with("```");
        let level = text.len() - text.trim_start_matches('#').len();
        let depth = if is_markdown && !in_fence && level > 0 && text[level..].starts_with(' ') {
            level.saturating_sub(2)
        } else if !is_markdown && DEFINING_LINE.as_ref().is_some_and(|start| start.is_match(text)) {
            usize::from(text.starts_with([' ', '\t']))
        } else {
            continue;
        };
        definitions.push(Definition { line, name: String::new(), depth });
    }
    definitions
}

/// The first line of each definition with its number, in about `budget` bytes at most. To fit,
/// inner definitions are left out and lines are clipped.
pub fn outline(path: &Path, source: &str, budget: usize) -> Option<String> {
    let mut definitions =
        structure(path, source).map(|found| found.definitions).unwrap_or_default();
    if definitions.is_empty() {
        definitions = guessed_definitions(path, source);
    }
    definitions.dedup_by_key(|definition| definition.line);
    let lines: Vec<&str> = source.lines().collect();
    let list = |deepest: usize, width: usize| {
        let mut listed = String::new();
        for definition in &definitions {
            if definition.depth <= deepest
                && let Some(line) = lines.get(definition.line)
            {
                let line = text::clip(line.trim_end(), width);
                listed += &format!("{}: {line}\n", definition.line + 1);
            }
        }
        listed
    };
    for (deepest, width) in [(2, 100), (1, 60), (0, 60)] {
        let listed = list(deepest, width);
        if listed.is_empty() {
            return None;
        }
        if listed.len() <= budget {
            return Some(listed);
        }
    }
    Some(format!("{}…\n", text::head(&list(0, 40), budget)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn definitions_are_found_in_each_language() {
        for (file, source) in [
            (
                "a.rs",
                "use x::y;\nstruct Outer {\n    field: u8,\n}\n\
                 impl Outer {\n    fn inner() {\n        let local = 1;\n    }\n}\n",
            ),
            ("a.py", "class Outer:\n    @property\n    def inner(self):\n        local = 1\n"),
            ("a.js", "export const Outer = 1;\nfunction inner() {\n  const local = 1;\n}\n"),
            ("a.ts", "interface Outer {\n  field: 1;\n}\nexport function inner(a: 1) {\n}\n"),
            (
                "a.go",
                "package p\ntype Outer struct{}\nfunc (o Outer) inner() {\n\tvar local int\n}\n",
            ),
            ("a.java", "class Outer {\n  void inner() {\n    int local = 1;\n  }\n}\n"),
            (
                "a.c",
                "struct Outer {\n  int field;\n};\n\
                 static int *inner(struct Outer a) {\n  int local;\n}\n",
            ),
            ("a.cpp", "class Outer {\n};\nvoid Outer::inner() {\n}\n"),
        ] {
            let found = super::structure(file.as_ref(), source).unwrap().definitions;
            assert_eq!(
                Vec::from_iter(found.iter().map(|definition| &definition.name)),
                ["Outer", "inner"],
                "{file}"
            );
        }
    }
}
