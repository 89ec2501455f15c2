//! Imports point down. docs/architecture.md has the reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const FLOORS: [&[&str]; 11] = [
    &["protocol", "config", "text", "sys", "wire"],
    &["context", "policy"],
    &["workspace"],
    &["provider", "store", "ui", "net"],
    &["journal", "undo", "hooks", "mcp", "index", "memory"],
    &["services"],
    &["tools", "external"],
    &["agent"],
    &["session"],
    FRONT_ENDS,
    &["cli", "main"],
];
const FRONT_ENDS: &[&str] = &["tui", "exec", "web", "acp"];

/// Each source file's path under `src`, and its text.
pub fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = Vec::new();
    for entry in ignore::Walk::new(&root).flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&root).unwrap().display().to_string();
            sources.push((name, std::fs::read_to_string(path).unwrap()));
        }
    }
    sources
}

/// The same without their tests.
fn code() -> Vec<(String, String)> {
    let tests = Regex::new(r"(?m)^(#\[cfg\(.*\n)+mod tests \{").unwrap();
    let mut code = sources();
    code.retain(|(file, _)| !file.contains("tests") && !file.ends_with("testing.rs"));
    for (_, text) in &mut code {
        text.truncate(tests.find(text).map_or(text.len(), |found| found.start()));
    }
    code
}

type Graph = BTreeMap<String, BTreeSet<String>>;

/// `a/b.rs` and `a/b/mod.rs` are both `a::b`.
fn module_of(file: &str) -> String {
    file.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::")
}

/// The paths that `a::{b, c::{d, e}}` stands for.
fn expand(tree: &str) -> Vec<String> {
    static INNERMOST_GROUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap());
    static RENAMING: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\sas\s+\w+").unwrap());
    let mut flat: String = RENAMING.replace_all(tree, "").split_whitespace().collect();
    while let Some(group) = INNERMOST_GROUP.captures(&flat) {
        let paths: Vec<_> =
            group[2].split(',').map(|name| format!("{}{name}", &group[1])).collect();
        flat = flat.replacen(&group[0], &paths.join(","), 1);
    }
    flat.split(',').filter(|path| !path.ends_with("::")).map(str::to_owned).collect()
}

/// For each file's module, the modules of the files that it names or declares.
fn file_imports() -> Graph {
    let named = Regex::new(r"(?:crate|super)::(?:[\w:]*\{[^;]*\}|[\w:*]+)").unwrap();
    let visibility = Regex::new(r"pub\(in [\w:]+\)").unwrap();
    let declared = Regex::new(r"(?m)^(?:pub\S* )?mod (\w+);").unwrap();
    let code = code();
    let modules: BTreeSet<String> = code.iter().map(|(file, _)| module_of(file)).collect();
    let mut graph = Graph::new();
    for (file, text) in &code {
        let own = module_of(file);
        // The path in `pub(in ...)` imports nothing.
        let text = &visibility.replace_all(text, "pub");
        let mut paths: Vec<String> =
            named.find_iter(text).flat_map(|it| expand(it.as_str())).collect();
        paths.extend(declared.captures_iter(text).map(|child| child[1].to_owned()));
        let used = paths.iter().filter_map(|path| resolve(&own, path, &modules));
        graph.insert(own.clone(), used.filter(|used| *used != own).collect());
    }
    graph
}

/// The deepest module on a path that is written in the module `from`.
fn resolve(from: &str, path: &str, modules: &BTreeSet<String>) -> Option<String> {
    let mut parts: Vec<&str> = from.split("::").collect();
    for part in path.split("::") {
        match part {
            "crate" => parts.clear(),
            "super" => _ = parts.pop(),
            name => parts.push(name),
        }
    }
    (1..=parts.len()).rev().map(|end| parts[..end].join("::")).find(|it| modules.contains(it))
}

/// The same between the top-level modules.
fn imports() -> Graph {
    let top = |module: &str| module.split("::").next().unwrap().to_owned();
    let mut graph = Graph::new();
    for (module, used) in file_imports() {
        let others = used.iter().map(|other| top(other)).filter(|other| *other != top(&module));
        graph.entry(top(&module)).or_default().extend(others);
    }
    graph
}

/// The nodes from which a path leads back to themselves.
fn in_cycles(graph: Graph) -> Vec<String> {
    graph.keys().filter(|node| reachable(&graph, node).contains(node)).cloned().collect()
}

/// The nodes that are one step or more from `start`.
fn reachable<'a>(graph: &'a Graph, start: &str) -> BTreeSet<&'a String> {
    let mut found = BTreeSet::new();
    let mut waiting: Vec<&String> = graph[start].iter().collect();
    while let Some(node) = waiting.pop() {
        if found.insert(node) {
            waiting.extend(&graph[node]);
        }
    }
    found
}

fn floor(module: &str) -> usize {
    FLOORS
        .iter()
        .position(|floor| floor.contains(&module))
        .unwrap_or_else(|| panic!("{module} has no floor"))
}

#[test]
fn imports_point_down() {
    let imports = imports();
    assert!(imports["session"].contains("agent"), "the imports were not found");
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
}

#[test]
fn modules_form_no_cycle() {
    assert_eq!(in_cycles(imports()), Vec::<String>::new());
}

#[test]
fn files_form_no_cycle() {
    let graph = file_imports();
    assert!(graph["agent::turn"].contains("agent::conversation"), "the imports were not found");
    assert_eq!(in_cycles(graph), Vec::<String>::new());
}

#[test]
fn what_only_lies_between_cycles_is_in_none() {
    let edges =
        [("a", "b"), ("b", "a"), ("b", "between"), ("between", "c"), ("c", "d"), ("d", "c")];
    let mut graph = Graph::new();
    for (from, to) in edges {
        graph.entry(from.to_owned()).or_default().insert(to.to_owned());
    }
    assert_eq!(in_cycles(graph), ["a", "b", "c", "d"]);
}

#[test]
fn only_tools_spells_a_tools_name() {
    let code = code();
    let declaration = Regex::new(r#"const NAME: &str = "(\w+)""#).unwrap();
    let mut names = Vec::new();
    for (_, text) in &code {
        names.extend(declaration.captures_iter(text).map(|found| found[1].to_owned()));
    }
    assert!(names.contains(&"read_file".to_owned()), "the tools were not found");
    // The same word as a slash command, and in a list of common words.
    let homonyms = [("session/slash/table.rs", "remember"), ("memory/ranking.rs", "remember")];
    for (file, text) in code.iter().filter(|(file, _)| !file.starts_with("tools/")) {
        for name in names.iter().filter(|name| !homonyms.contains(&(file, name))) {
            assert_eq!(text.lines().find(|line| spells(line, name)), None, "in {file}");
        }
    }
}

/// Whether a string in this line has the name. An ordinary word counts only as a whole string.
fn spells(line: &str, name: &str) -> bool {
    let Some(quote) = line.find('"') else { return false };
    let spelling = if name.contains('_') { name.to_owned() } else { format!("\"{name}\"") };
    !line.trim_start().starts_with("//") && line[quote..].contains(&spelling)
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
            ["std::fs", "std::io", "std::process", "tokio", ".exists()", ".canonical()", "::now()"]
        {
            assert!(!text.contains(forbidden), "{file} uses {forbidden}");
        }
    }
}

#[test]
fn only_sys_knows_the_operating_system() {
    let particular = Regex::new(
        r"std::os::|rustix|libc::|windows_sys|::unix\b|::windows\b|unsafe \{|canonicalize\(|cfg!?\(.*(unix|windows|target_)",
    )
    .unwrap();
    let mut found = BTreeSet::new();
    for (file, text) in code() {
        if particular.is_match(&text) {
            found.insert(file.split('/').next().unwrap().to_owned());
        }
    }
    assert_eq!(Vec::from_iter(found), ["sys"]);
}
