//! A turn: the client's prompt, the agent's updates while it works, and why it stopped.

use serde::{Deserialize, Serialize};

use super::content::ContentBlock;
use super::options::ConfigOptions;
use super::tool_call::ToolCall;
use crate::wire::rpc::{Method, or_default};

/// Starts a turn. The response comes when the turn is over.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    pub session_id: String,
    pub prompt: Vec<ContentBlock>,
}

impl Method for Prompt {
    const NAME: &'static str = "session/prompt";
    type Response = PromptResponse;
}

/// How a turn ended.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptResponse {
    #[serde(deserialize_with = "or_default")]
    pub stop_reason: StopReason,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Option::is_none")]
    pub usage: Option<TurnUsage>,
}

/// Why an agent stopped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// The answer was cut at the model's output limit.
    MaxTokens,
    /// The turn has made as many requests to the model as it may.
    MaxTurnRequests,
    Refusal,
    Cancelled,
    #[default]
    #[serde(other)]
    EndTurn,
}

/// The tokens of a turn. The input does not include what was read from or written to the cache.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnUsage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cached_read_tokens: Option<u64>,
    pub cached_write_tokens: Option<u64>,
}

/// Interrupts the turn.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cancel {
    pub session_id: String,
}

impl Method for Cancel {
    const NAME: &'static str = "session/cancel";
    type Response = ();
}

/// The agent tells the client of an update.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionNotification {
    #[serde(default)]
    pub session_id: String,
    pub update: SessionUpdate,
}

impl Method for SessionNotification {
    const NAME: &'static str = "session/update";
    type Response = ();
}

/// One thing that happened in a session.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum SessionUpdate {
    UserMessageChunk {
        content: ContentBlock,
    },
    AgentMessageChunk {
        content: ContentBlock,
    },
    AgentThoughtChunk {
        content: ContentBlock,
    },
    ToolCall(Box<ToolCall>),
    ToolCallUpdate(Box<ToolCall>),
    Plan {
        entries: Vec<PlanEntry>,
    },
    AvailableCommandsUpdate {
        available_commands: Vec<AvailableCommand>,
    },
    CurrentModeUpdate {
        current_mode_id: String,
    },
    ConfigOptionUpdate(ConfigOptions),
    UsageUpdate(Usage),
    #[serde(other)]
    Unknown,
}

/// How full the model's window is, and what the session has cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    #[serde(skip_deserializing)]
    pub used: u64,
    /// The window, in tokens.
    pub size: u64,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub cost: Option<Cost>,
}

/// An amount of money.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cost {
    pub amount: f64,
    /// As in ISO 4217.
    pub currency: &'static str,
}

/// One step of a plan.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanEntry {
    pub content: String,
    pub priority: Priority,
    pub status: PlanStatus,
}

/// How much a step matters.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Priority {
    High,
    Low,
    #[default]
    #[serde(other)]
    Medium,
}

/// How far a step has got.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    InProgress,
    Completed,
    #[default]
    #[serde(other)]
    Pending,
}

/// A slash command.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AvailableCommand {
    pub name: String,
    pub description: String,
    /// `None` for a command that takes no argument.
    pub input: Option<CommandInput>,
}

/// What an editor shows where a command's argument goes.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandInput {
    pub hint: String,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::tool_call::{ToolContent, ToolKind};
    use super::*;

    #[test]
    fn an_unknown_update_is_no_error() {
        let given = json!({"sessionUpdate": "from_the_future", "what": 1});
        assert_eq!(SessionUpdate::deserialize(given).unwrap(), SessionUpdate::Unknown);
    }

    #[test]
    fn a_call_is_read_in_spite_of_what_is_unknown_in_it() {
        let given = json!({
            "sessionUpdate": "tool_call",
            "toolCallId": "c",
            "kind": "teleport",
            "title": null,
            "content": [{"type": "terminal", "terminalId": "t"}],
            "_meta": {},
        });
        let call = ToolCall {
            tool_call_id: "c".to_owned(),
            kind: Some(ToolKind::Other),
            content: Some(vec![ToolContent::Unknown]),
            ..ToolCall::default()
        };
        assert_eq!(
            SessionUpdate::deserialize(given).unwrap(),
            SessionUpdate::ToolCall(call.into())
        );
    }

    #[test]
    fn malformed_usage_does_not_cost_the_stop_reason() {
        let given = json!({"stopReason": "refusal", "usage": {"inputTokens": -1}});
        assert_eq!(PromptResponse::deserialize(given).unwrap().stop_reason, StopReason::Refusal);
    }
}
