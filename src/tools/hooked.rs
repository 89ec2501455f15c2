//! A call as hooks know it, which is in Claude Code's terms, and the way back from those.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::builtin::*;
use super::calls::unwrap_call;
use super::prepared::{Action, PreparedCall};
use super::tool::Tool;
use crate::hooks::ToolUse;
use crate::policy::{Access, Touch};
use crate::protocol::{Call, FileDiff, MCP_PREFIX, ToolKind, ToolResult};
use crate::workspace::{Workspace, resolve_word};

const BASH: &str = "Bash";
const READ: &str = "Read";
const EDIT: &str = "Edit";
const WRITE: &str = "Write";

/// One of our arguments, and what a hook calls it.
type Renaming = (&'static str, &'static str);

const FILE: Renaming = ("path", "file_path");
const PATTERN: Renaming = ("query", "pattern");

/// Our tool, theirs, and the arguments whose names differ. Any other tool keeps its own.
const TOOLS: [(&str, &str, &[Renaming]); 11] = [
    (RunTerminalCmd::NAME, BASH, &[("background", "run_in_background")]),
    (ReadFile::NAME, READ, &[FILE]),
    (
        EditFile::NAME,
        EDIT,
        &[FILE, ("old", "old_string"), ("new", "new_string"), ("all", "replace_all")],
    ),
    (CreateFile::NAME, WRITE, &[FILE]),
    (FileSearch::NAME, "Glob", &[PATTERN]),
    (ListDir::NAME, "Glob", &[]),
    (GrepSearch::NAME, "Grep", &[PATTERN]),
    (CodebaseSearch::NAME, "Grep", &[PATTERN]),
    (WebFetch::NAME, "WebFetch", &[]),
    (Delegate::NAME, "Agent", &[("task", "prompt"), ("agent", "subagent_type")]),
    (UpdatePlan::NAME, "TodoWrite", &[("steps", "todos")]),
];
/// Arguments of a command that a hook does not know, and so cannot mean to drop.
const KEPT: [&str; 5] = ["cwd", "env", "stdin", "tty", "escalate"];

/// One thing that a call does. A patch has one for each file.
#[derive(Clone)]
pub struct Deed {
    pub tool: ToolUse,
    /// What a hook's condition is tried on.
    pub access: Access,
    /// It leaves no file for a formatter to work on.
    pub deletes: bool,
}

/// None for a call that could not be prepared, since it will do nothing.
pub fn deeds(call: &Call, prepared: &PreparedCall, workspace: &Workspace) -> Vec<Deed> {
    let mut deed = Deed {
        tool: in_their_terms(call, workspace),
        access: prepared.access.clone(),
        deletes: false,
    };
    match &prepared.action {
        Action::Answer(output) if !output.result.ok => return Vec::new(),
        Action::Write(edits) if matches!(call.summary.kind, ToolKind::Patch | ToolKind::Delete) => {
            let mut deeds = Vec::new();
            for edit in edits {
                let touch = Touch::between(edit.before.is_some(), edit.after.is_some());
                let mut deed = Deed::on_file(&call.id, &edit.path, touch, &edit.diff);
                deed.tool.aliases.push(call.name.clone());
                deeds.push(deed);
            }
            return deeds;
        }
        // What is typed at a job may be a command for a shell.
        Action::Run(command) if command.typed_into.is_some() => {
            BASH.clone_into(&mut deed.tool.tool_name);
            deed.tool.tool_input = json!({"command": command.line});
        }
        _ => {}
    }
    vec![deed]
}

fn in_their_terms(call: &Call, workspace: &Workspace) -> ToolUse {
    let mut tool = ToolUse {
        tool_name: call.name.clone(),
        tool_input: call.object(),
        tool_use_id: call.id.clone(),
        aliases: vec![call.name.clone()],
    };
    let Some((_, theirs, renamings)) = TOOLS.iter().find(|(ours, ..)| *ours == call.name) else {
        return tool;
    };
    let mut input = Map::new();
    if call.name == ListDir::NAME {
        input.insert("pattern".to_owned(), json!("*"));
    }
    for (name, value) in tool.tool_input.as_object().into_iter().flatten() {
        let value = match (name.as_str(), value) {
            ("path", Value::String(path)) => {
                json!(resolve_word(&workspace.root, path).to_string_lossy())
            }
            ("timeout", Value::Number(seconds)) => {
                json!((seconds.as_f64().unwrap_or_default() * 1000.0) as u64)
            }
            _ => value.clone(),
        };
        let renaming = renamings.iter().find(|(ours, _)| ours == name);
        input.insert(renaming.map_or(name.as_str(), |(_, theirs)| theirs).to_owned(), value);
    }
    if call.name == Delegate::NAME {
        tool.aliases.push("Task".to_owned());
    }
    if *theirs == EDIT {
        input.entry("replace_all").or_insert(json!(false));
        tool.aliases.push("MultiEdit".to_owned());
    }
    ToolUse { tool_name: (*theirs).to_owned(), tool_input: input.into(), ..tool }
}

impl Deed {
    /// A change to one file, as if `Write` or `Edit` had made it.
    pub fn on_file(call: &str, path: &Path, touch: Touch, diff: &FileDiff) -> Self {
        let lines = |mark: char| -> String {
            diff.hunks.split_inclusive('\n').filter_map(|line| line.strip_prefix(mark)).collect()
        };
        let mut input = json!({"file_path": path.to_string_lossy()});
        let mut aliases = Vec::new();
        let name = if touch == Touch::Create {
            input["content"] = lines('+').into();
            WRITE
        } else {
            input["old_string"] = lines('-').into();
            input["new_string"] = lines('+').into();
            input["replace_all"] = false.into();
            aliases.push("MultiEdit".to_owned());
            EDIT
        };
        let tool = ToolUse {
            tool_name: name.to_owned(),
            tool_input: input,
            tool_use_id: call.to_owned(),
            aliases,
        };
        Self { tool, access: edit_access(touch, path), deletes: touch == Touch::Delete }
    }

    /// What came of it, in the shape that hooks expect of its tool.
    pub fn response(&self, result: &ToolResult) -> Value {
        let input = &self.tool.tool_input;
        let path = &input["file_path"];
        match self.tool.tool_name.as_str() {
            BASH => json!({"stdout": result.output, "stderr": "", "interrupted": false}),
            READ => json!({"type": "text", "file": {"filePath": path, "content": result.output}}),
            WRITE => json!({"filePath": path, "content": input["content"], "success": true}),
            EDIT => json!({
                "filePath": path,
                "oldString": input["old_string"],
                "newString": input["new_string"],
                "success": true,
            }),
            name if name.starts_with(MCP_PREFIX) => {
                json!([{"type": "text", "text": result.output}])
            }
            _ => json!({"output": result.output}),
        }
    }
}

/// The access of the file tool that would do this to a path.
pub fn edit_access(touch: Touch, path: &Path) -> Access {
    let (tool, kind) = match touch {
        Touch::Create => (CreateFile::NAME, ToolKind::Create),
        Touch::Delete => (DeleteFile::NAME, ToolKind::Delete),
        _ => (EditFile::NAME, ToolKind::Edit),
    };
    let paths = vec![(touch, path.to_owned())];
    Access { tool: tool.to_owned(), kind, paths, ..Access::default() }
}

/// The call with the arguments that a hook gave. `None` where hooks do not see the call's own.
pub fn rewritten(call: &Call, input: Value) -> Option<Call> {
    let Value::Object(mut fields) = input else { return None };
    if matches!(call.summary.kind, ToolKind::Patch | ToolKind::Delete | ToolKind::Job) {
        return None;
    }
    if call.name == RunTerminalCmd::NAME {
        if let Some(milliseconds) = fields.shift_remove("timeout") {
            fields.insert("timeout_ms".to_owned(), milliseconds);
        }
        let before = call.object();
        for name in KEPT {
            if let Some(value) = before.get(name) {
                fields.entry(name).or_insert(value.clone());
            }
        }
    }
    let arguments = Value::from(fields).to_string();
    Some(unwrap_call(&Call::new(call.id.clone(), call.name.clone(), arguments)))
}
