//! `/jobs`.

use crate::protocol::{Choice, Question, QuestionKind, Result, Role, Row};
use crate::session::state::Session;
use crate::text::t;
use crate::ui::Dialog;

pub async fn list(session: &Session, _: &str) -> Result<()> {
    loop {
        let jobs = session.agent().jobs.all();
        if jobs.is_empty() {
            session.ui.notify("no_jobs", t!("jobs.none"));
            return Ok(());
        }
        let mut question = Question::expected(t!("jobs.title"));
        for job in &jobs {
            let state = if job.is_running() { t!("jobs.running") } else { t!("jobs.ended") };
            let row = Row::new(format!("{}  {}", job.id, job.command), state);
            question.rows.push(Row { preview: job.output.tail(), ..row });
        }
        let mut dialog = Dialog::new(QuestionKind::Panel, question);
        dialog.offer((), Choice::new('k', Role::Other, t!("choice.stop")));
        let chosen = session.ui.ask(dialog).await;
        let Some(job) = chosen.and_then(|chosen| chosen.pick(&jobs)) else { return Ok(()) };
        job.stop().await;
    }
}
