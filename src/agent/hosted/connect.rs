//! Getting an external agent that has a thread open for this conversation.

use std::time::Duration;

use crate::agent::conversation::Agent;
use crate::config::Settings;
use crate::context::{checkpoint, system};
use crate::external::{ExternalAgent, Place};
use crate::protocol::{Effect, EntryId, EntryKind, Result, Word};
use crate::text::t;
use crate::wire::rpc;
use crate::workspace::instructions::Reading;

const START_LIMIT: Duration = Duration::from_secs(90);

/// An external agent that is ready for a prompt.
pub struct Connected {
    pub external: ExternalAgent,
    /// What it has to be told first. Empty where its thread knows the conversation.
    pub briefing: String,
    /// The first entry that neither its thread nor the briefing has.
    pub first_unsent: EntryId,
}

/// An external agent's own record of the conversation.
struct OpenThread {
    id: String,
    briefing: String,
    first_unsent: EntryId,
}

pub async fn connect(agent: &Agent) -> Result<Connected> {
    let runtime = agent.runtime();
    let logged = logged_thread(agent).await?;
    if let Some(external) = agent.external.take()
        && let Some(thread) = &logged
        && external.runtime == runtime
        && !external.inbox.is_closed()
        && external.thread.as_ref() == Some(&thread.id)
    {
        let first_unsent = thread.first_unsent;
        return Ok(Connected { external, briefing: String::new(), first_unsent });
    }

    let mut external = ExternalAgent::spawn(runtime, &agent.services.settings).await?;
    let opened = tokio::time::timeout(START_LIMIT, open_thread(agent, &mut external, logged)).await;
    let too_late = |_| Err(rpc::Error::new(rpc::Error::FAILED, t!("provider.silent")));
    match opened.unwrap_or_else(too_late) {
        Ok(OpenThread { id, briefing, first_unsent }) => {
            external.thread = Some(id);
            Ok(Connected { external, briefing, first_unsent })
        }
        Err(error) => Err(external.explain(error).await),
    }
}

/// The thread in the log, unless a rewind or a fork has left it knowing of other turns.
async fn logged_thread(agent: &Agent) -> Result<Option<OpenThread>> {
    let journal = &agent.journal;
    let Some((thread, entry)) = journal.working_set().thread.clone() else { return Ok(None) };
    let on_any_branch =
        journal.write(|log| log.store.of_kinds(&log.session(), &[EntryKind::Runtime])).await?;
    let is_latest = on_any_branch.last().is_some_and(|latest| latest.id == entry);
    if !is_latest || thread.session != journal.session().id {
        return Ok(None);
    }
    Ok(Some(OpenThread { id: thread.id, briefing: String::new(), first_unsent: entry }))
}

/// Opens the logged thread again or, failing that, a new one.
async fn open_thread(
    agent: &Agent,
    external: &mut ExternalAgent,
    logged: Option<OpenThread>,
) -> Result<OpenThread, rpc::Error> {
    let settings = &agent.services.settings;
    let place = Place { settings, server: server_command(settings) };
    external.adapter.initialize(&external.link).await?;
    if let Some(logged) = logged {
        if let Ok(id) = external.adapter.open(&external.link, &place, Some(&logged.id)).await {
            return Ok(OpenThread { id, ..logged });
        }
        let message = t!("runtime.thread_gone", name = external.runtime.word());
        agent.services.ui.notify("thread_gone", message);
    }
    let id = external.adapter.open(&external.link, &place, None).await?;

    let (handover, first_unsent) = checkpoint::handover(&agent.journal.working_set());
    let files = Reading::of_workspace(settings, &agent.policy()).standing();
    let workspace = &agent.services.workspace;
    let shown = files.iter().map(|file| (workspace.show(&file.path), file.text.as_str()));
    let mut briefing = String::new();
    let role = agent.role.as_ref().map(|role| system::for_child(&role.definition.prompt));
    for part in [system::instructions(shown).trim(), role.unwrap_or_default().trim(), &handover] {
        if !part.is_empty() {
            briefing += &format!("{part}\n\n");
        }
    }
    Ok(OpenThread { id, briefing: agent.journal.as_logged(&briefing), first_unsent })
}

/// Starts `elpis mcp serve`, under the rules that restrict this session.
fn server_command(settings: &Settings) -> Vec<String> {
    let program = std::env::current_exe().unwrap_or_else(|_| "elpis".into());
    let mut words = vec![program.display().to_string()];
    words.extend(["mcp", "serve", "-C"].map(str::to_owned));
    words.push(settings.workspace.display().to_string());
    for rule in settings.rules.iter().filter(|rule| rule.effect != Effect::Allow) {
        words.push(format!("--{}={}", rule.effect.word(), rule.text));
    }
    for file in &settings.files {
        words.push(format!("--env-file={}", file.display()));
    }
    words
}
