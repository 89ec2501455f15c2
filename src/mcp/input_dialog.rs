//! Asking the user for the inputs that a file's servers need.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use super::config::Input;
use crate::config::Secrets;
use crate::protocol::{Detail, Question, Row};
use crate::text::t;
use crate::ui::Ui;

/// The answers about one file's inputs, each of which is asked for once. They are never saved.
#[derive(Default)]
pub struct Answers {
    /// By id.
    pub values: HashMap<String, String>,
    asked: HashSet<String>,
}

impl Answers {
    /// With nobody to ask, an input has its default.
    pub async fn ask(&mut self, ui: &Ui, file: &Path, server: &str, input: &Input) {
        if !self.asked.insert(input.id.clone()) {
            return;
        }
        let value =
            if ui.attended { ask(ui, file, server, input).await } else { input.default.clone() };
        if let Some(value) = value {
            self.values.insert(input.id.clone(), value);
        }
    }
}

async fn ask(ui: &Ui, file: &Path, server: &str, input: &Input) -> Option<String> {
    let hint = t!("mcp.input_hint", path = file.display(), variable = input.variable());
    let mut question = Question::new(t!("mcp.asks", server = server))
        .detail(Detail::Text(input.description.as_ref().unwrap_or(&input.id).clone()))
        .detail(Detail::Text(hint));
    if !input.options.is_empty() {
        let rows = input.options.iter().map(|option| Row::new(option, ""));
        let usual = input.options.iter().position(|option| Some(option) == input.default.as_ref());
        let question = question.rows(rows).highlighting(usual.unwrap_or(0));
        return ui.pick(question, t!("choice.choose")).await?.pick(&input.options).cloned();
    }
    let typed = if input.is_secret {
        let secret = ui.secret_input(question, input.id.clone()).await?;
        Secrets::learn(secret.trim());
        secret
    } else {
        if let Some(default) = &input.default {
            question = question.detail(Detail::Text(t!("mcp.input_default", value = default)));
        }
        ui.input(question, input.id.clone()).await?
    };
    match typed.trim() {
        "" => Some(input.default.clone().unwrap_or_default()),
        typed => Some(typed.to_owned()),
    }
}
