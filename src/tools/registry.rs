//! The list of built-in tools.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use serde_json::Value;

use super::arguments;
use super::builtin::*;
use super::context::Context;
use super::prepared::{OrError, PreparedCall};
use super::tool::{Priority, Tool};
use crate::protocol::{Call, Mode, ToolKind, ToolSpec};
use crate::workspace::resolve_word;

/// In the order in which the model is told of them.
static BUILTINS: [Builtin; 20] = [
    Builtin::of::<ReadFile>(),
    Builtin::of::<ListDir>(),
    Builtin::of::<FileSearch>(),
    Builtin::of::<GrepSearch>(),
    Builtin::of::<CodebaseSearch>(),
    Builtin::of::<Remember>(),
    Builtin::of::<Recall>(),
    Builtin::of::<UpdatePlan>(),
    Builtin::of::<EditFile>(),
    Builtin::of::<CreateFile>(),
    Builtin::of::<DeleteFile>(),
    Builtin::of::<ApplyPatch>(),
    Builtin::of::<RunTerminalCmd>(),
    Builtin::of::<Job>(),
    Builtin::of::<WebFetch>(),
    Builtin::of::<AskUser>(),
    Builtin::of::<Delegate>(),
    Builtin::of::<DefineTool>(),
    Builtin::of::<FindTools>(),
    Builtin::of::<CallTool>(),
];

/// Up to this window, a model gets only the essential tools: the others cost it too much room.
const SMALL_WINDOW: u64 = 12_000;

/// A `Tool` without its type, so that all fit in one list.
pub struct Builtin {
    name: &'static str,
    description: &'static str,
    pub kind: ToolKind,
    priority: Priority,
    derive_schema: fn() -> Value,
    schema: OnceLock<Value>,
    prepare: fn(&mut Context, &Call, &Value) -> OrError<PreparedCall>,
}

impl Builtin {
    const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            kind: T::KIND,
            priority: T::PRIORITY,
            derive_schema: arguments::schema::<T>,
            schema: OnceLock::new(),
            prepare: arguments::prepare::<T>,
        }
    }

    pub fn prepare(&self, context: &mut Context, call: &Call) -> OrError<PreparedCall> {
        (self.prepare)(context, call, self.schema())
    }

    fn schema(&self) -> &Value {
        self.schema.get_or_init(self.derive_schema)
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.to_owned(),
            parameters: self.schema().clone(),
        }
    }
}

pub fn find(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|tool| tool.name == name)
}

pub fn builtin_names() -> &'static [&'static str] {
    static NAMES: LazyLock<Vec<&str>> =
        LazyLock::new(|| BUILTINS.iter().map(|tool| tool.name).collect());
    &NAMES
}

/// The first built-in tool of this kind. Every kind has one.
pub fn name_of(kind: ToolKind) -> &'static str {
    BUILTINS.iter().find(|tool| tool.kind == kind).map_or("", |tool| tool.name)
}

/// The built-in tools that a model is told of. `has_others` is whether there are scripts or
/// servers.
pub fn offered(mode: Mode, window: u64, has_others: bool, attended: bool) -> Vec<ToolSpec> {
    let mut specs = Vec::new();
    for tool in &BUILTINS {
        let is_worth_its_room = match tool.priority {
            Priority::Essential => true,
            Priority::Gateway => has_others || window > SMALL_WINDOW,
            Priority::Ordinary => window > SMALL_WINDOW,
            Priority::Attended => attended && window > SMALL_WINDOW,
            Priority::OnDemand => false,
        };
        if is_worth_its_room && tool.kind.exists_in(mode) {
            specs.push(tool.spec());
        }
    }
    specs
}

/// The built-in tools that the model has to find first.
pub fn on_demand(mode: Mode) -> Vec<ToolSpec> {
    let is_wanted =
        |tool: &&Builtin| tool.priority == Priority::OnDemand && tool.kind.exists_in(mode);
    BUILTINS.iter().filter(is_wanted).map(Builtin::spec).collect()
}

pub fn names_and_kinds() -> Vec<(&'static str, ToolKind)> {
    BUILTINS.iter().map(|tool| (tool.name, tool.kind)).collect()
}

/// Where the start of a rule's absolute pattern leads.
pub fn really_at(start: &str) -> PathBuf {
    resolve_word(Path::new(""), start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schemas_stay_small() {
        let all = serde_json::to_string(&offered(Mode::Auto, 200_000, true, true)).unwrap();
        assert!(all.len() < 6700, "{} bytes are sent with every request", all.len());
    }

    #[test]
    fn a_schema_has_the_fields_of_its_type() {
        let expected = serde_json::json!({
            "type": "object",
            "properties": {
                "path": {"type": "string"},
                "offset": {"type": "integer", "description": "First line, from 1"},
                "limit": {"type": "integer", "description": "Number of lines"},
            },
            "required": ["path"],
        });
        assert_eq!(arguments::schema::<ReadFile>().to_string(), expected.to_string());
    }
}
