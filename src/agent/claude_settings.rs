//! The permissions and variables in Claude Code's settings files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::config::{
    Found, FoundKind, RuleLine, Settings, Tree, Trust, local_settings_elsewhere, project_root,
};
use crate::policy::{Rule, is_reserved_variable};
use crate::protocol::{Effect, SandboxKind, Word};
use crate::services::Confiner;
use crate::sys::Canonical;
use crate::text::{self, t};
use crate::tools::claude_rules::{self, Unhonoured};

/// Rules past this number in one list are not loaded.
const MOST_RULES: usize = 2000;
/// Fields that other modules read, or that mean nothing.
const READ_ELSEWHERE: [&str; 3] = ["$schema", "disableAllHooks", "hooks"];

/// What one file says. A faulty rule does not hold back the others.
pub struct ClaudeSettings {
    pub found: Found,
    pub variables: Vec<(String, String)>,
    rules: Vec<Rule>,
    is_users_own: bool,
}

impl ClaudeSettings {
    /// The files that exist, the user's own first.
    pub fn load(settings: &Settings) -> Vec<Self> {
        let mut files: Vec<Self> = Vec::new();
        if let Some(folder) = &settings.imports.claude {
            let base = folder.canonical().unwrap_or_else(|_| folder.clone());
            let own = Self::read(folder.join("settings.json"), &base, settings);
            files.extend(own.map(|file| Self { is_users_own: true, ..file }));
        }
        if !settings.imports.is_on {
            return files;
        }
        for folder in [project_root(&settings.workspace), settings.workspace.clone()] {
            for name in [".claude/settings.json", ".claude/settings.local.json"] {
                let path = folder.join(name);
                if files.iter().all(|file| file.found.path != path) {
                    files.extend(Self::read(path, &folder, settings));
                }
            }
        }
        if let Some(path) = local_settings_elsewhere(&settings.workspace) {
            files.extend(Self::read(path, &project_root(&settings.workspace), settings));
        }
        files
    }

    pub fn survey(settings: &Settings) -> Vec<Found> {
        let mut all = Vec::new();
        for file in Self::load(settings) {
            let mut found = file.found.clone();
            found.count = file.rules_in_force(settings).len();
            if file.is_trusted(settings) {
                found.count += file.variables.len();
            } else {
                found.problems.push(t!("trust.permissions_unused", path = found.path.display()));
            }
            if found.count > 0 || !found.ignored.is_empty() || !found.problems.is_empty() {
                all.push(found);
            }
        }
        all
    }

    /// Those that restrict, and once the file is trusted those that allow.
    pub fn rules_in_force(&self, settings: &Settings) -> Vec<Rule> {
        let mut rules = self.rules.clone();
        if !self.is_trusted(settings) {
            rules.retain(|rule| rule.written.effect != Effect::Allow);
        }
        rules
    }

    /// All that a yes would grant, an item a line.
    pub fn grants(&self) -> String {
        let mut lines = Vec::new();
        for rule in self.rules.iter().filter(|rule| rule.written.effect == Effect::Allow) {
            lines.push(format!("allow {}", rule.written.text));
        }
        for (name, value) in &self.variables {
            lines.push(format!("{name}={}", text::shell_word(value)));
        }
        lines.join("\n")
    }

    /// The question about its grants. `None` if there is nothing to ask.
    pub fn trust(&self, settings: &Settings) -> Option<Trust> {
        let grants = self.grants();
        if self.is_users_own || grants.is_empty() {
            return None;
        }
        Some(Trust::new(&settings.home, "permissions", &self.found.path, &grants))
    }

    fn is_trusted(&self, settings: &Settings) -> bool {
        self.trust(settings).is_none_or(|trust| trust.answer() == Some(true))
    }

    /// `/x` in its rules starts at `base`. `None` if there is no file.
    fn read(path: PathBuf, base: &Path, settings: &Settings) -> Option<Self> {
        let tree = Tree::read(&path).transpose()?;
        let found = Found::new(FoundKind::Permissions, path);
        let mut file =
            Self { found, variables: Vec::new(), rules: Vec::new(), is_users_own: false };
        let tree = match tree {
            Ok(tree) => tree,
            Err(failure) => {
                file.found.problems.push(t!("imported.unreadable", cause = failure.clause()));
                return Some(file);
            }
        };
        if !tree.root.is_object() && !tree.root.is_null() {
            let cause = tree.problem("", t!("imported.no_object"));
            file.found.problems.push(t!("imported.unreadable", cause = cause));
        }
        for (name, value) in tree.root.as_object().into_iter().flatten() {
            match name.as_str() {
                _ if value.is_null() || READ_ELSEWHERE.contains(&name.as_str()) => {}
                "permissions" => file.add_permissions(&tree, value, base),
                "env" => file.add_variables(&tree, value, settings),
                _ => file.found.ignored.push(name.clone()),
            }
        }
        Some(file)
    }

    fn add_permissions(&mut self, tree: &Tree, permissions: &Value, base: &Path) {
        let Some(fields) = permissions.as_object() else {
            let cause = tree.problem("permissions", t!("imported.no_permissions"));
            self.found.problems.push(t!("imported.unreadable", cause = cause));
            return;
        };
        for (name, value) in fields {
            let Some((effect, _)) = Effect::ALL.iter().find(|(_, word)| word == name) else {
                self.found.ignored.push(format!("permissions.{name}"));
                continue;
            };
            let Some(list) = value.as_array() else {
                self.found.problems.push(tree.problem(name, t!("imported.no_list", name = name)));
                continue;
            };
            if list.len() > MOST_RULES {
                let cause = t!("imported.too_many", name = name, most = MOST_RULES);
                self.found.problems.push(tree.problem(name, cause));
            }
            for entry in list.iter().take(MOST_RULES) {
                self.add_rule(tree, *effect, entry, base);
            }
        }
    }

    fn add_rule(&mut self, tree: &Tree, effect: Effect, entry: &Value, base: &Path) {
        let text = entry.as_str().map_or_else(|| entry.to_string(), str::to_owned);
        let source = tree.path.display().to_string();
        let written = RuleLine { effect, text: text.clone(), source, line: None };
        let shown = format!("{} {}", effect.word(), text::one_line(&text, 100));
        match claude_rules::parse(written, base) {
            Ok(rule) => self.rules.push(rule),
            // Nothing gets past a rule that allows, or one about a tool that is not there.
            Err(cause) if effect == Effect::Allow || cause == Unhonoured::NoTool => {
                self.found.ignored.push(format!("{shown} ({cause})"));
            }
            Err(cause) => {
                let cause = t!("imported.not_in_force", rule = shown, cause = cause);
                self.found.problems.push(tree.problem(&text, cause));
            }
        }
    }

    fn add_variables(&mut self, tree: &Tree, env: &Value, settings: &Settings) {
        let Some(variables) = env.as_object() else {
            self.found.problems.push(tree.problem("env", t!("imported.no_env")));
            return;
        };
        let has_sandbox = settings.sandbox != SandboxKind::Off && Confiner::is_available();
        let keys = settings.secrets.variables();
        for (name, value) in variables {
            if !has_sandbox || is_reserved_variable(name) || keys.contains(name) {
                self.found.ignored.push(format!("env.{name}"));
            } else if let Some(value) = variable_value(name, value) {
                self.variables.push((name.clone(), value));
            } else {
                let cause = t!("imported.bad_variable", name = text::one_line(name, 100));
                self.found.problems.push(tree.problem(name, cause));
            }
        }
    }
}

/// `None` if no variable can have this name and value.
fn variable_value(name: &str, value: &Value) -> Option<String> {
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return None;
    }
    match value {
        Value::String(text) => (!text.contains('\0')).then(|| text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}
