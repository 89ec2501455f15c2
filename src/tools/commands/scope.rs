//! What the model is told of the sandbox around its commands.

use crate::protocol::{SandboxKind, ToolSpec};
use crate::services::Confiner;

/// As the description of the tool has it.
const USUAL: &str = "It is sandboxed: it can write only to the workspace and temporary folders, \
    and new hosts ask the user.";

/// How far a command can go, in one sentence.
pub fn sentence(sandbox: SandboxKind, has_network: bool) -> String {
    let writes = match sandbox {
        SandboxKind::Workspace if Confiner::is_available() => {
            "only to the workspace and temporary folders"
        }
        SandboxKind::ReadOnly if Confiner::is_available() => "only to temporary folders",
        _ => return "There is no sandbox: it has the user's rights and network.".to_owned(),
    };
    let network = if has_network { "the network is open" } else { "new hosts ask the user" };
    format!("It is sandboxed: it can write {writes}, and {network}.")
}

/// Puts this sentence in the place of the usual one.
pub fn describe(tools: &mut [ToolSpec], sentence: &str) {
    for tool in tools {
        tool.description = tool.description.replace(USUAL, sentence);
    }
}
