//! The messages of JSON-RPC, and how a line becomes one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Number, Value};

use crate::sys::LogErr;

/// The parameters of one method.
pub trait Method {
    const NAME: &'static str;
    /// `()` for a notification.
    type Response: DeserializeOwned;
}

/// One line, in either direction.
#[derive(Debug, PartialEq)]
pub enum Message {
    Request(Request),
    /// The id is `None` where the request was too broken to have one.
    Response {
        id: Option<Id>,
        outcome: Result<Value, Error>,
    },
}

/// A call of a method.
#[derive(Debug, PartialEq)]
pub struct Request {
    /// `None` for a notification, which gets no response.
    pub id: Option<Id>,
    pub method: String,
    pub params: Value,
}

/// What ties a response to its request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Id {
    Number(Number),
    Text(String),
}

/// Why a request failed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Error {
    pub code: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Box<Value>>,
}

/// A line that is no message.
#[derive(Debug, PartialEq)]
pub struct Malformed {
    pub id: Option<Id>,
    pub error: Error,
}

impl Error {
    pub const PARSE: i64 = -32700;
    pub const INVALID: i64 = -32600;
    pub const NO_METHOD: i64 = -32601;
    pub const BAD_PARAMETERS: i64 = -32602;
    pub const FAILED: i64 = -32603;
    /// Ours, for a peer that has gone.
    pub const CLOSED: i64 = -1;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string(), data: None }
    }
}

impl Request {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Error> {
        from_value(&self.params).map_err(|error| Error::new(Error::BAD_PARAMETERS, error))
    }
}

impl Malformed {
    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { id: None, error: Error::new(code, message) }
    }
}

impl Message {
    /// A message is told by the fields that it has. Codex leaves out `jsonrpc`, so none needs it.
    pub fn parse(line: &[u8]) -> Result<Self, Malformed> {
        let mut fields = match serde_json::from_slice(line) {
            Ok(Value::Object(fields)) => fields,
            Ok(_) => Map::new(),
            Err(error) => return Err(Malformed::new(Error::PARSE, error)),
        };
        let id = fields.get("id").and_then(|id| Id::deserialize(id).ok());
        if let Some(Value::String(method)) = fields.remove("method") {
            let params = fields.remove("params").unwrap_or_default();
            return Ok(Self::Request(Request { id, method, params }));
        }
        if let Some(error) = fields.get("error")
            && !error.is_null()
        {
            let error =
                Error::deserialize(error).unwrap_or_else(|_| Error::new(Error::FAILED, error));
            return Ok(Self::Response { id, outcome: Err(error) });
        }
        if let Some(result) = fields.remove("result") {
            return Ok(Self::Response { id, outcome: Ok(result) });
        }
        let error = Error::new(Error::INVALID, "Neither a request nor a response");
        Err(Malformed { id, error })
    }

    pub fn into_line(self) -> String {
        let mut fields = Map::new();
        let mut put = |name: &str, value| fields.insert(name.to_owned(), value);
        put("jsonrpc", "2.0".into());
        match self {
            Self::Request(request) => {
                if let Some(id) = request.id {
                    put("id", to_value(id));
                }
                put("method", request.method.into());
                put("params", request.params);
            }
            Self::Response { id, outcome } => {
                put("id", to_value(id));
                match outcome {
                    Ok(result) => put("result", result),
                    Err(error) => put("error", to_value(error)),
                };
            }
        }
        format!("{}\n", Value::Object(fields))
    }
}

/// Wire types hold only what JSON can, so this does not fail.
pub fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).log_err().unwrap_or_default()
}

/// Peers write `null` for an object in which they have nothing to say.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    if value.is_null() { T::deserialize(Value::Object(Map::new())) } else { T::deserialize(value) }
}

/// For `deserialize_with`, on a field whose message is still of use if it is null or malformed.
pub fn or_default<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    let Some(value) = Option::<Value>::deserialize(deserializer)? else {
        return Ok(T::default());
    };
    Ok(T::deserialize(value).log_err().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_survives_being_written_and_read() {
        for line in [
            r#"{"jsonrpc":"2.0","id":"a","method":"m","params":{}}"#,
            r#"{"jsonrpc":"2.0","method":"m","params":[1]}"#,
            r#"{"jsonrpc":"2.0","id":7,"result":null}"#,
            r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#,
        ] {
            assert_eq!(Message::parse(line.as_bytes()).unwrap().into_line().trim_end(), line);
        }
    }

    #[test]
    fn a_malformed_message_keeps_its_id() {
        let malformed = Message::parse(br#"{"id": "a", "error": null}"#).unwrap_err();
        assert_eq!(malformed.id, Some(Id::Text("a".to_owned())));
        assert_eq!(malformed.error.code, Error::INVALID);
    }
}
