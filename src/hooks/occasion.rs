//! When hooks run, and what they read on standard input. The names are Claude Code's.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::workspace::agents::{EXPLORE, GENERAL};

/// A kind of occasion, as a hooks file names it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum HookEvent {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStart,
    SubagentStop,
    PreCompact,
    PostCompact,
    Interrupt,
    SessionEnd,
    Notification,
}

impl HookEvent {
    pub fn name(self) -> String {
        format!("{self:?}")
    }

    pub(super) fn usual_timeout(self) -> Duration {
        match self {
            // The user has asked elpis to stop, and is waiting.
            Self::Interrupt | Self::SessionEnd => Duration::from_millis(1500),
            Self::UserPromptSubmit => Duration::from_secs(30),
            _ => Duration::from_secs(600),
        }
    }

    pub fn is_about_calls(self) -> bool {
        matches!(
            self,
            Self::PreToolUse
                | Self::PermissionRequest
                | Self::PostToolUse
                | Self::PostToolUseFailure
        )
    }
}

/// All that a hook reads.
#[derive(Serialize)]
pub struct Payload<'a> {
    pub session_id: String,
    /// Always null, since the log is a database.
    pub transcript_path: (),
    pub cwd: &'a Path,
    pub permission_mode: &'static str,
    pub model: String,
    /// Present in a subagent, as is `agent_type`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent_type: Option<&'a str>,
    #[serde(flatten)]
    pub occasion: &'a Occasion,
}

/// What has happened, or is about to.
#[derive(Serialize)]
#[serde(tag = "hook_event_name")]
pub enum Occasion {
    SessionStart {
        source: StartSource,
    },
    UserPromptSubmit {
        prompt: String,
    },
    PreToolUse(ToolUse),
    PermissionRequest(ToolUse),
    PostToolUse {
        #[serde(flatten)]
        tool: ToolUse,
        tool_response: Value,
    },
    PostToolUseFailure {
        #[serde(flatten)]
        tool: ToolUse,
        error: String,
        is_interrupt: bool,
    },
    Stop {
        stop_hook_active: bool,
        last_assistant_message: String,
    },
    SubagentStart {
        #[serde(skip)]
        agent: String,
    },
    SubagentStop {
        #[serde(skip)]
        agent: String,
        stop_hook_active: bool,
        last_assistant_message: String,
        agent_transcript_path: (),
    },
    PreCompact {
        trigger: Trigger,
        custom_instructions: Option<String>,
    },
    PostCompact {
        trigger: Trigger,
        compact_summary: String,
    },
    Interrupt,
    SessionEnd {
        reason: EndReason,
    },
    Notification {
        notification_type: &'static str,
        title: &'static str,
        message: String,
    },
}

/// A call in Claude Code's terms.
#[derive(Clone, Serialize)]
pub struct ToolUse {
    pub tool_name: String,
    pub tool_input: Value,
    pub tool_use_id: String,
    /// The other names that a matcher may know it by.
    #[serde(skip)]
    pub aliases: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum StartSource {
    Startup,
    Resume,
    Clear,
    Compact,
    Fork,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Clear,
    Resume,
    /// The user left.
    PromptInputExit,
    Other,
}

/// Who wants a checkpoint.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Manual,
    Auto,
}

impl ToolUse {
    pub(super) fn names(&self) -> Vec<String> {
        let mut names = self.aliases.clone();
        names.push(self.tool_name.clone());
        names
    }
}

impl Occasion {
    pub fn event(&self) -> HookEvent {
        match self {
            Self::SessionStart { .. } => HookEvent::SessionStart,
            Self::UserPromptSubmit { .. } => HookEvent::UserPromptSubmit,
            Self::PreToolUse(_) => HookEvent::PreToolUse,
            Self::PermissionRequest(_) => HookEvent::PermissionRequest,
            Self::PostToolUse { .. } => HookEvent::PostToolUse,
            Self::PostToolUseFailure { .. } => HookEvent::PostToolUseFailure,
            Self::Stop { .. } => HookEvent::Stop,
            Self::SubagentStart { .. } => HookEvent::SubagentStart,
            Self::SubagentStop { .. } => HookEvent::SubagentStop,
            Self::PreCompact { .. } => HookEvent::PreCompact,
            Self::PostCompact { .. } => HookEvent::PostCompact,
            Self::Interrupt => HookEvent::Interrupt,
            Self::SessionEnd { .. } => HookEvent::SessionEnd,
            Self::Notification { .. } => HookEvent::Notification,
        }
    }

    /// The names that a matcher is tried on. With none, every matcher fits.
    pub(super) fn subjects(&self) -> Vec<String> {
        match self {
            Self::PreToolUse(tool)
            | Self::PermissionRequest(tool)
            | Self::PostToolUse { tool, .. }
            | Self::PostToolUseFailure { tool, .. } => tool.names(),
            Self::SessionStart { source } => vec![word(source)],
            Self::PreCompact { trigger, .. } | Self::PostCompact { trigger, .. } => {
                vec![word(trigger)]
            }
            Self::SubagentStart { agent } | Self::SubagentStop { agent, .. } => {
                let theirs = match agent.as_str() {
                    EXPLORE => "Explore",
                    GENERAL => "general-purpose",
                    other => other,
                };
                vec![agent.clone(), theirs.to_owned()]
            }
            Self::SessionEnd { reason } => vec![word(reason)],
            Self::Notification { notification_type, .. } => vec![(*notification_type).to_owned()],
            Self::UserPromptSubmit { .. } | Self::Stop { .. } | Self::Interrupt => Vec::new(),
        }
    }
}

fn word(variant: impl Serialize) -> String {
    crate::text::of_json(&serde_json::json!(variant))
}
