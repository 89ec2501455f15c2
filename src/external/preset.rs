//! The agents that elpis knows by name.

use crate::protocol::Runtime;
use crate::sys::programs;

/// How to start a known agent, and what to tell a user who cannot.
pub struct Preset {
    pub program: &'static str,
    pub arguments: &'static [&'static str],
    /// Set for this process only.
    pub env: &'static [(&'static str, &'static str)],
    /// The npm package that installs it.
    pub package: &'static str,
    /// The command that logs in.
    pub login: &'static str,
}

/// By itself opencode asks about nothing.
const OPENCODE_ASKS: &str = r#"{"edit": {"*": "ask"}, "bash": {"*": "ask"}, "webfetch": "ask"}"#;

impl Preset {
    pub fn of(runtime: Runtime) -> Option<Self> {
        match runtime {
            Runtime::Codex => Some(Self {
                program: "codex",
                arguments: &["app-server"],
                env: &[],
                package: "@openai/codex",
                login: "codex login",
            }),
            Runtime::Gemini => Some(Self {
                program: "gemini",
                arguments: &["--acp"],
                env: &[],
                package: "@google/gemini-cli",
                login: "gemini",
            }),
            Runtime::Claude => Some(Self {
                program: "claude-agent-acp",
                arguments: &[],
                env: &[],
                package: "@agentclientprotocol/claude-agent-acp",
                login: "claude /login",
            }),
            Runtime::Opencode => Some(Self {
                program: "opencode",
                arguments: &["acp"],
                env: &[("OPENCODE_PERMISSION", OPENCODE_ASKS)],
                package: "opencode-ai",
                login: "opencode auth login",
            }),
            Runtime::Native | Runtime::Custom => None,
        }
    }

    pub fn is_installed(&self) -> bool {
        programs::find(self.program).is_some()
    }
}
