//! A call's arguments, while they are put into our terms.

use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

/// Puts our argument in the place of theirs, unless ours is given too.
pub fn replace(fields: &mut Fields, theirs: &str, ours: &str, value: Value) {
    if fields.get(ours).is_none_or(Value::is_null) {
        fields.shift_remove(theirs);
        fields.insert(ours.to_owned(), value);
    }
}

/// A whole number, which may be in quotes.
pub fn number(fields: &Fields, name: &str) -> Option<u64> {
    let value = fields.get(name)?;
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}
