//! Puts a server's form to the user: an overview of all the values, and a dialog for each field.

use serde_json::{Map, Value};

use super::form::{Choice, Field, FieldKind, Form, Reply};
use crate::protocol::{self, Detail, Question, QuestionKind, Role, Row};
use crate::text::{self, t};
use crate::ui::{Dialog, Ui};

/// What the user does with the whole form.
enum Action {
    Send,
    FillIn,
    Decline,
}

/// What the user did with one field.
enum FieldAnswer {
    Set(Value),
    Unchanged,
    BackedOut,
}

/// Shows the form until the user decides. It is declined if nobody is there to ask.
pub async fn ask(ui: &Ui, server: &str, form: &Form) -> Reply {
    let fields = match &form.fields {
        Some(fields) if ui.attended => fields,
        _ => {
            let notice = t!("mcp.declined", server = server, message = form.message);
            ui.notify("mcp_declined", notice);
            return Reply::Decline;
        }
    };
    let mut values = Map::new();
    for field in fields {
        if let Some(default) = &field.default {
            values.insert(field.name.clone(), default.clone());
        }
    }
    loop {
        let chosen = ui.ask(overview(server, &form.message, fields, &values)).await;
        match chosen.map(|chosen| chosen.choice) {
            Some(Action::Send) => return Reply::Accept(values),
            Some(Action::Decline) => return Reply::Decline,
            Some(Action::FillIn) => fill_in(ui, fields, &mut values).await,
            None => return Reply::Cancel,
        }
    }
}

/// The form can be sent only once every required field has a value.
fn overview(
    server: &str,
    message: &str,
    fields: &[Field],
    values: &Map<String, Value>,
) -> Dialog<Action> {
    let mut lines = Vec::new();
    for field in fields {
        let mark = if field.required { "*" } else { "" };
        let value = values.get(&field.name).map(text::of_json).unwrap_or_default();
        lines.push(format!("{}{mark}: {value}", field.name));
    }
    let question = Question::new(t!("mcp.asks", server = server))
        .detail(Detail::Text(message.to_owned()))
        .detail(Detail::Command(lines.join("\n")));
    let mut dialog = Dialog::new(QuestionKind::Confirm, question);
    if fields.iter().all(|field| !field.required || values.contains_key(&field.name)) {
        dialog.offer(Action::Send, protocol::Choice::new('y', Role::Accept, t!("choice.send")));
    }
    dialog.offer(Action::FillIn, protocol::Choice::new('e', Role::Other, t!("choice.fill_in")));
    dialog.offer(Action::Decline, protocol::Choice::new('n', Role::Reject, t!("choice.decline")));
    dialog
}

async fn fill_in(ui: &Ui, fields: &[Field], values: &mut Map<String, Value>) {
    for field in fields {
        match ask_field(ui, field).await {
            FieldAnswer::Set(value) => {
                values.insert(field.name.clone(), value);
            }
            FieldAnswer::Unchanged => {}
            FieldAnswer::BackedOut => return,
        }
    }
}

async fn ask_field(ui: &Ui, field: &Field) -> FieldAnswer {
    let title = field.title.as_ref().unwrap_or(&field.name);
    let mut question = Question::expected(title.clone());
    if let Some(description) = &field.description {
        question = question.detail(Detail::Text(description.clone()));
    }
    match &field.kind {
        FieldKind::OneOf(choices) | FieldKind::SeveralOf(choices) if !choices.is_empty() => {
            ask_to_pick(ui, question, field, choices).await
        }
        _ => ask_to_type(ui, question, field).await,
    }
}

async fn ask_to_pick(
    ui: &Ui,
    question: Question,
    field: &Field,
    choices: &[Choice],
) -> FieldAnswer {
    let takes_several = matches!(field.kind, FieldKind::SeveralOf(_));
    let ticked = if takes_several { Some(false) } else { None };
    let rows = choices.iter().map(|choice| Row { ticked, ..Row::new(&choice.label, "") });
    let Some(answer) = ui.pick(question.rows(rows), t!("choice.choose")).await else {
        return FieldAnswer::BackedOut;
    };
    let mut picked = answer.rows.iter().filter_map(|row| Some(choices.get(*row)?.value.clone()));
    if takes_several {
        FieldAnswer::Set(picked.collect())
    } else {
        picked.next().map_or(FieldAnswer::Unchanged, FieldAnswer::Set)
    }
}

async fn ask_to_type(ui: &Ui, question: Question, field: &Field) -> FieldAnswer {
    let mut shown = question.clone();
    loop {
        let Some(typed) = ui.input(shown, field.name.clone()).await else {
            return FieldAnswer::BackedOut;
        };
        let typed = typed.trim();
        if typed.is_empty() {
            return FieldAnswer::Unchanged;
        }
        if let Some(value) = field.parse(typed) {
            return FieldAnswer::Set(value);
        }
        shown = question.clone().detail(Detail::Warning(t!("mcp.not_a_number")));
    }
}
