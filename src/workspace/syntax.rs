//! Source files as syntax trees.

use std::path::Path;
use std::time::{Duration, Instant};

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

use crate::text;

const LARGEST: usize = 2 << 20;
/// Error recovery can be very slow on text that is nothing like its language.
const PATIENCE: Duration = Duration::from_secs(2);

fn language(path: &Path) -> Option<Language> {
    let grammar = match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "rs" => tree_sitter_rust::LANGUAGE,
        "py" | "pyi" => tree_sitter_python::LANGUAGE,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "go" => tree_sitter_go::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "c" => tree_sitter_c::LANGUAGE,
        "h" | "cc" | "cpp" | "cxx" | "hpp" | "hh" | "hxx" => tree_sitter_cpp::LANGUAGE,
        "sh" | "bash" => tree_sitter_bash::LANGUAGE,
        "json" => tree_sitter_json::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

pub fn parse(path: &Path, source: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language(path).filter(|_| source.len() <= LARGEST)?).ok()?;
    let started = Instant::now();
    let mut in_time = |_: &ParseState| {
        if started.elapsed() < PATIENCE {
            std::ops::ControlFlow::Continue(())
        } else {
            std::ops::ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// The number and the text of each line on which an error starts.
fn errors<'a>(path: &Path, source: &'a str) -> Option<Vec<(usize, &'a str)>> {
    let (tree, lines) = (parse(path, source)?, source.lines().collect::<Vec<_>>());
    let (mut found, mut pending) = (Vec::new(), vec![tree.root_node()]);
    while let Some(node) = pending.pop() {
        let faulty: Vec<_> =
            node.children(&mut node.walk()).filter(|child| child.has_error()).collect();
        if node.has_error() && faulty.is_empty() {
            let row = node.start_position().row;
            found.push((row + 1, lines.get(row).map_or("", |line| line.trim())));
        }
        pending.extend(faulty.into_iter().rev());
    }
    Some(found)
}

/// A warning, if `after` has more syntax errors than `before` had.
pub fn new_error(path: &Path, before: &str, after: &str) -> Option<String> {
    let now = errors(path, after).filter(|now| !now.is_empty())?;
    let earlier = errors(path, before).filter(|earlier| earlier.len() < now.len())?;
    let (number, line) =
        now.iter().find(|(_, line)| earlier.iter().all(|(_, old)| old != line)).or(now.first())?;
    Some(format!(
        "Warning: this brings a syntax error near line {number}: {}",
        text::head(line, 200)
    ))
}
