//! Reading JSON from servers that leave fields out or give them another type, and writing it.

use std::ops::Deref;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::sys::LogErr;

/// No real count is larger, and sums of counts this large cannot overflow.
const LARGEST_COUNT: u64 = 1 << 40;

/// A field that has its default value where it is missing, null or of another type.
///
/// It is for types that go through [`read`]: a parser of text could not go on after the error.
#[derive(Default)]
pub struct Lenient<T>(pub T);

/// A string that is empty where the server sent none.
pub type Text = Lenient<String>;

impl<'de, T: Deserialize<'de> + Default> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        match Option::deserialize(field) {
            Ok(Some(value)) => Ok(Self(value)),
            Ok(None) | Err(_) => Ok(Self::default()),
        }
    }
}

impl<T> Deref for Lenient<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A count or an index, which is zero where the server sent none.
#[derive(Clone, Copy, Default)]
pub struct Count(pub u64);

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        let count = Lenient::<u64>::deserialize(field)?;
        Ok(Self(count.0.min(LARGEST_COUNT)))
    }
}

/// The value as a `T`, or the default `T` if it has another shape.
pub fn read<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// A request body as text. This cannot fail, since every key in a body is a string.
pub fn write(body: &impl Serialize) -> String {
    serde_json::to_string(body).log_err().unwrap_or_default()
}

/// A field's text, which is empty where the field is missing or no string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A field's count, which is zero where the field is missing or no count.
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0).min(LARGEST_COUNT)
}

/// A field's items, of which there are none where the field is missing or no array.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object with these fields. Unlike `json!`, this moves its values in and does not copy them.
pub fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
}

/// An object without the fields that are null, since servers refuse those.
pub fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

/// Adds to a text field of an object, and creates the field if need be.
pub fn append(object: &mut Value, field: &str, piece: &str) {
    let Some(fields) = object.as_object_mut() else { return };
    match fields.entry(field).or_insert(Value::Null) {
        Value::String(text) => *text += piece,
        other => *other = piece.into(),
    }
}
