//! A server's request for input, which the protocol calls elicitation. Its many kinds of schema
//! become a `Form` of plain `Field`s, and the user's answer is a `Reply`.

use std::borrow::Cow;

use rmcp::model::{
    ConstTitle, ElicitRequestParams, ElicitationSchema, EnumSchema, MultiSelectEnumSchema,
    PrimitiveSchemaDefinition, SingleSelectEnumSchema,
};
use serde_json::{Map, Value};

/// What a server wants to know.
pub struct Form {
    pub message: String,
    /// `None` if the request is of a kind that elpis cannot show, such as a visit to a web page.
    pub fields: Option<Vec<Field>>,
}

/// One value that a form asks for.
pub struct Field {
    pub name: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub kind: FieldKind,
    pub default: Option<Value>,
    pub required: bool,
}

/// What a field takes. A boolean is a choice between `true` and `false`.
pub enum FieldKind {
    Text,
    Integer,
    Number,
    OneOf(Vec<Choice>),
    SeveralOf(Vec<Choice>),
}

/// A value that can be picked, and what the user sees of it.
pub struct Choice {
    pub label: String,
    pub value: Value,
}

/// The user's answer to a form.
pub enum Reply {
    /// The values, by the names of their fields.
    Accept(Map<String, Value>),
    Decline,
    /// The dialog was closed without a decision.
    Cancel,
}

impl Form {
    pub fn new(request: ElicitRequestParams) -> Self {
        match request {
            ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } => {
                Self { message, fields: fields(requested_schema) }
            }
            ElicitRequestParams::UrlElicitationParams { message, .. } => {
                Self { message, fields: None }
            }
            _ => Self { message: String::new(), fields: None },
        }
    }
}

/// The fields, in the order in which the server wrote them.
fn fields(mut schema: ElicitationSchema) -> Option<Vec<Field>> {
    let required = schema.required.unwrap_or_default();
    let names = match schema.property_order {
        Some(names) => names,
        None => schema.properties.keys().cloned().collect(),
    };
    let mut fields = Vec::new();
    for name in names {
        let field = Field::from_schema(schema.properties.remove(&name)?)?;
        fields.push(Field { required: required.contains(&name), name, ..field });
    }
    Some(fields)
}

impl Field {
    /// A field that has no name yet. `None` if it is of an unknown kind.
    fn from_schema(schema: PrimitiveSchemaDefinition) -> Option<Self> {
        Some(match schema {
            PrimitiveSchemaDefinition::String(text) => {
                Self::new(FieldKind::Text, text.title, text.description, text.default)
            }
            PrimitiveSchemaDefinition::Integer(number) => {
                Self::new(FieldKind::Integer, number.title, number.description, number.default)
            }
            PrimitiveSchemaDefinition::Number(number) => {
                Self::new(FieldKind::Number, number.title, number.description, number.default)
            }
            PrimitiveSchemaDefinition::Boolean(flag) => {
                let kind = FieldKind::OneOf(untitled(vec![true, false]));
                Self::new(kind, flag.title, flag.description, flag.default)
            }
            PrimitiveSchemaDefinition::Enum(list) => return Self::from_list(list),
            _ => return None,
        })
    }

    fn from_list(schema: EnumSchema) -> Option<Self> {
        Some(match schema {
            EnumSchema::Legacy(list) => {
                let kind = FieldKind::OneOf(untitled(list.enum_));
                Self::new(kind, list.title, list.description, list.default)
            }
            EnumSchema::Single(SingleSelectEnumSchema::Untitled(list)) => {
                let kind = FieldKind::OneOf(untitled(list.enum_));
                Self::new(kind, list.title, list.description, list.default)
            }
            EnumSchema::Single(SingleSelectEnumSchema::Titled(list)) => {
                let kind = FieldKind::OneOf(titled(list.one_of));
                Self::new(kind, list.title, list.description, list.default)
            }
            EnumSchema::Multi(MultiSelectEnumSchema::Untitled(list)) => {
                let kind = FieldKind::SeveralOf(untitled(list.items.enum_));
                Self::new(kind, list.title, list.description, list.default)
            }
            EnumSchema::Multi(MultiSelectEnumSchema::Titled(list)) => {
                let kind = FieldKind::SeveralOf(titled(list.items.any_of));
                Self::new(kind, list.title, list.description, list.default)
            }
            _ => return None,
        })
    }

    fn new(
        kind: FieldKind,
        title: Option<Cow<str>>,
        description: Option<Cow<str>>,
        default: Option<impl Into<Value>>,
    ) -> Self {
        Self {
            name: String::new(),
            title: title.map(Cow::into_owned),
            description: description.map(Cow::into_owned),
            kind,
            default: default.map(Into::into),
            required: false,
        }
    }

    /// The value that typed text stands for. `None` if a number is wanted and it is not one.
    pub fn parse(&self, typed: &str) -> Option<Value> {
        match self.kind {
            FieldKind::Integer => typed.parse::<i64>().ok().map(Value::from),
            FieldKind::Number => serde_json::from_str(typed).ok().map(Value::Number),
            FieldKind::Text | FieldKind::OneOf(_) | FieldKind::SeveralOf(_) => Some(typed.into()),
        }
    }
}

fn untitled(values: Vec<impl ToString + Into<Value>>) -> Vec<Choice> {
    let choices = values.into_iter();
    choices.map(|value| Choice { label: value.to_string(), value: value.into() }).collect()
}

fn titled(values: Vec<ConstTitle>) -> Vec<Choice> {
    let choices = values.into_iter();
    choices.map(|choice| Choice { label: choice.title, value: choice.const_.into() }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fields_of(properties: Value) -> Vec<Field> {
        let schema = json!({"type": "object", "properties": properties, "required": ["size"]});
        let request = json!({"message": "Which?", "requestedSchema": schema});
        Form::new(serde_json::from_value(request).unwrap()).fields.unwrap()
    }

    #[test]
    fn fields_keep_the_order_that_the_server_gave() {
        let fields = fields_of(json!({"size": {"type": "integer"}, "name": {"type": "string"}}));
        let found = Vec::from_iter(fields.iter().map(|field| (&*field.name, field.required)));
        assert_eq!(found, [("size", true), ("name", false)]);
    }

    #[test]
    fn a_titled_choice_shows_its_title_and_sends_its_value() {
        let items = json!({"anyOf": [{"const": "r", "title": "Red"}]});
        let fields = fields_of(json!({"colours": {"type": "array", "items": items}}));
        let FieldKind::SeveralOf(choices) = &fields[0].kind else { panic!("not a list") };
        assert_eq!(choices[0].label, "Red");
        assert_eq!(choices[0].value, "r");
    }
}
