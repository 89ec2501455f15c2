//! The JSON Schema that `exec --output-schema` holds an answer to.

use std::path::Path;

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use serde_json::Value;

use super::files;
use crate::protocol::{Failure, Result};
use crate::text::{self, t};

/// What the schema is called inside the validator.
const ADDRESS: &str = "urn:answer";
const LONGEST_REASON: usize = 1500;

/// A schema that is known to be sound.
#[derive(Clone, Debug)]
pub struct AnswerSchema {
    /// On one line, as the model is shown it.
    pub text: String,
    value: Value,
}

impl AnswerSchema {
    pub fn read(path: &Path) -> Result<Self> {
        let bad =
            |cause: String| Failure::usage(t!("schema.bad", path = path.display(), cause = cause));
        let Some(written) = files::read_text(path)? else {
            return Err(Failure::usage(t!("settings.no_file", path = path.display())));
        };
        // Like every JSON file that people edit, it may have comments and trailing commas.
        let value: Value = jsonc_parser::parse_to_serde_value(&written, &Default::default())
            .map_err(|error| bad(error.to_string()))?;
        compile(&value).map_err(bad)?;
        Ok(Self { text: value.to_string(), value })
    }

    /// The error says, in English, why the answer does not fit.
    pub fn judge(&self, answer: &str) -> Result<(), String> {
        let value = text::json_in(answer).map_err(|error| format!("It is not JSON: {error}."))?;
        let (schemas, index) = compile(&self.value)?;
        let judged = schemas.validate(&value, index);
        judged.map_err(|error| in_a_line(&error.to_string()))
    }
}

fn compile(schema: &Value) -> Result<(Schemas, SchemaIndex), String> {
    let mut compiler = Compiler::new();
    // With no scheme to load from, a reference cannot lead to a file or a host.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let mut schemas = Schemas::new();
    let reason = |error| in_a_line(&format!("{error:#}"));
    compiler.add_resource(ADDRESS, schema.clone()).map_err(reason)?;
    let index = compiler.compile(ADDRESS, &mut schemas).map_err(reason)?;
    Ok((schemas, index))
}

/// The validator gives each fault a line of its own.
fn in_a_line(faults: &str) -> String {
    let faults = faults.replace(&format!(" with {ADDRESS}#"), "").replace(ADDRESS, "");
    let words: Vec<&str> = faults.split_whitespace().collect();
    text::clip(&words.join(" "), LONGEST_REASON).into_owned()
}
