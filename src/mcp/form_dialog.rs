//! Puts a server's form to the user: an overview of all the values, and a dialog for each field.

use serde_json::{Map, Value};

use super::context::Context;
use super::form::{Choice, Field, FieldKind, Form, Reply};
use crate::protocol::{Detail, ENTER, Needs, Question, Row};
use crate::text::{self, t};

const SEND: char = 'y';
const FILL_IN: char = 'e';
const DECLINE: char = 'n';

/// What the user did with one field.
enum FieldAnswer {
    Set(Value),
    Unchanged,
    BackedOut,
}

/// Shows the form until the user decides. It is declined if nobody is there to ask.
pub async fn ask(context: &Context, server: &str, form: &Form) -> Reply {
    let fields = match &form.fields {
        Some(fields) if context.is_attended() => fields,
        _ => {
            let notice = t!("mcp.declined", server = server, message = form.message);
            context.notify("mcp_declined", notice);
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
        match context.ask(overview(server, &form.message, fields, &values)).await.key {
            Some(SEND) => return Reply::Accept(values),
            Some(DECLINE) => return Reply::Decline,
            Some(_) => fill_in(context, fields, &mut values).await,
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
) -> Question {
    let mut lines = Vec::new();
    for field in fields {
        let mark = if field.required { "*" } else { "" };
        let value = values.get(&field.name).map(text::of_json).unwrap_or_default();
        lines.push(format!("{}{mark}: {value}", field.name));
    }
    let mut question = Question::new(t!("mcp.asks", server = server))
        .detail(Detail::Text(message.to_owned()))
        .detail(Detail::Command(lines.join("\n")));
    if fields.iter().all(|field| !field.required || values.contains_key(&field.name)) {
        question = question.choice(SEND, t!("choice.send"));
    }
    question.choice(FILL_IN, t!("choice.fill_in")).choice(DECLINE, t!("choice.decline"))
}

async fn fill_in(context: &Context, fields: &[Field], values: &mut Map<String, Value>) {
    for field in fields {
        match ask_field(context, field).await {
            FieldAnswer::Set(value) => {
                values.insert(field.name.clone(), value);
            }
            FieldAnswer::Unchanged => {}
            FieldAnswer::BackedOut => return,
        }
    }
}

async fn ask_field(context: &Context, field: &Field) -> FieldAnswer {
    let title = field.title.as_ref().unwrap_or(&field.name);
    let mut question = Question::expected(title.clone());
    if let Some(description) = &field.description {
        question = question.detail(Detail::Text(description.clone()));
    }
    match &field.kind {
        FieldKind::OneOf(choices) | FieldKind::SeveralOf(choices) if !choices.is_empty() => {
            ask_to_pick(context, question, field, choices).await
        }
        _ => ask_to_type(context, question, field).await,
    }
}

async fn ask_to_pick(
    context: &Context,
    question: Question,
    field: &Field,
    choices: &[Choice],
) -> FieldAnswer {
    let takes_several = matches!(field.kind, FieldKind::SeveralOf(_));
    let ticked = if takes_several { Some(false) } else { None };
    let rows = choices.iter().map(|choice| Row { ticked, ..Row::new(&choice.label, "") });
    let answer = context.ask(question.rows(rows).choice(ENTER, t!("choice.choose"))).await;
    if answer.key.is_none() {
        return FieldAnswer::BackedOut;
    }
    let mut picked = answer.rows.iter().filter_map(|row| Some(choices.get(*row)?.value.clone()));
    if takes_several {
        FieldAnswer::Set(picked.collect())
    } else {
        picked.next().map_or(FieldAnswer::Unchanged, FieldAnswer::Set)
    }
}

async fn ask_to_type(context: &Context, question: Question, field: &Field) -> FieldAnswer {
    let question = question.choice_with(ENTER, t!("choice.go_on"), Needs::line(field.name.clone()));
    let mut shown = question.clone();
    loop {
        let answer = context.ask(shown).await;
        if answer.key.is_none() {
            return FieldAnswer::BackedOut;
        }
        let typed = answer.text.trim();
        if typed.is_empty() {
            return FieldAnswer::Unchanged;
        }
        if let Some(value) = field.parse(typed) {
            return FieldAnswer::Set(value);
        }
        shown = question.clone().detail(Detail::Warning(t!("mcp.not_a_number")));
    }
}
