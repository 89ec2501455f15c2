//! `call_tool`, which stands for the call that it names. `unwrap_call` puts that in its place.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::protocol::ToolKind;
use crate::tools::context::Context;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};

/// A call that calls a tool that is not in the list sent to the model.
#[derive(Deserialize, JsonSchema)]
pub struct CallTool {
    pub name: String,
    #[schemars(with = "Option<Map<String, Value>>")]
    pub arguments: Option<Value>,
}

impl Tool for CallTool {
    const NAME: &str = "call_tool";
    const DESCRIPTION: &str = "Call such a tool.";
    const KIND: ToolKind = ToolKind::Other;
    const PRIORITY: Priority = Priority::Gateway;

    /// Only a call that wraps another `call_tool` gets here.
    fn prepare(self, _: &mut Context) -> OrError<PreparedCall> {
        Err("call_tool takes the `name` of another tool, and its `arguments`.".to_owned())
    }
}
