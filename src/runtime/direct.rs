//! `!command`: the user's own, so it is neither asked about nor sandboxed. It can be undone, and
//! the model sees how it went.

use serde_json::json;

use super::Host;
use crate::protocol::{Attachment, Call, Entry, Outcome, Prompt, Result};
use crate::tools::{Action, Reach};

impl Host {
    pub async fn run_direct(&self, command: &str) -> Result<Outcome> {
        let text = format!("!{command}");
        self.journal.close_what_was_open()?;
        self.journal.begin(&self.journal.store.secrets.hide(command))?;
        self.journal.append(Entry::User(Prompt { text, ..Prompt::default() }))?;
        let call = Call {
            id: String::new(),
            name: "run_terminal_cmd".to_owned(),
            arguments: json!({"command": command, "timeout": 86_400}).to_string(),
        };
        let mut plan = self.toolbox.prepare_direct(&call);
        if let Action::Run(run) = &mut plan.action {
            run.reach = Reach::Anywhere;
        }
        let output = self.toolbox.run(&call, plan).await?;
        // As an attachment, the output can be pruned.
        let attachments = vec![Attachment {
            name: "output".to_owned(),
            text: output.result.output.clone(),
            ..Attachment::default()
        }];
        let text = format!("The user ran `{}`, and expects no answer.", call.target());
        let note = crate::context::prompt_text(&Prompt { text, attachments, ..Prompt::default() });
        self.journal.append_with(Entry::ToolResult(output.result), &output.blobs)?;
        self.journal.append(Entry::Note { text: note })?;
        Ok(if self.desk.cancel().is_cancelled() { Outcome::Interrupted } else { Outcome::Finished })
    }
}
