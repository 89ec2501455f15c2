//! A first look at a workspace, for the model: its branch, its changes, its top and its check.

use std::path::Path;

use super::git::{self, survey};
use crate::config::files;
use crate::sys::LogErr;
use crate::text;

/// Bytes of names in each list.
const LONGEST_LIST: usize = 200;
/// A file at the top, what it must hold, and the check that this suggests.
const CHECKS: [(&str, &str, &str); 8] = [
    ("Makefile", "\ntest:", "make test"),
    ("justfile", "\ntest:", "just test"),
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("package.json", "\"test\"", "npm test"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "pytest", "pytest"),
    ("setup.cfg", "pytest", "pytest"),
];

/// The branch and the state of the tree. `None` outside a repository, and in one whose settings
/// would make git run a program.
pub fn repository(project: &Path, hides: impl Fn(&Path) -> bool) -> Option<String> {
    if !project.join(".git").exists() || survey::runs_programs(project) {
        return None;
    }
    let arguments =
        ["status", "--porcelain", "--branch", "--no-renames", "--ignore-submodules", "-z"];
    let printed = git::output(project, &arguments).log_err()?;
    let printed = String::from_utf8_lossy(&printed);
    let mut lines = printed.split_terminator('\0');
    let branch = lines.next()?.trim_start_matches("## ");
    let changed: Vec<&str> = lines.filter_map(|line| line.get(3..)).collect();
    let shown = changed.iter().filter(|path| !hides(&project.join(path))).copied();
    let state = match changed.len() {
        0 => "clean".to_owned(),
        count => format!("{count} uncommitted: {}", list(shown)),
    };
    Some(format!("Branch: {}, {state}", list([branch])))
}

/// The names at the top of a folder that are not ignored or hidden.
pub fn top(folder: &Path, hides: impl Fn(&Path) -> bool) -> String {
    let mut names = Vec::new();
    for entry in
        ignore::WalkBuilder::new(folder).max_depth(Some(1)).build().flatten().skip(1).take(500)
    {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        if !hides(entry.path()) {
            let mark = if is_folder { "/" } else { "" };
            names.push((!is_folder, format!("{}{mark}", entry.file_name().display())));
        }
    }
    names.sort();
    list(names.iter().map(|(_, name)| name.as_str()))
}

/// The command that runs the project's tests, where its files make that evident.
pub fn evident_check(folder: &Path) -> Option<&'static str> {
    let suggests = |(name, mark, _): &&(&str, &str, &str)| {
        let text = files::read_text(&folder.join(name)).log_err().flatten();
        text.is_some_and(|text| {
            format!("\n{text}").contains(mark) && !text.contains("no test specified")
        })
    };
    CHECKS.iter().find(suggests).map(|(_, _, check)| *check)
}

/// Anyone may have chosen the names, so they can hold no tag and no line of their own.
fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let joined = names.into_iter().take(LONGEST_LIST).collect::<Vec<_>>().join(" ");
    text::one_line(&joined.replace('<', "‹"), LONGEST_LIST)
}
