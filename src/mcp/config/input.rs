//! `${input:ID}`, a value that VS Code asks the user for.

use serde_json::Value;

use crate::text;

/// What a file says about one input. It need not say anything.
#[derive(Clone)]
pub struct Input {
    pub id: String,
    pub description: Option<String>,
    pub default: Option<String>,
    /// Whether it is hidden as it is typed, and from then on like a key.
    pub is_secret: bool,
    /// The values to pick from. Empty if it is typed.
    pub options: Vec<String>,
}

impl Input {
    /// `declared` is the file's list of `inputs`.
    pub(super) fn find(id: &str, declared: &Value) -> Self {
        let mut inputs = declared.as_array().into_iter().flatten();
        let input = inputs.find(|input| input["id"] == id).unwrap_or(&Value::Null);
        let mut options = Vec::new();
        for option in input["options"].as_array().into_iter().flatten() {
            options.push(text::of_json(option.get("value").unwrap_or(option)));
        }
        Self {
            id: id.to_owned(),
            description: input["description"].as_str().map(str::to_owned),
            default: input.get("default").map(text::of_json),
            is_secret: input["password"] == true,
            options,
        }
    }

    /// The variable that stands in for it: `API_KEY` for `api-key`.
    pub fn variable(&self) -> String {
        self.id.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase()
    }
}
