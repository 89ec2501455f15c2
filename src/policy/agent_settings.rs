//! The files in which agents keep their permissions, hooks and servers. A subagent's definition is
//! one, since it can have those too.
//!
//! Instructions, commands and skills are not among them. To change those is ordinary work.

use std::path::Path;

use super::permissions::Policy;
use crate::text;

/// Files and folders, as they lie in a project or in the user's home.
pub const AGENT_SETTINGS: [&str; 33] = [
    ".claude.json",
    ".claude/agents",
    ".claude/hooks",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/agents",
    ".codex/config.toml",
    ".codex/hooks",
    ".codex/hooks.json",
    ".codex/rules",
    ".crush.json",
    ".cursor/cli.json",
    ".cursor/hooks",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".elpis/agents",
    ".elpis/hooks.json",
    ".elpis/mcp.json",
    ".gemini/hooks",
    ".gemini/policies",
    ".gemini/settings.json",
    ".github/hooks",
    ".mcp.json",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/tool",
    ".opencode/tools",
    ".qwen/settings.json",
    ".vscode/mcp.json",
    ".vscode/settings.json",
    "mcp.json",
    "opencode.json",
    "opencode.jsonc",
];

/// Whether it has such a name, at whatever depth.
pub fn is_named_like_settings(path: &Path) -> bool {
    let path = text::slashed(path).to_ascii_lowercase();
    let mut tails = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
    tails.any(|tail| AGENT_SETTINGS.iter().any(|name| is_within(tail, name)))
}

impl Policy {
    /// Whether a change to this path changes what an agent would load here. That goes for a folder
    /// or a link on the way to its settings too.
    pub fn bears_on_settings(&self, path: &Path) -> bool {
        for base in [&self.project, &self.workspace] {
            let Ok(inside) = path.strip_prefix(base) else { continue };
            let inside = text::slashed(inside).to_ascii_lowercase();
            let is_on_the_way = |name: &&str| is_within(&inside, name) || is_within(name, &inside);
            if AGENT_SETTINGS.iter().any(is_on_the_way) {
                return true;
            }
        }
        self.linked_settings.iter().any(|real| path.starts_with(real) || real.starts_with(path))
    }
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
