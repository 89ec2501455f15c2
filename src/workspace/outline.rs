//! What a source file defines, and where its pieces begin.

use std::path::Path;

use tree_sitter::Node;

use super::syntax;
use crate::text;

const DEFINING: [&str; 7] =
    ["_item", "_definition", "_declaration", "_specifier", "_spec", "_declarator", "_def"];
const CALLABLE: [&str; 4] = ["function", "method", "constructor", "lambda"];

pub struct Definition {
    /// From 0.
    pub line: usize,
    pub name: String,
    /// The number of definitions around it.
    pub depth: usize,
}

pub struct Structure {
    pub definitions: Vec<Definition>,
    /// For each line, how deep in the tree the outermost piece that starts there lies.
    pub depths: Vec<u8>,
}

pub fn structure(path: &Path, source: &str) -> Option<Structure> {
    let tree = syntax::parse(path, source)?;
    let mut found =
        Structure { definitions: Vec::new(), depths: vec![u8::MAX; source.lines().count() + 1] };
    // Each with its depth, the definitions around it, and whether one of those is a function.
    let (mut pending, mut cursor) = (vec![(tree.root_node(), 0u8, 0, false)], tree.walk());
    while let Some((parent, depth, around, is_local)) = pending.pop() {
        let mut lead_ends = None;
        for node in parent.named_children(&mut cursor) {
            let (kind, first, last) =
                (node.kind(), node.start_position().row, node.end_position().row);
            // A comment or an attribute stays with what follows it.
            if lead_ends.is_none_or(|end| end + 1 < first)
                && let Some(slot) = found.depths.get_mut(first)
            {
                *slot = depth.min(*slot);
            }
            let leads =
                kind.contains("comment") || kind.contains("attribute") || kind == "decorator";
            lead_ends =
                leads.then(|| last.saturating_sub(usize::from(node.end_position().column == 0)));
            let is_callable = CALLABLE.iter().any(|word| kind.contains(word));
            let name = name_of(node, source).filter(|_| !is_local || is_callable);
            let around_children = around + usize::from(name.is_some());
            found.definitions.extend(name.map(|name| Definition {
                line: first,
                name: name.to_owned(),
                depth: around,
            }));
            if first < last || (depth < 3 && !is_local) {
                pending.push((
                    node,
                    depth.saturating_add(1),
                    around_children,
                    is_local || is_callable,
                ));
            }
        }
    }
    found.definitions.sort_by_key(|definition| definition.line);
    Some(found)
}

fn name_of<'a>(node: Node, source: &'a str) -> Option<&'a str> {
    let kind = node.kind();
    let is_mention = kind.ends_with("_specifier") && node.child_by_field_name("body").is_none();
    let is_minor = ["field", "parameter", "import", "function_declarator"]
        .iter()
        .any(|word| kind.contains(word));
    let name = match kind {
        "assignment" => {
            node.child_by_field_name("left").filter(|_| node.start_position().column == 0)?
        }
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

/// The first line of each definition with its number, in at most `budget` bytes. Inner ones go first.
pub fn outline(path: &Path, source: &str, budget: usize) -> Option<String> {
    let (mut definitions, lines) =
        (structure(path, source)?.definitions, Vec::from_iter(source.lines()));
    definitions.dedup_by_key(|definition| definition.line);
    let list = |deepest: usize, width: usize| -> String {
        let line = |found: &Definition| {
            Some(format!(
                "{}: {}\n",
                found.line + 1,
                text::clip(lines.get(found.line)?.trim_end(), width)
            ))
        };
        definitions
            .iter()
            .filter(|definition| definition.depth <= deepest)
            .filter_map(line)
            .collect()
    };
    let fitting = [(2, 100), (1, 60), (0, 60)]
        .into_iter()
        .map(|(deepest, width)| list(deepest, width))
        .find(|list| list.len() <= budget);
    Some(fitting.unwrap_or_else(|| text::head(&list(0, 40), budget).to_owned() + "…\n"))
        .filter(|list| !list.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn definitions_are_found_in_each_language() {
        for (file, source) in [
            (
                "a.rs",
                "use x::y;\nstruct Outer {\n    field: u8,\n}\nimpl Outer {\n    fn inner() {\n        let local = 1;\n    }\n}\n",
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
                "struct Outer {\n  int field;\n};\nstatic int *inner(struct Outer a) {\n  int local;\n}\n",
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
