//! Tools that are scripts, in `.elpis/tools` or in the user's own folder.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::arguments;
use super::commands::command::Command;
use super::context::Context;
use super::prepared::{OrError, PreparedCall};
use crate::config::Trust;
use crate::protocol::{Call, MCP_PREFIX, Notice, ToolSpec};
use crate::text::t;
use crate::workspace::library;

pub const FOLDER: &str = ".elpis/tools";

/// A script whose first lines describe it as a tool.
#[derive(Clone)]
pub struct ScriptTool {
    pub spec: ToolSpec,
    pub path: PathBuf,
    pub source: String,
    /// For a project's tool, unless `--trust` stands in.
    pub trust: Option<Trust>,
}

/// The scripts that are tools, and what the user should hear about the others.
#[derive(Default)]
pub struct Scripts {
    pub tools: Vec<ScriptTool>,
    pub notices: Vec<Notice>,
}

impl ScriptTool {
    pub fn is_trusted(&self) -> bool {
        self.trust.as_ref().is_none_or(|trust| trust.answer() == Some(true))
    }

    pub(super) fn prepare(self, context: &Context, call: &Call) -> OrError<PreparedCall> {
        if !self.is_trusted() {
            let reason = "This tool is new or has changed, and the user has not trusted it.";
            return Err(reason.to_owned());
        }
        let given = arguments::parse(call, &self.spec.parameters)?;
        let in_project = self.path.starts_with(&context.workspace.project);
        let folder = if in_project { FOLDER } else { "tools" };
        let mut command = Command::new(format!("{folder}/{}", self.spec.name), &context.settings);
        command.stdin = Some(Value::from(given).to_string());
        command.script = Some(self.source);
        Ok(PreparedCall::run(command))
    }
}

/// Read afresh each time, so that what runs is what was trusted. The user's own come first.
pub fn all(context: &Context) -> Scripts {
    let project = context.workspace.project.as_path();
    let mut scripts = Scripts::default();
    scripts.add_folder(context, &context.settings.home.join("tools"), None);
    scripts.add_folder(context, &project.join(FOLDER), Some(project));
    scripts
}

pub(super) fn find(context: &Context, name: &str) -> Option<ScriptTool> {
    all(context).tools.into_iter().find(|tool| tool.spec.name == name)
}

impl Scripts {
    fn add_folder(&mut self, context: &Context, folder: &Path, project: Option<&Path>) {
        let (paths, problem) = library::entries(folder);
        if let Some(problem) = problem {
            self.notices.push(Notice::new("script_unused", problem));
        }
        for path in paths {
            self.add(context, path, project);
        }
    }

    /// `project` is the root that a project's script may not lead out of.
    fn add(&mut self, context: &Context, path: PathBuf, project: Option<&Path>) {
        if path.is_dir() {
            return;
        }
        let source = match library::read(&path, project) {
            Ok(Some(source)) => source,
            Ok(None) => return,
            Err(failure) => {
                return self.notices.push(Notice::new("script_unused", failure.message));
            }
        };
        // A file without a description is something that a tool uses, and no tool itself.
        let Some(description) = header(&source, "description") else { return };
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let shown = context.workspace.show(&path);
        if !is_free_name(context, &name) || self.tools.iter().any(|tool| tool.spec.name == name) {
            let message = t!("script.bad_name", path = shown);
            return self.notices.push(Notice::new("script_unused", message));
        }
        let mut parameters = json!({"type": "object"});
        match header(&source, "schema").map(serde_json::from_str) {
            Some(Ok(schema)) => parameters = schema,
            Some(Err(error)) => {
                let message = t!("script.bad_schema", path = shown, cause = error);
                self.notices.push(Notice::new("script_schema", message));
            }
            None => {}
        }
        let settings = &context.settings;
        let needs_trust = project.is_some() && !settings.trusts_project;
        let trust = needs_trust.then(|| Trust::new(&settings.home, "tool", &path, &source));
        let spec = ToolSpec { name, description: description.to_owned(), parameters };
        self.tools.push(ScriptTool { spec, path, source, trust });
    }
}

pub(super) fn is_free_name(context: &Context, name: &str) -> bool {
    let is_legal = (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_legal && !name.starts_with(MCP_PREFIX) && !context.builtin_names.contains(&name)
}

/// The value of a comment such as `# description: …` near the top.
fn header<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    for line in source.lines().take(20) {
        if let Some(comment) = line.trim_start().strip_prefix(['#', '/', '-'])
            && let Some((name, value)) = comment.trim_start_matches(['/', '-']).split_once(':')
            && name.trim().eq_ignore_ascii_case(key)
        {
            return Some(value.trim());
        }
    }
    None
}
