//! `/jobs`.

use crate::protocol::{Question, Result, Row};
use crate::session::actor::Session;
use crate::text::t;

pub async fn list(session: &Session, _: &str) -> Result<()> {
    loop {
        let jobs = session.host().toolbox.jobs.all();
        if jobs.is_empty() {
            session.desk.tell("no_jobs", t!("jobs.none"));
            return Ok(());
        }
        let rows = jobs.iter().map(|job| {
            let state = if job.is_running() { t!("jobs.running") } else { t!("jobs.ended") };
            Row {
                preview: job.output.tail(),
                ..Row::new(format!("{}  {}", job.id, job.command), state)
            }
        });
        match session
            .desk
            .ask(Question::expected(t!("jobs.title")).rows(rows).choice('k', t!("choice.stop")))
            .await
            .pick(&jobs)
        {
            Some(job) => job.stop().await,
            None => return Ok(()),
        }
    }
}
