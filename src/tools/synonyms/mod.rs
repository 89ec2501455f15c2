//! The argument names and forms that models learnt in other agents, put into ours.
//!
//! No schema lists them. Where a call gives both theirs and ours, ours holds, and theirs stays in
//! the call to be named as ignored.

mod fields;
mod shell;

use fields::{Fields, number, replace};
use serde_json::{Value, json};

use super::builtin::*;
use super::tool::Tool;
use crate::protocol::Call;

/// One of our arguments, and what others call it.
type Synonyms = (&'static str, &'static [&'static str]);

const FILE: Synonyms = (
    "path",
    &["file_path", "filePath", "absolute_path", "target_file", "notebook_path", "filename", "file"],
);
const FOLDER: Synonyms = ("path", &["dir_path", "directory", "target_directory", "file_path"]);
const WORKING_FOLDER: Synonyms =
    ("cwd", &["workdir", "working_directory", "directory", "dir_path"]);

const READ: &[Synonyms] =
    &[FILE, ("offset", &["start_line", "startLine", "start_line_one_indexed", "line_start"])];
const LAST_LINE: [&str; 4] = ["end_line", "endLine", "end_line_one_indexed_inclusive", "line_end"];
const EDIT: &[Synonyms] = &[
    FILE,
    ("old", &["old_string", "old_str", "old_text", "oldString", "oldText"]),
    ("new", &["new_string", "new_str", "new_text", "newString", "newText"]),
    ("all", &["replace_all", "replaceAll", "allow_multiple"]),
];
const CREATE: &[Synonyms] = &[FILE, ("content", &["contents", "file_text", "text"])];
const PATCH: &[Synonyms] = &[("patch", &["input", "diff", "patchText"]), WORKING_FOLDER];
const FIND: &[Synonyms] = &[FOLDER, ("query", &["pattern", "glob", "glob_pattern"])];
const GREP: &[Synonyms] = &[
    FOLDER,
    ("query", &["pattern", "regex"]),
    ("glob", &["include", "include_pattern", "file_pattern"]),
    ("context", &["-C", "context_lines"]),
    ("before", &["-B"]),
    ("after", &["-A"]),
    ("ignore_case", &["-i", "case_insensitive", "ignoreCase"]),
    ("literal", &["fixed_strings", "-F"]),
    ("limit", &["head_limit", "max_results", "total_max_matches"]),
];
const RUN: &[Synonyms] = &[
    WORKING_FOLDER,
    ("command", &["cmd"]),
    ("background", &["run_in_background", "is_background"]),
];
const JOB: &[Synonyms] =
    &[("id", &["job_id", "bash_id", "shell_id", "task_id", "session_id"]), ("input", &["chars"])];
const DELEGATE: &[Synonyms] =
    &[("task", &["prompt", "message"]), ("agent", &["subagent_type", "agent_type"])];
const PLAN: &[Synonyms] = &[("steps", &["plan", "todos"])];
const STEP: &[Synonyms] = &[("text", &["step", "content", "description"])];

/// The call in our own terms. `None` if it is in them already.
pub fn translate(call: &Call) -> Option<Call> {
    let mut name = call.name.as_str();
    let (synonyms, reshape): (&[Synonyms], fn(&mut Fields)) = match name {
        ReadFile::NAME => (READ, line_range),
        ListDir::NAME | CodebaseSearch::NAME => (&[FOLDER], |_| {}),
        FileSearch::NAME => (FIND, |_| {}),
        GrepSearch::NAME => (GREP, search_flags),
        EditFile::NAME => (EDIT, list_of_edits),
        Delegate::NAME => (DELEGATE, |fields| _ = fields.shift_remove("description")),
        AskUser::NAME => (&[], list_of_questions),
        CreateFile::NAME => (CREATE, |_| {}),
        DeleteFile::NAME => (&[FILE], |_| {}),
        ApplyPatch::NAME => (PATCH, |_| {}),
        RunTerminalCmd::NAME => (RUN, shell::command),
        Job::NAME => (JOB, shell::timeout),
        UpdatePlan::NAME => (PLAN, plan_steps),
        Remember::NAME => (&[("text", &["fact", "content"])], |_| {}),
        _ => return None,
    };
    let given: Fields = serde_json::from_str(&call.arguments).ok()?;
    let mut fields = given.clone();
    rename(&mut fields, synonyms);
    reshape(&mut fields);
    if name == RunTerminalCmd::NAME && shell::turn_into_patch(&mut fields) {
        name = ApplyPatch::NAME;
    }
    if fields == given {
        return None;
    }
    Some(Call::new(call.id.clone(), name.to_owned(), Value::from(fields).to_string()))
}

fn rename(fields: &mut Fields, synonyms: &[Synonyms]) {
    for (ours, theirs) in synonyms {
        for name in *theirs {
            if let Some(value) = fields.get(*name).cloned() {
                replace(fields, name, ours, value);
            }
        }
    }
}

/// A last line becomes a number of lines.
fn line_range(fields: &mut Fields) {
    if !fields.contains_key("offset")
        && let Some(Value::Array(range)) = fields.get("view_range").cloned()
        && let [first, last] = &range[..]
    {
        replace(fields, "view_range", "offset", first.clone());
        // -1 stands for the end of the file.
        if last != -1 {
            fields.insert(LAST_LINE[0].to_owned(), last.clone());
        }
    }
    let first = number(fields, "offset").unwrap_or(1).max(1);
    for name in LAST_LINE {
        if let Some(last) = number(fields, name)
            && last >= first
        {
            replace(fields, name, "limit", json!(last - first + 1));
        }
    }
}

fn search_flags(fields: &mut Fields) {
    // Lines are always numbered.
    if fields.get("-n") == Some(&Value::Bool(true)) {
        fields.shift_remove("-n");
    }
    if let Some(&Value::Bool(is_sensitive)) = fields.get("case_sensitive") {
        replace(fields, "case_sensitive", "ignore_case", json!(!is_sensitive));
    }
    if fields.get("names_only") == Some(&Value::Bool(true)) {
        replace(fields, "names_only", "output_mode", json!("files_with_matches"));
    }
}

/// The first edit becomes the call's own, and the others follow it.
fn list_of_edits(fields: &mut Fields) {
    if fields.contains_key("old") {
        return;
    }
    let Some(Value::Array(listed)) = fields.get("edits") else { return };
    let mut edits = Vec::new();
    for edit in listed {
        let mut edit = edit.as_object().cloned().unwrap_or_default();
        rename(&mut edit, EDIT);
        let path = fields.get("path").cloned().unwrap_or_default();
        if *edit.entry("path").or_insert(path.clone()) != path {
            return;
        }
        edits.push(edit);
    }
    let Some((first, further)) = edits.split_first() else { return };
    fields.extend(first.clone());
    replace(fields, "edits", "further", json!(further));
}

/// The first question is asked. Any others stay in the call, to be named as ignored.
fn list_of_questions(fields: &mut Fields) {
    let Some(Value::Array(questions)) = fields.get("questions").cloned() else { return };
    let Some((first, others)) = questions.split_first() else { return };
    fields.insert("options".to_owned(), first["options"].clone());
    replace(fields, "questions", "question", first["question"].clone());
    if !others.is_empty() {
        fields.insert("the questions after the first".to_owned(), json!(others));
    }
}

fn plan_steps(fields: &mut Fields) {
    let Some(Value::Array(steps)) = fields.get_mut("steps") else { return };
    for step in steps {
        match step {
            Value::Object(step) => rename(step, STEP),
            Value::String(text) => *step = json!({"text": text}),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests;
