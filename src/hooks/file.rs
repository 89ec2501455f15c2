//! Finding and reading the files that define hooks.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::hook::Hook;
use super::matcher::Matcher;
use super::occasion::HookEvent;
use super::scripts;
use super::standing::Examined;
use crate::config::{Found, FoundKind, Settings, Tree, local_settings_elsewhere, project_root};
use crate::protocol::Result;
use crate::text::{self, t};
use crate::workspace::Workspace;
use crate::workspace::agents::Definition;

/// Hooks past this number in one file are not loaded.
const MOST_HOOKS: usize = 200;
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;
/// The types of hook that other agents have, and elpis does not.
const OTHER_TYPES: [&str; 4] = ["prompt", "agent", "http", "mcp_tool"];

/// What one file defines. A faulty hook is a problem, and does not hold back the others.
pub struct HooksFile {
    pub hooks: Vec<Hook>,
    pub found: Found,
    is_users_own: bool,
    disables_all: bool,
}

/// Hooks that share a matcher.
#[derive(Deserialize)]
struct Group {
    matcher: Option<String>,
    hooks: Vec<Value>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// A hook of the type `command`.
#[derive(Deserialize)]
struct Handler {
    command: String,
    args: Option<Vec<String>>,
    /// In seconds.
    timeout: Option<f64>,
    r#if: Option<String>,
    #[serde(default)]
    r#async: bool,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// A hook that may not run is a problem of its file, and does not count.
pub fn survey(settings: &Settings) -> Vec<Found> {
    let workspace = Workspace::new(settings.workspace.clone());
    let mut all = Vec::new();
    for HooksFile { hooks, mut found, .. } in load(settings) {
        for hook in &hooks {
            let scripts = scripts::named_in(&hook.line(), &workspace);
            if let Some(hindrance) = Examined::of(hook, &scripts, settings).standing.hindrance(hook)
            {
                found.count -= 1;
                found.problems.push(hindrance);
            }
        }
        found.problems.dedup();
        all.push(found);
    }
    all
}

/// The files that say something about hooks, the user's own first.
pub fn load(settings: &Settings) -> Vec<HooksFile> {
    let mut files = Vec::new();
    for (path, is_users_own) in places(settings) {
        files.extend(HooksFile::read(path, is_users_own));
    }
    // A project can switch off its own hooks, and never the user's.
    let all_off = files.iter().any(|file| file.disables_all && file.is_users_own);
    let projects_off = files.iter().any(|file| file.disables_all);
    for file in &mut files {
        if all_off || (projects_off && !file.is_users_own) {
            file.hooks.clear();
        }
        file.found.count = file.hooks.len();
    }
    files
}

/// Each path, and whether it is the user's own.
fn places(settings: &Settings) -> Vec<(PathBuf, bool)> {
    let imports = &settings.imports;
    let mut places = vec![(settings.home.join("hooks.json"), true)];
    if let Some(folder) = &imports.claude {
        places.push((folder.join("settings.json"), true));
    }
    if let Some(folder) = &imports.codex {
        places.push((folder.join("hooks.json"), true));
        places.push((folder.join("config.toml"), true));
    }
    let mut names = vec![".elpis/hooks.json"];
    if imports.is_on {
        names.extend([".claude/settings.json", ".claude/settings.local.json"]);
        names.extend([".codex/hooks.json", ".codex/config.toml"]);
    }
    for folder in [project_root(&settings.workspace), settings.workspace.clone()] {
        for name in &names {
            let path = folder.join(name);
            if places.iter().all(|(known, _)| *known != path) {
                places.push((path, false));
            }
        }
    }
    if imports.is_on {
        places.extend(local_settings_elsewhere(&settings.workspace).map(|path| (path, false)));
    }
    places
}

impl HooksFile {
    /// `None` if there is no file, or it says nothing about hooks.
    fn read(path: PathBuf, is_users_own: bool) -> Option<Self> {
        let tree = Tree::read(&path).transpose()?;
        let is_only_for_hooks = path.ends_with("hooks.json");
        let found = Found::new(FoundKind::Hooks, path);
        let mut file = Self { hooks: Vec::new(), found, is_users_own, disables_all: false };
        let tree = match tree {
            Ok(tree) => tree,
            Err(failure) => {
                file.found.problems.push(t!("hooks.unreadable", cause = failure.clause()));
                return Some(file);
            }
        };
        file.disables_all = tree.root["disableAllHooks"] == true;
        match &tree.root["hooks"] {
            Value::Object(events) => file.add_events(&tree, events),
            Value::Null if tree.root.is_null() || !is_only_for_hooks => {
                return file.disables_all.then_some(file);
            }
            _ => file.found.problems.push(tree.problem("hooks", t!("hooks.no_section"))),
        }
        Some(file)
    }

    /// The hooks in a subagent's definition, for which `Stop` means its own.
    pub fn of_subagent(definition: &Definition) -> Result<Self> {
        let path = definition.path.clone().unwrap_or_default();
        let tree = Tree::with_root(&path, definition.hooks.clone())?;
        let found = Found::new(FoundKind::Hooks, path);
        let is_users_own = !definition.is_projects;
        let mut file = Self { hooks: Vec::new(), found, is_users_own, disables_all: false };
        match &tree.root {
            Value::Object(events) => file.add_events(&tree, events),
            _ => file.found.problems.push(tree.problem("hooks", t!("hooks.no_section"))),
        }
        for hook in file.hooks.iter_mut().filter(|hook| hook.event == HookEvent::Stop) {
            hook.event = HookEvent::SubagentStop;
        }
        Ok(file)
    }

    fn add_events(&mut self, tree: &Tree, events: &Map<String, Value>) {
        for (name, groups) in events {
            let Ok(event) = HookEvent::deserialize(Value::from(name.as_str())) else {
                self.ignore(format!("hooks.{name}"));
                continue;
            };
            let Some(groups) = groups.as_array() else {
                self.found.problems.push(tree.problem(name, t!("hooks.no_list", event = name)));
                continue;
            };
            for group in groups {
                match Group::deserialize(group) {
                    Ok(group) => self.add_group(tree, event, group),
                    Err(cause) => self.add_problem(tree, name, cause),
                }
            }
        }
        if self.hooks.len() > MOST_HOOKS {
            self.hooks.truncate(MOST_HOOKS);
            let cause = t!("hooks.too_many", most = MOST_HOOKS);
            self.found.problems.push(tree.problem("hooks", cause));
        }
    }

    fn add_group(&mut self, tree: &Tree, event: HookEvent, group: Group) {
        let name = event.name();
        let subjects = group.matcher.unwrap_or_default();
        let matcher = match Matcher::parse(&subjects) {
            Ok(matcher) => matcher,
            Err(cause) => return self.add_problem(tree, &subjects, format!("{cause} (matcher)")),
        };
        for field in group.others.keys() {
            self.ignore(format!("hooks.{name}.{field}"));
        }
        for handler in group.hooks {
            if let Some(kind) = handler["type"].as_str().filter(|kind| *kind != "command") {
                if OTHER_TYPES.contains(&kind) {
                    self.ignore(format!("hooks.{name}.type={kind}"));
                } else {
                    self.add_problem(tree, kind, t!("hooks.bad_type", kind = kind));
                }
                continue;
            }
            let near = handler["command"].as_str().unwrap_or(&name);
            let handler = match Handler::deserialize(&handler) {
                Ok(handler) => handler,
                Err(cause) => {
                    self.add_problem(tree, near, cause);
                    continue;
                }
            };
            for field in handler.others.keys().filter(|field| *field != "type") {
                self.ignore(format!("hooks.{name}.{field}"));
            }
            let timeout = match handler.timeout {
                Some(seconds) if seconds > 0.0 => {
                    Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT_SECONDS))
                }
                _ => event.usual_timeout(),
            };
            self.hooks.push(Hook {
                file: tree.path.clone(),
                is_users_own: self.is_users_own,
                event,
                subjects: subjects.clone(),
                matcher: matcher.clone(),
                condition: handler.r#if,
                command: handler.command,
                arguments: handler.args,
                timeout,
                is_background: handler.r#async || event == HookEvent::Notification,
            });
        }
    }

    /// A file gets no more of these than it can have hooks.
    fn add_problem(&mut self, tree: &Tree, near: &str, cause: impl ToString) {
        if self.found.problems.len() >= MOST_HOOKS {
            return;
        }
        let cause = cause.to_string();
        // The error of a regular expression draws it first.
        let cause = text::one_line(cause.lines().last().unwrap_or_default(), 200);
        self.found.problems.push(tree.problem(near, t!("hooks.skipped", cause = cause)));
    }

    fn ignore(&mut self, field: String) {
        if !self.found.ignored.contains(&field) {
            self.found.ignored.push(field);
        }
    }
}
