//! A server's request for input, as dialogs.

use serde_json::{Map, Value, json};

use crate::journal::Desk;
use crate::protocol::{Detail, ENTER, Needs, Question, Row};
use crate::text::{self, t};

/// Returns the protocol's answer.
pub async fn elicit(desk: &Desk, server: &str, request: &Value) -> Value {
    let schema = &request["requestedSchema"];
    let Some(fields) = schema["properties"].as_object().filter(|_| desk.attended) else {
        desk.tell(
            "mcp_declined",
            t!("mcp.declined", server = server, message = text::of_json(&request["message"])),
        );
        return json!({"action": "decline"});
    };
    let mut values: Map<String, Value> = fields
        .iter()
        .filter_map(|(name, field)| Some((name.clone(), field.get("default")?.clone())))
        .collect();
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
    };
    loop {
        let line = |name: &String| {
            format!(
                "{name}{}: {}",
                if is_required(name) { "*" } else { "" },
                values.get(name).map(text::of_json).unwrap_or_default()
            )
        };
        let mut question = Question::new(t!("mcp.asks", server = server))
            .detail(Detail::Text(text::of_json(&request["message"])))
            .detail(Detail::Command(fields.keys().map(line).collect::<Vec<_>>().join("\n")));
        if fields.keys().all(|name| values.contains_key(name) || !is_required(name)) {
            question = question.choice('y', t!("choice.send"));
        }
        match desk
            .ask(question.choice('e', t!("choice.fill_in")).choice('n', t!("choice.decline")))
            .await
            .key
        {
            Some('y') => return json!({"action": "accept", "content": values}),
            Some('n') => return json!({"action": "decline"}),
            None => return json!({"action": "cancel"}),
            Some(_) => {}
        }
        for (name, field) in fields {
            let Some(answer) = ask_field(desk, name, field).await else { break };
            values.extend(answer.map(|value| (name.clone(), value)));
        }
    }
}

/// `None` if the user backed out, and `Some(None)` to leave the field as it is.
async fn ask_field(desk: &Desk, name: &str, field: &Value) -> Option<Option<Value>> {
    let mut question = Question::expected(field["title"].as_str().unwrap_or(name).to_owned());
    question
        .details
        .extend(field["description"].as_str().map(|text| Detail::Text(text.to_owned())));
    let (several, booleans) = (field["type"] == "array", [json!(true), json!(false)]);
    let source = if several { &field["items"] } else { field };
    let options =
        ["enum", "oneOf", "anyOf"].iter().find_map(|key| source[key].as_array().map(Vec::as_slice));
    if let Some(options) = options
        .or((field["type"] == "boolean").then_some(&booleans))
        .filter(|options| !options.is_empty())
    {
        let rows = options.iter().map(|option| Row {
            ticked: several.then_some(false),
            ..Row::new(text::of_json(option.get("title").unwrap_or(option)), "")
        });
        let answer = desk.ask(question.rows(rows).choice(ENTER, t!("choice.choose"))).await;
        let mut picked = answer
            .rows
            .iter()
            .filter_map(|at| options.get(*at))
            .map(|option| option.get("const").unwrap_or(option).clone());
        return answer.key.map(|_| if several { Some(picked.collect()) } else { picked.next() });
    }
    let question = question.choice_with(ENTER, t!("choice.go_on"), Needs::line(name.to_owned()));
    let mut asked = question.clone();
    loop {
        let answer = desk.ask(asked).await;
        let value = match (answer.key.map(|_| answer.text.trim())?, field["type"].as_str()) {
            ("", _) => return Some(None),
            (typed, Some("integer")) => typed.parse::<i64>().ok().map(Value::from),
            (typed, Some("number")) => serde_json::from_str(typed).ok().filter(Value::is_number),
            (typed, _) => Some(json!(typed)),
        };
        if value.is_some() {
            return Some(value);
        }
        asked = question.clone().detail(Detail::Warning(t!("mcp.not_a_number")));
    }
}
