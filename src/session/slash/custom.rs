//! Commands that stand for a prompt: Markdown files, skills, and the prompts of MCP servers.

use super::{parse, server_prompts};
use crate::protocol::{Event, Failure, Input, Outcome, Result, SlashCommand};
use crate::services::Services;
use crate::session::state::Session;
use crate::text::t;
use crate::workspace::library::{self, Document};

const BUNDLED: [(&str, &str); 4] = [
    ("init", include_str!("prompts/init.md")),
    ("review", include_str!("prompts/review.md")),
    ("commit", include_str!("prompts/commit.md")),
    ("scaffold", include_str!("prompts/scaffold.md")),
];

/// The first of a name stands, so a project cannot change what `/review` does.
fn documents(services: &Services) -> Vec<Document> {
    let [own, projects] = library::commands(&services.settings);
    for notice in own.notices.into_iter().chain(projects.notices) {
        services.ui.notify_once(notice);
    }
    let mut documents = own.documents;
    documents.extend(BUNDLED.map(|(name, text)| Document::parse(name, text)));
    documents.extend(projects.documents);
    for mut skill in library::skills(&services.settings).documents {
        let path = services.workspace.show(&skill.path);
        skill.body = format!("Follow this skill, from {path}:\n\n{}", skill.body);
        documents.push(skill);
    }
    documents
}

pub fn list(services: &Services) -> Vec<SlashCommand> {
    let mut commands = Vec::new();
    for document in documents(services) {
        let is_bundled = document.path.as_os_str().is_empty();
        let description = if is_bundled {
            t!(&format!("command.{}", document.name))
        } else {
            document.description()
        };
        commands.push(SlashCommand { name: document.name, description });
    }
    commands.extend(server_prompts::list(&services.hub));
    commands
}

/// Takes the turn that the command stands for.
pub async fn run(session: &Session, typed: &Input, name: &str, argument: &str) -> Result<Outcome> {
    let services = &session.services;
    let mut read_only = false;
    let prompt = if let Some(document) = documents(services).iter().find(|it| it.name == name) {
        read_only = document.is_on("read-only");
        fill(&document.body, argument)
    } else if let Some(found) = server_prompts::find(&services.hub, name).await {
        let Some(prompt) = found.get(&session.ui, argument).await? else {
            return Ok(Outcome::Interrupted);
        };
        prompt
    } else {
        // A sentence that only starts with a slash is worth getting back.
        if !argument.is_empty() {
            session.ui.send(Event::Returned(typed.text.clone()));
        }
        return Err(Failure::usage(t!("slash.unknown", name = format!("/{name}"))));
    };
    // A new session is named after the command, and not after its long prompt.
    let topic = typed.text.clone();
    session.agent().journal.write(move |log| log.begin(&topic)).await?;
    let input = Input { text: prompt.trim().to_owned(), ..typed.clone() };
    Ok(session.take_turn(input, read_only).await)
}

/// `$ARGUMENTS` is all of them, and `$1` the first. With no place for them, they go at the end.
fn fill(body: &str, argument: &str) -> String {
    if body.contains("$ARGUMENTS") {
        return body.replace("$ARGUMENTS", argument);
    }
    let mut filled = body.to_owned();
    for (number, word) in (1..=9).zip(parse::words(argument)) {
        filled = filled.replace(&format!("${number}"), &word);
    }
    if filled == body { format!("{body}\n\n{argument}") } else { filled }
}
