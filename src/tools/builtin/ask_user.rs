//! `ask_user`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::policy::Access;
use crate::protocol::{Detail, Letters, Question, Row, ToolKind, ToolResult};
use crate::text::{self, t};
use crate::tools::context::{Context, Runner};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::ui::Ui;

const MOST_OPTIONS: usize = 10;

/// A call that puts a question to the user.
#[derive(Deserialize, JsonSchema)]
pub struct AskUser {
    question: String,
    // Models also write an option as an object, with a label and a description.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    options: Vec<Value>,
}

impl Tool for AskUser {
    const NAME: &str = "ask_user";
    const DESCRIPTION: &str = "Ask when the choice is the user's. They can also answer freely.";
    const KIND: ToolKind = ToolKind::Ask;
    const PRIORITY: Priority = Priority::Attended;

    fn prepare(self, _: &mut Context) -> OrError<PreparedCall> {
        if self.question.trim().is_empty() || self.options.len() > MOST_OPTIONS {
            return Err(format!("Give a `question`, and at most {MOST_OPTIONS} `options`."));
        }
        Ok(PreparedCall::task(Access::default(), async move |runner: Runner, _| {
            let ui = &runner.services.ui;
            if !ui.attended {
                let advice =
                    "Nobody is there to ask. Choose, and say in your answer what you chose.";
                return Ok(ToolResult::error(advice).into());
            }
            let result = match self.ask(ui).await.filter(|answer| !answer.trim().is_empty()) {
                Some(answer) => ToolResult::users_answer(&answer),
                None if runner.context.cancel.is_cancelled() => ToolResult::interrupted(),
                None => ToolResult::error(
                    "No answer. End your turn with the question, so that they can write one.",
                ),
            };
            Ok(result.into())
        }))
    }
}

impl AskUser {
    async fn ask(&self, ui: &Ui) -> Option<String> {
        let question = Question::new(t!("ask.title")).detail(Detail::Text(self.question.clone()));
        if !self.options.is_empty() {
            let rows: Vec<Row> = self.options.iter().map(row).collect();
            let other = Row::new(t!("ask.other"), "");
            let mut listed = question.clone().rows(rows.clone()).rows([other]);
            listed.letters = Letters::Answer;
            let chosen = ui.pick(listed, t!("choice.answer")).await?;
            if let Some(row) = chosen.pick(&rows) {
                return Some(row.label.clone());
            }
            // What was typed and matches no row is an answer of the user's own.
            if chosen.rows.is_empty() && !chosen.text.is_empty() {
                let number: Option<usize> = chosen.text.trim().parse().ok();
                let numbered = number.and_then(|number| rows.get(number.checked_sub(1)?));
                return Some(match numbered {
                    Some(row) => format!("{}, which may mean {}", chosen.text, row.label),
                    None => chosen.text,
                });
            }
        }
        ui.input(question, t!("ask.prompt")).await
    }
}

fn row(option: &Value) -> Row {
    let label = option.get("label").unwrap_or(option);
    Row::new(text::of_json(label), option["description"].as_str().unwrap_or_default())
}
