//! `/mcp`.

use std::time::Duration;

use crate::mcp::Server;
use crate::protocol::{Choice, ENTER, Question, QuestionKind, Result, Role, Row};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::ui::Dialog;

/// How long the list waits for a restarted server before it is shown again.
const RESTART_PATIENCE: Duration = Duration::from_secs(2);
const STDERR_LINES: usize = 5;

enum Action {
    Refresh,
    Restart,
}

pub async fn list(session: &Session, _: &str) -> Result<()> {
    let hub = &session.services.hub;
    if hub.servers().is_empty() {
        hub.reload(None).await?;
    }
    let mut highlighted = 0;
    loop {
        let servers = hub.servers();
        if servers.is_empty() {
            session.ui.notify("no_servers", t!("mcp.none"));
            return Ok(());
        }
        let rows = servers.iter().map(|server| row(server));
        let question = Question::expected(t!("mcp.title"))
            .rows(rows)
            .highlighting(highlighted.min(servers.len() - 1));
        let mut dialog = Dialog::new(QuestionKind::Panel, question);
        dialog.offer(Action::Refresh, Choice::new(ENTER, Role::Other, t!("choice.refresh")));
        dialog.offer(Action::Restart, Choice::new('r', Role::Other, t!("choice.restart")));
        let Some(chosen) = session.ui.ask(dialog).await else { return Ok(()) };
        highlighted = chosen.row();
        match chosen.choice {
            Action::Refresh => {}
            Action::Restart => {
                if let Some(server) = chosen.pick(&servers) {
                    hub.reload(Some(&server.config.name)).await?;
                    hub.settle(RESTART_PATIENCE).await;
                }
            }
        }
    }
}

fn row(server: &Server) -> Row {
    let tools = text::listed(server.tools.borrow().iter().map(|tool| &tool.own_name));
    let stderr = server.stderr.borrow();
    let mut lines = vec![server.config.summary.as_str(), &tools];
    lines.extend(stderr.lines().skip(stderr.lines().count().saturating_sub(STDERR_LINES)));
    lines.retain(|line| !line.is_empty());
    Row { preview: lines.join("\n"), ..Row::new(&server.config.name, server.condition()) }
}
