//! What follows an answer in plan mode: carrying the plan out, editing it, or going on planning.

use super::state::Session;
use crate::protocol::{Approve, Choice, Detail, Event, Mode, Needs, Question, QuestionKind, Role};
use crate::text::t;
use crate::ui::Dialog;

enum Decision {
    /// With this approved beside what is already.
    CarryOut(Approve),
    Edit,
    GoOnPlanning,
}

/// A new prompt ends the offer. An editor has its own switch for modes, and gets none.
pub async fn offer(session: &Session) {
    let agent = session.agent();
    let proposed = agent.journal.working_set().last_reply().to_owned();
    if !session.ui.attended || session.in_editor || proposed.trim().is_empty() {
        return;
    }
    let mut edited: Option<String> = None;
    loop {
        let dialog = dialog(agent.controls.approve(), &proposed, edited.as_deref());
        let chosen = tokio::select! {
            biased;
            () = session.inbox.until_work() => None,
            chosen = session.ui.ask(dialog) => chosen,
        };
        let (decision, text) = match chosen {
            Some(chosen) => (chosen.choice, chosen.text),
            None => (Decision::GoOnPlanning, String::new()),
        };
        match decision {
            Decision::Edit if text.trim().is_empty() => return,
            Decision::Edit => edited = Some(text),
            Decision::GoOnPlanning => {
                if let Some(plan) = edited {
                    session.ui.send(Event::Returned(plan));
                }
                return;
            }
            Decision::CarryOut(more) => {
                agent.controls.set_mode(Mode::Auto);
                if agent.controls.approve().with(more) != agent.controls.approve() {
                    agent.controls.approve_too(more);
                }
                session.controls_changed().await;
                let prompt = match edited {
                    Some(plan) => t!("offer.prompt_edited", plan = plan.trim()),
                    None => t!("offer.prompt"),
                };
                session.inbox.queue(prompt.into());
                return;
            }
        }
    }
}

/// It offers only the levels that are higher than the present one.
fn dialog(level: Approve, proposed: &str, edited: Option<&str>) -> Dialog<Decision> {
    let mut question = Question::new(t!("offer.title"));
    if let Some(plan) = edited {
        question.details.push(Detail::Text(plan.to_owned()));
    }
    let mut dialog = Dialog::new(QuestionKind::Confirm, question);
    let as_set = if level == Approve::Ask { t!("offer.asking") } else { t!("offer.as_set") };
    dialog.offer(Decision::CarryOut(level), Choice::new('y', Role::Accept, as_set));
    if !level.edits() {
        let choice = Choice::new('a', Role::AcceptAlways, t!("offer.edits"));
        dialog.offer(Decision::CarryOut(Approve::Edits), choice);
    }
    if level < Approve::Commands {
        let choice = Choice::new('c', Role::AcceptAlways, t!("offer.commands"));
        dialog.offer(Decision::CarryOut(Approve::EditsAndCommands), choice);
    }
    let text = edited.unwrap_or(proposed).to_owned();
    let editor = Needs::Editor { text, file_name: "plan.md".to_owned() };
    dialog.offer(Decision::Edit, Choice::new('e', Role::Other, t!("offer.edit")).needing(editor));
    dialog.offer(Decision::GoOnPlanning, Choice::new('n', Role::Reject, t!("offer.go_on")));
    dialog
}
