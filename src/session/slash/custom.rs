//! Commands that stand for a prompt: Markdown files, skills, and the prompts of MCP servers.

use std::time::Duration;

use serde_json::{Map, json};

use crate::mcp::{Prompt, PromptArgument};
use crate::protocol::{
    Detail, ENTER, Failure, FailureKind, Input, Mode, Needs, Outcome, Question, Result,
    SlashCommand,
};
use crate::runtime::Host;
use crate::session::actor::Session;
use crate::text::{self, t};
use crate::tools::Output;
use crate::workspace::library::{self, Document};

const BUNDLED: [(&str, &str); 4] = [
    ("init", include_str!("prompts/init.md")),
    ("review", include_str!("prompts/review.md")),
    ("commit", include_str!("prompts/commit.md")),
    ("scaffold", include_str!("prompts/scaffold.md")),
];

/// The first of a name stands, so a project cannot change what `/review` does.
fn documents(host: &Host) -> Vec<Document> {
    let ([own, projects], skills) =
        (library::commands(&host.settings.borrow()), library::skills(&host.settings.borrow()));
    own.notices.into_iter().chain(projects.notices).for_each(|notice| host.say_once(notice));
    let skills = skills.documents.into_iter().map(|mut skill| {
        skill.body = format!(
            "Follow this skill, from {}:\n\n{}",
            host.toolbox.workspace.show(&skill.path),
            skill.body
        );
        skill
    });
    let bundled = BUNDLED.map(|(name, text)| Document::parse(name, text));
    own.documents.into_iter().chain(bundled).chain(projects.documents).chain(skills).collect()
}

fn prompt_name(server: &str, prompt: &Prompt) -> String {
    format!("{server}:{}", prompt.name).replace(|c: char| !super::is_in_name(c), "-")
}

pub fn list(host: &Host) -> Vec<SlashCommand> {
    let command = |document: Document| {
        let is_bundled = document.path.as_os_str().is_empty();
        let description = if is_bundled {
            t!(&format!("command.{}", document.name))
        } else {
            document.description()
        };
        SlashCommand { name: document.name, description }
    };
    let mut commands: Vec<SlashCommand> = documents(host).into_iter().map(command).collect();
    for server in &host.toolbox.hub.servers {
        commands.extend(server.prompts.borrow().iter().map(|prompt| SlashCommand {
            name: prompt_name(&server.config.name, prompt),
            description: text::one_line(&prompt.description, 200),
        }));
    }
    commands
}

/// As a shell would split them, unless an apostrophe is left open.
fn words(arguments: &str) -> Vec<String> {
    shlex::split(&arguments.replace('#', "\\#"))
        .unwrap_or_else(|| arguments.split_whitespace().map(str::to_owned).collect())
}

/// `$ARGUMENTS` is all of them, and `$1` the first. With no place for them, they go at the end.
fn fill(body: &str, arguments: &str) -> String {
    if body.contains("$ARGUMENTS") {
        return body.replace("$ARGUMENTS", arguments);
    }
    let filled = words(arguments)
        .iter()
        .zip(1..10)
        .fold(body.to_owned(), |body, (word, number)| body.replace(&format!("${number}"), word));
    if filled == body { format!("{body}\n\n{arguments}") } else { filled }
}

/// `None` if there is no such command.
pub async fn run(session: &Session, input: &Input) -> Result<Option<Outcome>> {
    let (host, (name, arguments)) = (session.host(), super::split(&input.text).unwrap_or_default());
    let (text, read_only) =
        match documents(&host).into_iter().find(|document| document.name == name) {
            Some(document) => (fill(&document.body, arguments), document.is_on("read-only")),
            None => match server_prompt(&host, name, arguments).await? {
                Some(text) if text.is_empty() => return Ok(Some(Outcome::Interrupted)),
                Some(text) => (text, false),
                None => return Ok(None),
            },
        };
    host.journal.begin(&host.journal.store.secrets.hide(&input.text))?;
    let before = host.toolbox.policy.borrow().mode;
    // Without the sandbox, nothing would keep a command from writing.
    let looking = if before.runs() && host.toolbox.policy.borrow().can_look {
        Mode::Verify
    } else {
        Mode::Plan
    };
    let during = if read_only { looking } else { before };
    host.toolbox.policy.borrow_mut().mode = during;
    host.toolbox.read_only.set(read_only);
    let outcome = session.turn(Input { text: text.trim().to_owned(), ..input.clone() }).await;
    host.toolbox.read_only.set(false);
    if host.toolbox.policy.borrow().mode == during && during != before {
        host.toolbox.policy.borrow_mut().mode = before;
        host.journal.append(crate::protocol::Entry::Mode { mode: before })?;
    }
    Ok(Some(outcome))
}

/// Arguments are given as `name=value` or in order, where the last takes the rest. Empty if the user backed out.
async fn server_prompt(host: &Host, name: &str, arguments: &str) -> Result<Option<String>> {
    let hub = &host.toolbox.hub;
    if name.contains(':') {
        hub.settle(Duration::from_secs(15)).await;
    }
    let found = hub.servers.iter().find_map(|server| {
        Some((
            server,
            server
                .prompts
                .borrow()
                .iter()
                .find(|prompt| prompt_name(&server.config.name, prompt) == name)?
                .clone(),
        ))
    });
    let Some((server, prompt)) = found else { return Ok(None) };
    let wanted = &prompt.arguments;
    let (mut given, mut words) = (Map::new(), words(arguments));
    words.retain(|word| {
        let named = word
            .split_once('=')
            .filter(|(key, _)| wanted.iter().any(|argument| argument.name == *key));
        named.map(|(key, value)| given.insert(key.to_owned(), json!(value))).is_none()
    });
    let open: Vec<&PromptArgument> =
        wanted.iter().filter(|argument| !given.contains_key(&argument.name)).collect();
    for (at, argument) in open.iter().enumerate() {
        let key = argument.name.clone();
        let value = match words.get(at) {
            Some(_) if at + 1 == open.len() => words[at..].join(" "),
            Some(word) => word.clone(),
            None if !argument.required => continue,
            None if !host.desk.attended => {
                return Err(Failure::usage(t!("usage.missing", argument = key)));
            }
            None => {
                let question = Question::expected(format!("/{name}"))
                    .detail(Detail::Text(argument.description.clone()));
                let answer = host
                    .desk
                    .ask(question.choice_with(ENTER, t!("choice.go_on"), Needs::line(key.clone())))
                    .await;
                let Some(_) = answer.key else { return Ok(Some(String::new())) };
                answer.text
            }
        };
        given.insert(key, json!(value));
    }
    let request = server.get_prompt(&prompt, given);
    let answer = host.desk.cancel().run_until_cancelled(request).await.transpose();
    let answer = answer
        .map_err(|cause| {
            Failure::new(
                FailureKind::Mcp,
                t!("mcp.failed", server = server.config.name, cause = cause.for_user()),
            )
        })?
        .unwrap_or_default();
    Ok(Some(Output::from_content(answer).result.output))
}
