//! How the built-in tools are described to the model. Every word here is sent with every request.

use serde_json::{Map, Value, json};

use crate::protocol::{Mode, ToolSpec};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Read,
    Write,
    Run,
    /// It writes something that will be run.
    Define,
    Other,
}

struct Builtin {
    name: &'static str,
    kind: Kind,
    description: &'static str,
    /// Name (with `?` if optional), JSON type or whole schema, and description.
    arguments: &'static [(&'static str, &'static str, &'static str)],
}

const BUILTINS: &[Builtin] = &[
    Builtin {
        name: "read_file",
        kind: Kind::Read,
        description: "Read a file, a range of its lines, or an image.",
        arguments: &[
            ("path", "string", ""),
            ("offset?", "integer", "First line, from 1"),
            ("limit?", "integer", "Number of lines"),
        ],
    },
    Builtin {
        name: "list_dir",
        kind: Kind::Read,
        description: "List a folder, with kinds and sizes.",
        arguments: &[("path?", "string", "")],
    },
    Builtin {
        name: "file_search",
        kind: Kind::Read,
        description: "Find files by a glob (src/**/*.rs) or a fuzzy name.",
        arguments: &[("query", "string", "")],
    },
    Builtin {
        name: "grep_search",
        kind: Kind::Read,
        description: "Search file contents. Gives path:line:text. Skips ignored files.",
        arguments: &[
            ("query", "string", "A regex; (?i) ignores case"),
            ("path?", "string", "File or folder"),
            ("glob?", "string", "Such as *.py"),
        ],
    },
    Builtin {
        name: "codebase_search",
        kind: Kind::Read,
        description: "Find the code that does something, or where a name is defined. Start here when you do not know the file.",
        arguments: &[
            ("query", "string", "Words or a name"),
            ("path?", "string", "Only under this folder"),
        ],
    },
    Builtin {
        name: "remember",
        kind: Kind::Other,
        description: "Keep a lasting preference or decision that the user stated, for later sessions. The user approves it.",
        arguments: &[
            ("text", "string", "One sentence"),
            (
                "label?",
                "string",
                "user_preference, project_convention, ui_preference, coding_style, architecture_decision, fact, summary or note",
            ),
            ("scope?", "string", "project or user"),
        ],
    },
    Builtin {
        name: "recall",
        kind: Kind::Read,
        description: "Get archived output back by its id, or search it and earlier turns.",
        arguments: &[
            ("id?", "integer", ""),
            ("query?", "string", "Words to find"),
            ("offset?", "integer", "First line"),
            ("limit?", "integer", ""),
        ],
    },
    Builtin {
        name: "update_plan",
        kind: Kind::Other,
        description: "Keep a plan for a task of several steps. It is shown to the user and survives checkpoints.",
        arguments: &[
            ("goal?", "string", ""),
            ("constraints?", r#"{"type":"array","items":{"type":"string"}}"#, ""),
            (
                "steps",
                r#"{"type":"array","items":{"type":"object","properties":{"text":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","completed","blocked"]}},"required":["text","status"]}}"#,
                "",
            ),
        ],
    },
    Builtin {
        name: "edit_file",
        kind: Kind::Write,
        description: "Replace text in a file. `old` must match one place: quote enough lines, as they are.",
        arguments: &[
            ("path", "string", ""),
            ("old", "string", ""),
            ("new", "string", ""),
            ("all?", "boolean", "Replace every match"),
        ],
    },
    Builtin {
        name: "create_file",
        kind: Kind::Write,
        description: "Create a file, or replace one that you have read. Prefer edit_file for changes.",
        arguments: &[("path", "string", ""), ("content", "string", "")],
    },
    Builtin {
        name: "delete_file",
        kind: Kind::Write,
        description: "Delete a file.",
        arguments: &[("path", "string", "")],
    },
    Builtin {
        name: "apply_patch",
        kind: Kind::Write,
        description: "Apply a unified diff to many files, all or nothing. /dev/null creates or deletes; two names rename.",
        arguments: &[("patch", "string", "")],
    },
    Builtin {
        name: "run_terminal_cmd",
        kind: Kind::Run,
        description: "Run a command in a new bash, with no terminal. It is sandboxed: it can write only to the workspace and temporary folders, and has no network. Use the file tools to read and edit.",
        arguments: &[
            ("command", "string", ""),
            ("cwd?", "string", ""),
            ("env?", "object", "Extra variables"),
            ("stdin?", "string", ""),
            ("timeout?", "integer", "Seconds"),
            ("background?", "boolean", "Leave it running as a job, such as a server"),
            ("escalate?", "string", "Why it must run outside the sandbox; the user decides"),
        ],
    },
    Builtin {
        name: "job",
        kind: Kind::Run,
        description: "Read a background job's new output, or stop it.",
        arguments: &[("id", "integer", ""), ("action", "string", "read or stop")],
    },
    Builtin {
        name: "define_tool",
        kind: Kind::Define,
        description: "Save a script as a tool for this project, where one is needed again and again.",
        arguments: &[
            ("name", "string", ""),
            ("description", "string", ""),
            ("schema", "object", "JSON schema of its arguments"),
            ("script", "string", "With a #! line. Gets the arguments as JSON on stdin"),
        ],
    },
    Builtin {
        name: "find_tools",
        kind: Kind::Other,
        description: "Get the schemas of tools that are not in this list: of MCP servers, and defined ones.",
        arguments: &[("query", "string", "A name, or words")],
    },
    Builtin {
        name: "call_tool",
        kind: Kind::Other,
        description: "Call such a tool.",
        arguments: &[("name", "string", ""), ("arguments?", "object", "")],
    },
];

impl Builtin {
    fn parameters(&self) -> Value {
        let property = |(name, kind, description): &(&str, &str, &str)| {
            let mut schema = serde_json::from_str(kind).unwrap_or_else(|_| json!({"type": kind}));
            if !description.is_empty() {
                schema["description"] = json!(description);
            }
            (name.trim_end_matches('?').to_owned(), schema)
        };
        let properties: Map<String, Value> = self.arguments.iter().map(property).collect();
        let required: Vec<&str> = self
            .arguments
            .iter()
            .map(|(name, ..)| *name)
            .filter(|name| !name.ends_with('?'))
            .collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}

fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|tool| tool.name == name)
}

pub fn kind(name: &str) -> Kind {
    find(name).map_or(Kind::Other, |tool| tool.kind)
}

impl Kind {
    pub fn exists_in(self, mode: Mode) -> bool {
        match self {
            Self::Read | Self::Other => true,
            Self::Write => mode.writes(),
            Self::Run => mode.runs(),
            Self::Define => mode.writes() && mode.runs(),
        }
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|tool| tool.name)
}

/// Up to this window, a model gets only the essential tools: the others cost it too much room.
pub const SMALL_WINDOW: u64 = 12_000;
const ESSENTIAL: [&str; 7] = [
    "read_file",
    "list_dir",
    "grep_search",
    "recall",
    "edit_file",
    "create_file",
    "run_terminal_cmd",
];

const ON_DEMAND: [&str; 2] = ["find_tools", "call_tool"];

/// `extended` is whether there are tools from elsewhere.
pub fn offered(mode: Mode, window: u64, extended: bool) -> Vec<ToolSpec> {
    BUILTINS
        .iter()
        .filter(|tool| tool.kind.exists_in(mode))
        .filter(|tool| {
            window > SMALL_WINDOW
                || ESSENTIAL.contains(&tool.name)
                || (extended && ON_DEMAND.contains(&tool.name))
        })
        .map(|tool| ToolSpec {
            name: tool.name.to_owned(),
            description: tool.description.to_owned(),
            parameters: tool.parameters(),
        })
        .collect()
}

pub fn parameters(name: &str) -> Value {
    find(name).map(Builtin::parameters).unwrap_or_default()
}

/// Forgives what weaker models do: a number, flag or list in quotes, and null for "not given".
pub(super) fn coerce(given: &mut Value, schema: &Value) {
    let Some(fields) = given.as_object_mut() else { return };
    let kind = |name: &str| schema["properties"][name]["type"].as_str();
    fields.retain(|name, value| !value.is_null() || kind(name).is_none());
    for (name, value) in fields {
        if kind(name).is_some_and(|kind| kind != "string")
            && let Some(parsed) = value.as_str().and_then(|text| {
                serde_json::from_str(text).or_else(|_| text.to_lowercase().parse()).ok()
            })
        {
            *value = parsed;
        }
    }
}
