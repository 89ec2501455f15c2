//! A dialog as a permission request, the only kind of question that every editor can show.

use std::path::Path;

use super::updates;
use crate::protocol::{Answer, Choice, Detail, ENTER, Needs, Question, QuestionKind, Role};
use crate::text::{self, t};
use crate::wire::acp::{
    PermissionKind, PermissionOption, PermissionOutcome, RequestPermission, ToolCall,
};

const MOST_ROWS: usize = 20;

/// One button in the editor, and the answer that it stands for.
pub struct Offer {
    label: String,
    kind: PermissionKind,
    answer: Answer,
}

/// Empty for a dialog that needs typing or browsing, which is then only shown.
pub fn offers(question: &Question) -> Vec<Offer> {
    match question.kind {
        QuestionKind::Approval | QuestionKind::Confirm => offer_choices(question),
        QuestionKind::Pick if question.has_ticks() => offer_choices(question),
        QuestionKind::Pick => offer_rows(question),
        QuestionKind::Input | QuestionKind::Panel => Vec::new(),
    }
}

fn permission_kind(choice: &Choice) -> PermissionKind {
    match choice.role {
        Role::Accept | Role::Other => PermissionKind::AllowOnce,
        Role::AcceptAlways => PermissionKind::AllowAlways,
        Role::Reject => PermissionKind::RejectOnce,
    }
}

fn offer_rows(question: &Question) -> Vec<Offer> {
    let mut offers = Vec::new();
    for (at, row) in question.rows.iter().enumerate().take(MOST_ROWS) {
        offers.push(Offer {
            label: row.label.clone(),
            kind: PermissionKind::AllowOnce,
            answer: Answer { rows: vec![at], ..Answer::key(ENTER) },
        });
    }
    offers.push(Offer {
        label: t!("choice.cancel"),
        kind: PermissionKind::RejectOnce,
        answer: Answer::default(),
    });
    offers
}

/// Ticks stay as they are. Nothing can be typed, so a rejection goes without its reason.
fn offer_choices(question: &Question) -> Vec<Offer> {
    let is_ticked = |at: &usize| question.rows[*at].ticked == Some(true);
    let ticked: Vec<usize> = (0..question.rows.len()).filter(is_ticked).collect();
    let mut offers = Vec::new();
    for choice in &question.choices {
        let kind = permission_kind(choice);
        let label = if choice.needs == Needs::Nothing {
            choice.label.clone()
        } else if kind == PermissionKind::RejectOnce {
            t!("acp.reject")
        } else {
            continue;
        };
        let answer = Answer { rows: ticked.clone(), ..Answer::key(choice.key) };
        offers.push(Offer { label, kind, answer });
    }
    offers
}

/// An option's id is its place among the offers.
pub fn request(
    session_id: String,
    question: &Question,
    offers: &[Offer],
    workspace: &Path,
) -> RequestPermission {
    let mut options = Vec::new();
    for (at, offer) in offers.iter().enumerate() {
        let name = offer.label.clone();
        options.push(PermissionOption { option_id: at.to_string(), name, kind: offer.kind });
    }
    RequestPermission { session_id, tool_call: tool_call(question, workspace), options }
}

/// `None` unless the editor selected one of the offers.
pub fn chosen(offers: &[Offer], outcome: PermissionOutcome) -> Option<Answer> {
    let PermissionOutcome::Selected { option_id } = outcome else { return None };
    let at: usize = option_id.parse().ok()?;
    Some(offers.get(at)?.answer.clone())
}

fn tool_call(question: &Question, workspace: &Path) -> ToolCall {
    let mut content = Vec::new();
    for detail in &question.details {
        match detail {
            Detail::Diff(diff) => content.extend(updates::diffs(diff, workspace)),
            Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => {
                content.push(updates::output(text));
            }
            Detail::Chart(_) => {}
        }
    }
    let tool_call_id = match question.calls.first() {
        Some(call) => call.clone(),
        None => format!("question-{}", question.id),
    };
    let title = Some(title(question));
    ToolCall { tool_call_id, title, content: Some(content), ..ToolCall::default() }
}

/// Some editors show nothing but the title, so it includes the command.
fn title(question: &Question) -> String {
    for detail in &question.details {
        if let Detail::Command(command) = detail {
            return format!("{} {}", question.title, text::one_line(command, 200));
        }
    }
    question.title.clone()
}
