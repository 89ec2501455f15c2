//! Commands that stand for a prompt: Markdown files, skills, and the prompts of MCP servers.

use super::catalog::Catalog;
use super::{parse, server_prompts, table, tool_rules};
use crate::config::project_root;
use crate::protocol::{Event, Failure, Input, Notice, Outcome, Result};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::workspace::library::template::{self, Given, Piece};
use crate::workspace::library::{Document, Kind};

/// Takes the turn that the command stands for.
pub async fn run(session: &Session, typed: &Input, name: &str, argument: &str) -> Result<Outcome> {
    let catalog = table::read_catalog(session).await;
    if let Some(document) = catalog.find(name) {
        mention_displaced(session, &catalog, name);
        return run_document(session, typed, document, argument).await;
    }
    if let Some(found) = server_prompts::find(&session.services.hub, name).await {
        let Some(prompt) = found.get(&session.ui, argument).await? else {
            return Ok(Outcome::Interrupted);
        };
        return Ok(session.take_turn(typed.clone(), vec![Piece::Text(prompt)], None).await);
    }
    // It is the name of a file, as in "/setup.py fails".
    if !name.chars().all(parse::is_in_name) {
        session.learner.record(&typed.text);
        return Ok(session.take_turn(typed.clone(), Vec::new(), None).await);
    }
    // A sentence that only starts with a slash is worth getting back.
    if !argument.is_empty() {
        session.ui.send(Event::Returned(typed.text.clone()));
    }
    if name == "cost" {
        return Err(Failure::usage(t!("slash.no_cost")));
    }
    Err(Failure::usage(t!("slash.unknown", name = format!("/{name}"))))
}

/// The user may have meant another file of that name.
fn mention_displaced(session: &Session, catalog: &Catalog, name: &str) {
    if let Some(other) = catalog.displaced(name) {
        let path = session.services.workspace.show(&other.path);
        let message = t!("library.displaced", name = name, path = path, other = other.name);
        session.ui.notify_once(Notice::new("name_taken", message));
    }
}

async fn run_document(
    session: &Session,
    typed: &Input,
    document: &Document,
    argument: &str,
) -> Result<Outcome> {
    let agent = session.agent();
    let settings = &session.services.settings;
    let path = session.services.workspace.show(&document.path);
    let given = Given {
        argument,
        words: &parse::words(argument),
        project: &project_root(&settings.workspace),
        session_id: &agent.journal.session().id,
    };
    let mut pieces = template::fill(document, &given)?;
    if document.kind == Kind::Skill {
        pieces.insert(0, Piece::Text(format!("Follow this skill, from {path}:\n\n")));
    }
    if let Some(folder) = document.skill_folder() {
        agent.add_skill_folder(folder);
    }

    let rules = tool_rules::read(document, settings);
    let ignored = [document.not_honoured(), rules.ignored.clone()].concat();
    if !ignored.is_empty() {
        let message = t!("library.ignored", path = path, fields = ignored.join(&text::separator()));
        session.ui.notify_once(Notice::new("not_honoured", message));
    }
    agent.controls.rules.set_for_turn(rules.in_force(session, document).await?);
    let outcome = session.take_turn(typed.clone(), pieces, Some(document)).await;
    agent.controls.rules.set_for_turn(Vec::new());
    Ok(outcome)
}
