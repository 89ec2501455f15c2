//! A tool's schema, and a call's arguments read against it.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::context::Context;
use super::prepared::{OrError, PreparedCall};
use super::tool::Tool;
use crate::protocol::Call;
use crate::text;

/// The schema of an argument type, with only what every provider takes and a model needs.
pub fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let derived = settings.into_generator().into_root_schema_for::<T>();
    let mut schema = compact(derived.as_value());
    // The type's own comment is for the reader of its code.
    schema.shift_remove("description");
    schema.entry("required").or_insert(json!([]));
    schema.into()
}

fn compact(schema: &Value) -> Map<String, Value> {
    let mut kept = Map::new();
    for key in ["type", "enum", "items", "properties", "required", "description"] {
        let value = match (key, &schema[key]) {
            (_, Value::Null) => continue,
            // An optional field's type is listed together with null.
            ("type", Value::Array(types)) => types[0].clone(),
            ("items", items) => compact(items).into(),
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), compact(field))).collect()
            }
            (_, value) => value.clone(),
        };
        kept.insert(key.to_owned(), value);
    }
    kept
}

/// Has the tool prepare the call. The outcome names the arguments that the tool does not take.
pub fn prepare<T: Tool>(
    context: &mut Context,
    call: &Call,
    schema: &Value,
) -> OrError<PreparedCall> {
    let fields = parse(call, schema)?;
    let mut ignored = Vec::new();
    for (name, value) in &fields {
        let is_taken = schema["properties"].get(name).is_some() || T::UNLISTED.contains(&&**name);
        if !is_taken && !value.is_null() {
            ignored.push(name.clone());
        }
    }
    let outcome = from_fields::<T>(fields, call, schema).and_then(|tool| tool.prepare(context));
    if ignored.is_empty() {
        return outcome;
    }
    let remark = format!("ignored arguments: {}", text::some_of(ignored));
    match outcome {
        Ok(prepared) => Ok(PreparedCall { ignored: Some(remark), ..prepared }),
        Err(error) => Err(format!("{error}\n[{remark}]")),
    }
}

pub fn typed<T: DeserializeOwned>(call: &Call, schema: &Value) -> OrError<T> {
    from_fields(parse(call, schema)?, call, schema)
}

fn from_fields<T: DeserializeOwned>(
    fields: Map<String, Value>,
    call: &Call,
    schema: &Value,
) -> OrError<T> {
    serde_json::from_value(fields.into()).map_err(|error| {
        format!("Bad arguments: {error}. {} takes {}", call.name, schema["properties"])
    })
}

pub fn parse(call: &Call, schema: &Value) -> OrError<Map<String, Value>> {
    match serde_json::from_str(&call.arguments) {
        Ok(Value::Object(fields)) => Ok(coerce(fields, schema)),
        Ok(_) => Err("The arguments must be a JSON object.".to_owned()),
        Err(error) => Err(format!(
            "The arguments are not valid JSON ({error}), or were cut off. Nothing was done. \
             Send the call again, in smaller parts if it was long."
        )),
    }
}

/// Forgives what weaker models do: a number, flag or list in quotes, and null for "not given".
fn coerce(given: Map<String, Value>, schema: &Value) -> Map<String, Value> {
    let mut fields = Map::new();
    for (name, value) in given {
        let value = match (schema["properties"][&name]["type"].as_str(), value) {
            (Some(_), Value::Null) => continue,
            (Some(wanted), Value::String(text)) if wanted != "string" => unquote(text),
            (_, value) => value,
        };
        fields.insert(name, value);
    }
    fields
}

fn unquote(text: String) -> Value {
    // Python's `True` is JSON's in lower case.
    let parsed = text.parse().or_else(|_| text.to_lowercase().parse());
    parsed.unwrap_or(Value::String(text))
}
