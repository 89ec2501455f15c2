//! Reading instructions, with the questions and the notices that this takes.

use crate::agent::turn::Turn;
use crate::config::Settings;
use crate::policy::Policy;
use crate::protocol::{Detail, Notice, Question};
use crate::sys::off_thread;
use crate::text::t;
use crate::workspace::instructions::{Outside, Reading};

/// Reads again after each yes, since the new files may import more.
pub async fn load(
    turn: &Turn<'_>,
    read: impl Fn(&Settings, &Policy) -> Reading + Clone + Send + 'static,
) -> Reading {
    loop {
        let settings = turn.agent.services.settings.clone();
        let policy = turn.agent.policy();
        let read = read.clone();
        let reading = off_thread(move || read(&settings, &policy)).await;
        if reading.unasked.is_empty() || !agrees_to(turn, &reading.unasked).await {
            for problem in reading.found.iter().flat_map(|found| &found.problems) {
                turn.ui().notify_once(Notice::new("instructions_skipped", problem.clone()));
            }
            return reading;
        }
    }
}

/// Asks about them all at once. `--trust` is no answer, as it is none to a read outside.
async fn agrees_to(turn: &Turn<'_>, files: &[Outside]) -> bool {
    let paths: Vec<String> = files.iter().map(|file| file.path.display().to_string()).collect();
    let question = Question::new(t!("trust.outside_title"))
        .detail(Detail::Text(t!("trust.outside")))
        .detail(Detail::Command(paths.join("\n")));
    let asking = turn.ui().confirm(question, t!("choice.trust"), t!("choice.distrust"));
    let Some(Some(agreed)) = turn.cancel.run_until_cancelled(asking).await else { return false };
    let saved = files.iter().try_for_each(|file| file.trust.remember(agreed));
    let is_saved = saved.is_ok();
    turn.ui().show_failure(saved);
    agreed && is_saved
}
