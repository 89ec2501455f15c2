//! A server's tool in a form that every provider takes: a legal name, and a plain schema.

use serde_json::{Map, Value, json};

use crate::protocol::Hash;
use crate::text;

/// The limit for the name of a tool, and for that of a property.
const LONGEST_NAME: usize = 64;
const HASH_DIGITS: usize = 6;
/// References may be circular, or double at every level.
const MOST_REFERENCES: u32 = 100;

/// The name that a model calls a tool by. It is the same whatever other tools there are. A name
/// that had to change, or that another server's could equal, ends in a hash of the real one.
pub fn tool_name(server: &str, tool: &str) -> String {
    let wanted = format!("mcp__{server}__{tool}");
    let legal = wanted.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
    let is_ambiguous = server.contains("__") || server.ends_with('_');
    if legal == wanted && legal.len() <= LONGEST_NAME && !is_ambiguous {
        return legal;
    }
    let start = text::head(&legal, LONGEST_NAME - HASH_DIGITS - 1);
    let hash = Hash::of(format!("{server}\0{tool}"));
    format!("{start}_{}", &hash.0[..HASH_DIGITS])
}

/// How well providers take a tool's schema, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Sound,
    /// They take it after a change that lost some of its meaning.
    Repaired,
    /// The tool can be called only on demand, where no provider sees its schema.
    Unfit,
}

/// The schema as an object with properties, with no references and no union at its top.
pub fn repair(given: &Value) -> (Value, Fitness) {
    let mut repair = Repair { root: given, fitness: Fitness::Sound, references: 0 };
    let mut schema = repair.object(given);
    let mut properties = properties_of(schema.get("properties"));
    for union in ["anyOf", "oneOf", "allOf"] {
        if let Some(Value::Array(branches)) = schema.remove(union) {
            for branch in branches {
                properties.extend(properties_of(branch.get("properties")));
            }
            repair.note(Fitness::Repaired);
        }
    }
    schema.insert("type".to_owned(), json!("object"));
    schema.insert("properties".to_owned(), properties.into());
    (schema.into(), repair.fitness)
}

fn properties_of(field: Option<&Value>) -> Map<String, Value> {
    field.and_then(Value::as_object).cloned().unwrap_or_default()
}

/// A walk through one tool's schema.
struct Repair<'a> {
    root: &'a Value,
    /// The worst that has been found so far.
    fitness: Fitness,
    /// How many references have been followed.
    references: u32,
}

impl Repair<'_> {
    fn note(&mut self, fitness: Fitness) {
        self.fitness = self.fitness.max(fitness);
    }

    fn schema(&mut self, given: &Value) -> Value {
        self.object(given).into()
    }

    /// A schema that is not an object, such as `true`, becomes one that allows anything.
    fn object(&mut self, given: &Value) -> Map<String, Value> {
        let mut repaired = Map::new();
        let Some(keywords) = given.as_object() else {
            self.note(Fitness::Repaired);
            return repaired;
        };
        for (keyword, value) in keywords {
            if keyword == "$ref" {
                match self.follow(value) {
                    Some(target) => repaired.extend(target),
                    None => self.note(Fitness::Unfit),
                }
            } else if let Some(value) = self.keyword(keyword, value) {
                repaired.insert(keyword.clone(), value);
            }
        }
        if repaired.get("type").is_some_and(|kind| kind == "array") {
            repaired.entry("items").or_insert(json!({}));
        }
        repaired
    }

    /// The repaired value of a keyword, or `None` if it is left out.
    fn keyword(&mut self, keyword: &str, value: &Value) -> Option<Value> {
        match (keyword, value) {
            ("$schema" | "$id" | "$defs" | "definitions", _) => None,
            ("required", Value::Bool(_) | Value::Null) => None,
            ("properties", Value::Object(properties)) => Some(self.properties(properties)),
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(branches)) => {
                Some(branches.iter().map(|branch| self.schema(branch)).collect())
            }
            ("items", _) | ("additionalProperties" | "not", Value::Object(_)) => {
                Some(self.schema(value))
            }
            _ => Some(value.clone()),
        }
    }

    /// What a reference points to. `None` if it points outside the schema, or is one too many.
    fn follow(&mut self, reference: &Value) -> Option<Map<String, Value>> {
        self.references += 1;
        if self.references > MOST_REFERENCES {
            return None;
        }
        let pointer = reference.as_str()?.strip_prefix('#')?;
        let target = self.root.pointer(pointer)?;
        Some(self.object(target))
    }

    fn properties(&mut self, given: &Map<String, Value>) -> Value {
        let mut repaired = Map::new();
        for (name, schema) in given {
            if !is_legal_property(name) {
                self.note(Fitness::Unfit);
            }
            repaired.insert(name.clone(), self.schema(schema));
        }
        repaired.into()
    }
}

fn is_legal_property(name: &str) -> bool {
    (1..=LONGEST_NAME).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_inlined_and_a_circle_is_set_aside() {
        let with = |definition: Value| {
            repair(&json!({"properties": {"a": {"$ref": "#/$defs/A"}}, "$defs": {"A": definition}}))
        };
        let inlined =
            json!({"properties": {"a": {"type": "array", "items": {}}}, "type": "object"});
        assert_eq!(with(json!({"type": "array"})), (inlined, Fitness::Sound));
        assert_eq!(with(json!({"items": {"$ref": "#/$defs/A"}})).1, Fitness::Unfit);
    }

    #[test]
    fn survives_fuzzing() {
        let seed = concat!(
            r##"{"anyOf":[{"properties":{"a":{"$ref":"#/$defs/A"},"b":true}}],"##,
            r##""$defs":{"A":{"type":"array","items":[{"$ref":"#"}]}},"##,
            r##""command":["a"],"env":{"A":"${B:-c}"},"timeout":9}"##,
        );
        crate::text::fuzz::run(&[seed], |text| {
            let value = serde_json::from_str(text).unwrap_or_default();
            assert_eq!(repair(&value).0["type"], "object");
            assert!(tool_name(text, text).len() <= LONGEST_NAME);
            _ = crate::mcp::config::Config::parse("s", &value, "/".as_ref(), |_| None);
        });
    }
}
