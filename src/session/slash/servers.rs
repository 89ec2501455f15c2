//! `/mcp`.

use crate::protocol::{Answer, ENTER, Question, Result, Row};
use crate::session::actor::Session;
use crate::text::{self, t};

pub async fn list(session: &Session, _: &str) -> Result<()> {
    let hub = session.host().toolbox.hub.clone();
    if hub.servers.is_empty() {
        session.desk.tell("no_servers", t!("mcp.none"));
        return Ok(());
    }
    let mut last = Answer::default();
    loop {
        let rows = hub.servers.iter().map(|server| {
            let (stderr, tools) = (server.stderr.borrow(), server.tools.borrow());
            let last_lines: Vec<&str> =
                stderr.lines().skip(stderr.lines().count().saturating_sub(5)).collect();
            let preview = [
                server.config.summary.clone(),
                text::some_of(tools.iter().map(|tool| &tool.own_name)),
                last_lines.join("\n"),
            ];
            let preview = session
                .host()
                .journal
                .store
                .secrets
                .hide(&preview.join("\n").replace("\n\n", "\n"))
                .into_owned();
            Row { preview, ..Row::new(&server.config.name, server.condition()) }
        });
        let question = Question::expected(t!("mcp.title"))
            .rows(rows)
            .after(&last)
            .choice(ENTER, t!("choice.refresh"))
            .choice('r', t!("choice.restart"));
        last = session.desk.ask(question).await;
        match (last.key, last.pick(&hub.servers)) {
            (None, _) => return Ok(()),
            (Some('r'), Some(server)) => {
                server.start();
                hub.settle(std::time::Duration::from_secs(2)).await;
            }
            _ => {}
        }
    }
}
