//! Imports point down. docs/architecture.md has the reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

const FLOORS: [&[&str]; 10] = [
    &["protocol", "config", "text", "sys", "wire"],
    &["context", "policy"],
    &["workspace", "process"],
    &["provider", "store"],
    &["journal", "mcp", "index", "memory"],
    &["tools", "external"],
    &["runtime"],
    &["session"],
    FRONT_ENDS,
    &["cli", "main"],
];
const FRONT_ENDS: &[&str] = &["tui", "exec", "web", "acp"];

/// Each source file's path under `src`, and its text.
pub fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root)
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"));
    files
        .map(|entry| {
            (
                entry.path().strip_prefix(&root).unwrap().display().to_string(),
                std::fs::read_to_string(entry.path()).unwrap(),
            )
        })
        .collect()
}

fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let (path, group_member) = (
        Regex::new(r"crate::(\{[^;]*\}|[a-z]\w*)").unwrap(),
        Regex::new(r"(?:^|[{,])\s*([a-z]\w*)").unwrap(),
    );
    let mut imports: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for (file, text) in sources() {
        let module = file.split(['/', '.']).next().unwrap();
        let named = path.captures_iter(&text).flat_map(|found| {
            group_member.captures_iter(&found[1]).map(|name| name[1].to_owned()).collect::<Vec<_>>()
        });
        imports.entry(module.to_owned()).or_default().extend(
            named.filter(|name| name != module && FLOORS.concat().contains(&name.as_str())),
        );
    }
    imports
}

fn floor(module: &str) -> usize {
    FLOORS
        .iter()
        .position(|floor| floor.contains(&module))
        .unwrap_or_else(|| panic!("{module} has no floor"))
}

#[test]
fn imports_point_down_and_form_no_cycle() {
    let mut imports = imports();
    assert!(imports["session"].contains("runtime"), "the imports were not found");
    for (module, used) in &imports {
        let own = floor(module);
        for other in used {
            assert!(floor(other) <= own, "{module} imports {other}, which is above it");
            assert!(
                !FRONT_ENDS.contains(&module.as_str()) || other == "session" || floor(other) == 0,
                "the front end {module} imports {other}"
            );
        }
    }
    while let Some(leaf) = imports
        .iter()
        .find(|(_, used)| used.iter().all(|other| !imports.contains_key(other)))
        .map(|(module, _)| module.clone())
    {
        imports.remove(&leaf);
    }
    assert!(imports.is_empty(), "a cycle among {imports:?}");
}

#[test]
fn external_agents_know_neither_our_tools_nor_our_log() {
    let used = &imports()["external"];
    assert!(!used.contains("tools") && !used.contains("journal"), "{used:?}");
}

#[test]
fn context_and_policy_do_no_io() {
    for (file, text) in sources()
        .iter()
        .filter(|(file, _)| file.starts_with("context") || file.starts_with("policy"))
    {
        for forbidden in
            ["std::fs", "std::io", "std::process", "tokio", ".exists()", "canonicalize", "::now()"]
        {
            assert!(!text.contains(forbidden), "{file} uses {forbidden}");
        }
    }
}
