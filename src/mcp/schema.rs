//! A server's tool in a form that every provider takes.

use serde_json::{Map, Value, json};

use crate::protocol::Hash;
use crate::text;

const LONGEST_NAME: usize = 64;
/// References may be circular, or double at every level.
const MOST_REFERENCES: u32 = 100;

/// The same whatever other tools there are. A name that had to change ends in a hash of the real one.
pub fn tool_name(server: &str, tool: &str) -> String {
    let wanted = format!("mcp__{server}__{tool}");
    let legal = wanted.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_");
    if legal == wanted && legal.len() <= LONGEST_NAME && !format!("{server}_").contains("__") {
        return legal;
    }
    format!(
        "{}_{}",
        text::head(&legal, LONGEST_NAME - 7),
        &Hash::of(format!("{server}\0{tool}")).0[..6]
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fitness {
    Sound,
    Repaired,
    /// It can be called only on demand, where no provider sees its schema.
    Unfit,
}

pub fn repair(given: &Value) -> (Value, Fitness) {
    let mut repair = Repair { root: given, fitness: Fitness::Sound, references: 0 };
    let mut schema = repair.schema(given);
    let mut properties = schema["properties"].as_object().cloned().unwrap_or_default();
    for union in ["anyOf", "oneOf", "allOf"] {
        if let Some(Value::Array(branches)) =
            schema.as_object_mut().and_then(|fields| fields.remove(union))
        {
            properties.extend(
                branches
                    .iter()
                    .filter_map(|branch| branch["properties"].as_object().cloned())
                    .flatten(),
            );
            repair.note(Fitness::Repaired);
        }
    }
    (schema["type"], schema["properties"]) = (json!("object"), properties.into());
    (schema, repair.fitness)
}

struct Repair<'a> {
    root: &'a Value,
    fitness: Fitness,
    references: u32,
}

impl Repair<'_> {
    fn note(&mut self, fitness: Fitness) {
        self.fitness = self.fitness.max(fitness);
    }

    /// Always an object.
    fn schema(&mut self, given: &Value) -> Value {
        let Some(fields) = given.as_object() else {
            self.note(Fitness::Repaired);
            return json!({});
        };
        let mut repaired = Map::new();
        for (name, value) in fields {
            let value = match (name.as_str(), value) {
                ("$schema" | "$id" | "$defs" | "definitions", _) => continue,
                ("$ref", _) => {
                    self.references += 1;
                    let target =
                        value.as_str().and_then(|path| self.root.pointer(path.strip_prefix('#')?));
                    match target
                        .filter(|_| self.references <= MOST_REFERENCES)
                        .map(|target| self.schema(target))
                    {
                        Some(Value::Object(inner)) => repaired.extend(inner),
                        _ => self.note(Fitness::Unfit),
                    }
                    continue;
                }
                ("properties", Value::Object(properties)) => {
                    let is_legal = |key: &String| {
                        (1..=64).contains(&key.len())
                            && key.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
                    };
                    self.note(if properties.keys().all(is_legal) {
                        Fitness::Sound
                    } else {
                        Fitness::Unfit
                    });
                    Value::Object(
                        properties
                            .iter()
                            .map(|(key, schema)| (key.clone(), self.schema(schema)))
                            .collect(),
                    )
                }
                ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(branches)) => {
                    branches.iter().map(|branch| self.schema(branch)).collect()
                }
                ("items", _) | ("additionalProperties" | "not", Value::Object(_)) => {
                    self.schema(value)
                }
                ("required", Value::Bool(_) | Value::Null) => continue,
                _ => value.clone(),
            };
            repaired.insert(name.clone(), value);
        }
        if repaired.get("type").is_some_and(|kind| kind == "array") {
            repaired.entry("items").or_insert(json!({}));
        }
        repaired.into()
    }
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
        let seed = r##"{"anyOf":[{"properties":{"a":{"$ref":"#/$defs/A"},"b":true}}],"$defs":{"A":{"type":"array","items":[{"$ref":"#"}]}},"command":["a"],"env":{"A":"${B:-c}"},"timeout":9}"##;
        crate::text::fuzz::run(&[seed], |text| {
            let value = serde_json::from_str(text).unwrap_or_default();
            assert!(
                repair(&value).0["type"] == "object" && tool_name(text, text).len() <= LONGEST_NAME
            );
            _ = crate::mcp::config::Config::parse("s", &value, "/".as_ref(), |_| None);
        });
    }
}
