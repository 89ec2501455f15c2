//! Source files as syntax trees.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use tree_sitter::{Language, ParseOptions, ParseState, Parser, Tree};

use crate::sys::LogErr;
use crate::text;

const LARGEST: usize = 2 << 20;
/// Error recovery can be very slow on text that is nothing like its language.
const PARSE_TIMEOUT: Duration = Duration::from_secs(2);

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

/// The tree of a source, in the language that its file's name implies. `None` if that is unknown,
/// or if the source is too large or too slow to parse.
pub fn parse(path: &Path, source: &str) -> Option<Tree> {
    if source.len() > LARGEST {
        return None;
    }
    let language = language(path)?;
    let mut parser = Parser::new();
    parser.set_language(&language).log_err()?;
    let started = Instant::now();
    let mut in_time = |_: &ParseState| {
        if started.elapsed() < PARSE_TIMEOUT {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    parser.parse_with_options(
        &mut |at, _| source.as_bytes().get(at..).unwrap_or_default(),
        None,
        Some(options),
    )
}

/// A line on which a syntax error starts.
struct ErrorLine<'a> {
    /// From 1.
    number: usize,
    text: &'a str,
}

/// The innermost errors, in the order of the source. `None` if it cannot be parsed at all.
fn errors<'a>(path: &Path, source: &'a str) -> Option<Vec<ErrorLine<'a>>> {
    let tree = parse(path, source)?;
    let lines: Vec<&str> = source.lines().collect();
    let mut found = Vec::new();
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let faulty: Vec<_> =
            node.children(&mut node.walk()).filter(|child| child.has_error()).collect();
        if node.has_error() && faulty.is_empty() {
            let row = node.start_position().row;
            let text = lines.get(row).map_or("", |line| line.trim());
            found.push(ErrorLine { number: row + 1, text });
        }
        pending.extend(faulty.into_iter().rev());
    }
    Some(found)
}

/// A warning, if `after` has more syntax errors than `before` had.
pub fn new_error(path: &Path, before: &str, after: &str) -> Option<String> {
    let now = errors(path, after)?;
    let first = now.first()?;
    let earlier = errors(path, before)?;
    if now.len() <= earlier.len() {
        return None;
    }
    let is_new = |error: &&ErrorLine| earlier.iter().all(|old| old.text != error.text);
    let error = now.iter().find(is_new).unwrap_or(first);
    let line = text::head(error.text, 200);
    Some(format!("Warning: this brings a syntax error near line {}: {line}", error.number))
}
