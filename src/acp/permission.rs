//! A dialog as a permission request, the only kind of question that every editor can show.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::updates;
use crate::protocol::{Answer, Choice, Detail, ENTER, Needs, Question, QuestionKind, Role};
use crate::sys::LogErr;
use crate::text::{self, i18n, t};
use crate::wire::acp::{
    PermissionKind, PermissionOption, PermissionOutcome, RequestPermission, ToolCall,
};
use crate::wire::rpc::Link;

const MOST_ROWS: usize = 20;

/// One button in the editor, and the answer that it stands for.
struct Offer {
    label: String,
    kind: PermissionKind,
    /// `None` for the button that leads to the other page of buttons.
    answer: Option<Answer>,
}

/// A dialog with extra choices has those on a second page.
#[derive(Clone, Copy, PartialEq)]
enum Page {
    First,
    Extras,
}

/// A question on its way to the editor.
pub struct Asking {
    pub link: Rc<Link>,
    pub session_id: String,
    pub question: Question,
    pub workspace: PathBuf,
}

impl Asking {
    /// The first request is sent at once, so that it keeps its place among the updates. Anything
    /// but a choice is a dismissal.
    pub fn answer(self) -> impl Future<Output = Answer> {
        let language = i18n::language();
        let mut page = Page::First;
        let mut response = self.link.request(self.request(page));
        async move {
            loop {
                let outcome = response.await.log_err().map(|given| given.outcome);
                let offers = offers(&self.question, page);
                let Some(offer) = outcome.and_then(|outcome| chosen(&offers, outcome)) else {
                    return Answer::default();
                };
                if let Some(answer) = &offer.answer {
                    return answer.clone();
                }
                page = if page == Page::First { Page::Extras } else { Page::First };
                response = self.link.request(i18n::in_language(&language, || self.request(page)));
            }
        }
    }

    /// An option's id is its place among the offers.
    fn request(&self, page: Page) -> RequestPermission {
        let mut options = Vec::new();
        for (at, offer) in offers(&self.question, page).into_iter().enumerate() {
            options.push(PermissionOption {
                option_id: at.to_string(),
                name: offer.label,
                kind: offer.kind,
            });
        }
        let tool_call = tool_call(&self.question, &self.workspace);
        RequestPermission { session_id: self.session_id.clone(), tool_call, options }
    }
}

/// A dialog that needs typing or browsing can only be shown.
pub fn can_be_asked(question: &Question) -> bool {
    !offers(question, Page::First).is_empty()
}

fn offers(question: &Question, page: Page) -> Vec<Offer> {
    match question.kind {
        QuestionKind::Approval | QuestionKind::Confirm => offer_choices(question, page),
        QuestionKind::Pick if question.has_ticks() => offer_choices(question, page),
        QuestionKind::Pick => offer_rows(question),
        QuestionKind::Input | QuestionKind::Panel | QuestionKind::Review => Vec::new(),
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
            answer: Some(Answer { rows: vec![at], ..Answer::key(ENTER) }),
        });
    }
    offers.push(Offer {
        label: t!("choice.cancel"),
        kind: PermissionKind::RejectOnce,
        answer: Some(Answer::default()),
    });
    offers
}

/// Ticks stay as they are. Nothing can be typed, so a rejection goes without its reason.
fn offer_choices(question: &Question, page: Page) -> Vec<Offer> {
    let is_ticked = |at: &usize| question.rows[*at].ticked == Some(true);
    let ticked: Vec<usize> = (0..question.rows.len()).filter(is_ticked).collect();
    let mut offers = Vec::new();
    let mut has_other_page = false;
    for choice in &question.choices {
        let kind = permission_kind(choice);
        let label = if choice.needs == Needs::Nothing {
            choice.label.clone()
        } else if kind == PermissionKind::RejectOnce {
            t!("acp.reject")
        } else {
            continue;
        };
        if choice.is_extra == (page == Page::Extras) {
            let answer = Some(Answer { rows: ticked.clone(), ..Answer::key(choice.key) });
            offers.push(Offer { label, kind, answer });
        } else {
            has_other_page = true;
        }
    }
    if has_other_page {
        let label = if page == Page::First { t!("dialog.more") } else { t!("dialog.back") };
        offers.push(Offer { label, kind: PermissionKind::RejectOnce, answer: None });
    }
    offers
}

/// `None` unless the editor selected one of the offers.
fn chosen(offers: &[Offer], outcome: PermissionOutcome) -> Option<&Offer> {
    let PermissionOutcome::Selected { option_id } = outcome else { return None };
    let at: usize = option_id.parse().ok()?;
    offers.get(at)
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
