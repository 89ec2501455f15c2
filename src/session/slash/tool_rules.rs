//! A command's `allowed-tools` and `disallowed-tools`, as rules for its turn.

use crate::config::{RuleLine, Settings, Trust, project_root};
use crate::policy::Rule;
use crate::protocol::{Detail, Effect, Notice, Question, Result};
use crate::session::state::Session;
use crate::text::t;
use crate::tools::claude_rules;
use crate::workspace::library::{Document, Kind, Owner};

/// The rules that a file asks for.
#[derive(Default)]
pub struct ToolRules {
    allowed: Vec<Rule>,
    denied: Vec<Rule>,
    /// Those that elpis cannot follow, each with the reason.
    pub ignored: Vec<String>,
}

pub fn read(document: &Document, settings: &Settings) -> ToolRules {
    let mut rules = ToolRules::default();
    if document.kind == Kind::ElpisCommand {
        return rules;
    }
    let project = project_root(&settings.workspace);
    let base = match &settings.imports.claude {
        Some(claude) if document.owner == Owner::User => claude,
        _ => &project,
    };
    for (field, effect, list) in [
        ("allowed-tools", Effect::Allow, &mut rules.allowed),
        ("disallowed-tools", Effect::Deny, &mut rules.denied),
    ] {
        for written in document.fields.words(field) {
            let mut text = written.replace("${CLAUDE_PROJECT_DIR}", &project.to_string_lossy());
            if let Some(folder) = document.skill_folder() {
                text = text.replace("${CLAUDE_SKILL_DIR}", &folder.to_string_lossy());
            }
            let source = document.path.display().to_string();
            match claude_rules::parse(RuleLine { effect, text, source, line: None }, base) {
                Ok(rule) => list.push(rule),
                Err(reason) => rules.ignored.push(format!("{field}: {written} ({reason})")),
            }
        }
    }
    rules
}

impl ToolRules {
    /// Those that deny, and those that allow if the user trusts them. `--trust` is no answer, since
    /// it never loosens approvals.
    pub async fn in_force(self, session: &Session, document: &Document) -> Result<Vec<Rule>> {
        if self.allowed.is_empty() {
            return Ok(self.denied);
        }
        let path = session.services.workspace.show(&document.path);
        let texts: Vec<&str> = self.allowed.iter().map(|rule| rule.written.text.as_str()).collect();
        let lines = texts.join("\n");
        // The body decides what the rules are used for, so a change to it asks again.
        let content = format!("{lines}\n\n{}", document.body);
        let home = &session.services.settings.home;
        let trust = Trust::new(home, "allowed tools", &document.path, &content);
        let question = Question::new(t!("trust.command_title", name = document.name))
            .detail(Detail::Text(t!("trust.command", path = path)))
            .detail(Detail::Command(lines));
        if session.ui.ask_trust(&trust, question).await? {
            return Ok([self.denied, self.allowed].concat());
        }
        session.ui.notify_once(Notice::new("untrusted", t!("trust.command_unused", path = path)));
        Ok(self.denied)
    }
}
