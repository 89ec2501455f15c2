//! Reasoning and tool calls that a model writes into its text, because its server does not parse them.

use serde_json::{Map, Value, json};

use super::dialect::string;
use crate::protocol::{Call, Reply};
use crate::text;

const THINK: (&str, &str) = ("<think>", "</think>");
const CALL_TAGS: [&str; 3] = ["<tool_call>", "<function=", "[TOOL_CALLS]"];
/// An answer that starts so, whatever its spacing, may be nothing but a call.
const BARE_CALLS: [&str; 2] = ["{\"name\"", "[{\"name\""];

#[derive(Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Thinking,
    Text,
    /// The rest is kept back until the end, when it turns out to be calls or text.
    Held,
}

pub struct Tags {
    tools: Vec<String>,
    place: Place,
    pending: String,
}

impl Tags {
    pub fn new(tools: Vec<String>) -> Self {
        Self { tools, place: Place::Start, pending: String::new() }
    }

    /// Adds whatever is certain to be text or reasoning.
    pub fn feed(&mut self, piece: &str, reply: &mut Reply) {
        self.pending += piece;
        loop {
            let start = self.pending.trim_start();
            let packed =
                || String::from_iter(start.chars().take(40).filter(|c| !c.is_whitespace()));
            match self.place {
                Place::Start if start.starts_with(THINK.0) => {
                    (self.pending, self.place) =
                        (start[THINK.0.len()..].to_owned(), Place::Thinking);
                }
                Place::Start if BARE_CALLS.iter().any(|mark| packed().starts_with(mark)) => {
                    self.place = Place::Held
                }
                Place::Start
                    if THINK.0.starts_with(start)
                        || BARE_CALLS.iter().any(|mark| mark.starts_with(&packed())) =>
                {
                    return;
                }
                Place::Start => {
                    self.pending = if reply.reasoning.is_empty() {
                        self.pending.clone()
                    } else {
                        start.to_owned()
                    };
                    self.place = Place::Text;
                }
                Place::Thinking => {
                    let Some(tag) = self.pass_until(&[THINK.1], &mut reply.reasoning) else {
                        return;
                    };
                    self.pending.drain(..tag.len());
                    self.place = Place::Start;
                }
                Place::Text => match self.pass_until(&CALL_TAGS, &mut reply.text) {
                    None => return,
                    Some(tag) if ends_in_code(&reply.text) => {
                        reply.text.extend(self.pending.drain(..tag.len()))
                    }
                    Some(_) => self.place = Place::Held,
                },
                Place::Held => return,
            }
        }
    }

    /// Moves on the text before the first of these tags, or all that cannot be the start of one.
    fn pass_until(&mut self, tags: &[&'static str], out: &mut String) -> Option<&'static str> {
        let may_start = |at: &usize| {
            let rest = &self.pending[*at..];
            tags.iter().any(|tag| rest.starts_with(tag) || tag.starts_with(rest))
        };
        let end = self.pending.match_indices(['<', '[']).map(|(at, _)| at).find(may_start);
        out.extend(self.pending.drain(..end.unwrap_or(self.pending.len())));
        tags.iter().copied().find(|tag| self.pending.starts_with(tag))
    }

    /// Returns whether calls were found. What a template opened for the model has only its closing tag.
    pub fn finish(self, reply: &mut Reply) -> bool {
        let may_call =
            self.place == Place::Held && reply.calls.is_empty() && !self.tools.is_empty();
        let found = may_call.then(|| self.calls()).flatten();
        let has_calls = found.is_some();
        match (found, self.place) {
            (Some((calls, rest)), _) => {
                (reply.calls, reply.text) = (calls, format!("{}{rest}", reply.text))
            }
            (None, Place::Thinking) => reply.reasoning += &self.pending,
            (None, _) => reply.text += &self.pending,
        }
        if let Some((thought, answer)) = reply.text.split_once(THINK.1)
            && reply.reasoning.is_empty()
            && !thought.contains(THINK.0)
            && thought.ends_with('\n')
            && !ends_in_code(thought)
        {
            (reply.reasoning, reply.text) = (thought.to_owned(), answer.trim_start().to_owned());
        }
        has_calls
    }

    /// The calls at the start of what was held, and the text after them.
    fn calls(&self) -> Option<(Vec<Call>, String)> {
        let (mut calls, mut rest) = (Vec::new(), self.pending.trim_start());
        let is_bare = rest.starts_with(['{', '[']) && !rest.starts_with(CALL_TAGS[2]);
        loop {
            let body = [CALL_TAGS[0], CALL_TAGS[2]]
                .iter()
                .find_map(|tag| rest.strip_prefix(tag))
                .map(str::trim_start);
            let Some((found, after)) = xml_call(body.unwrap_or(rest))
                .or_else(|| json_calls(body.or(is_bare.then_some(rest))?))
            else {
                break;
            };
            calls.extend(found);
            rest = after.trim_start().trim_start_matches("</tool_call>").trim_start();
        }
        // Without tags, only an answer that is nothing but calls of real tools counts.
        let is_sure = !is_bare
            || (rest.is_empty() && calls.iter().all(|call| self.tools.contains(&call.name)));
        (is_sure && !calls.is_empty()).then(|| (calls, rest.to_owned()))
    }
}

fn ends_in_code(text: &str) -> bool {
    let fences = text
        .lines()
        .filter(|line| ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)));
    fences.count() % 2 == 1
        || text.rsplit('\n').next().is_some_and(|line| line.matches('`').count() % 2 == 1)
}

/// `{"name": …, "arguments": {…}}`, or a list of such.
fn json_calls(text: &str) -> Option<(Vec<Call>, &str)> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let value = values.next()?.ok()?;
    let call = |call: &Value| {
        let given = call.get("arguments").or(call.get("parameters"))?;
        Some(Call {
            id: String::new(),
            name: string(call.get("name")?).to_owned(),
            arguments: text::of_json(given),
        })
    };
    let calls = value
        .as_array()
        .map_or(std::slice::from_ref(&value), Vec::as_slice)
        .iter()
        .map(call)
        .collect::<Option<_>>()?;
    Some((calls, &text[values.byte_offset()..]))
}

/// `<function=NAME><parameter=KEY>VALUE</parameter></function>`.
fn xml_call(text: &str) -> Option<(Vec<Call>, &str)> {
    let (inner, after) = text.strip_prefix(CALL_TAGS[1])?.split_once("</function>")?;
    let (name, mut rest) = inner.split_once('>')?;
    let mut given = Map::new();
    while let Some((_, parameter)) = rest.split_once("<parameter=") {
        let ((key, value), next) = parameter
            .split_once("</parameter>")
            .and_then(|(own, next)| Some((own.split_once('>')?, next)))?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        given.insert(key.to_owned(), json!(value.strip_suffix('\n').unwrap_or(value)));
        rest = next;
    }
    let arguments =
        if given.is_empty() { rest.trim().to_owned() } else { Value::Object(given).to_string() };
    Some((vec![Call { id: String::new(), name: name.to_owned(), arguments }], after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_found_however_the_text_is_split() {
        let call = r#"{"name": "read", "arguments": {"path": "é"}}"#;
        let fenced =
            format!("Like so:\n```\n<tool_call>{call}</tool_call>\n```\nor `<tool_call>{call}`");
        let (unknown, cut) = (call.replace("read", "other"), format!("<tool_call>{}", &call[..30]));
        for (given, reasoning, text, calls) in [
            ("<think>hm</think>\n\nYes <b>.", "hm", "Yes <b>.", 0),
            ("hm\n</think>\n\nYes.", "hm\n", "Yes.", 0),
            ("It ends with </think>.", "", "It ends with </think>.", 0),
            ("<think>never closed <", "never closed <", "", 0),
            (
                &format!(
                    "Look.<tool_call>\n{call}\n</tool_call>\n<tool_call>[{call}]</tool_call>Ok"
                ),
                "",
                "Look.Ok",
                2,
            ),
            (
                "<tool_call>\n<function=read>\n<parameter=path>\né\n</parameter>\n</function>\n</tool_call>",
                "",
                "",
                1,
            ),
            (&format!("[TOOL_CALLS][{call}]"), "", "", 1),
            (call, "", "", 1),
            (&format!("[\n  {{\n    {}\n]", &call[1..]), "", "", 1),
            ("[ ] done", "", "[ ] done", 0),
            (&unknown, "", &unknown, 0),
            (&cut, "", &cut, 0),
            (&fenced, "", &fenced, 0),
        ] {
            for size in [1, 3, 1000] {
                let (mut tags, mut reply) = (Tags::new(vec!["read".to_owned()]), Reply::default());
                let letters: Vec<char> = given.chars().collect();
                letters
                    .chunks(size)
                    .for_each(|piece| tags.feed(&String::from_iter(piece), &mut reply));
                tags.finish(&mut reply);
                assert_eq!(
                    (&*reply.reasoning, &*reply.text, reply.calls.len()),
                    (reasoning, text, calls),
                    "{given}"
                );
                assert!(
                    reply
                        .calls
                        .iter()
                        .all(|call| call.name == "read" && call.object()["path"] == "é")
                );
            }
        }
    }

    #[test]
    fn survives_fuzzing() {
        let seeds = [
            "<think>a</think>b\n```\n<tool_call>[{\"name\": \"f\", \"arguments\": {}}]</tool_call>",
            "<function=f><parameter=a>b</parameter></function>",
        ];
        crate::text::fuzz::run(&seeds, |text| {
            let (mut tags, mut reply) = (Tags::new(vec!["f".to_owned()]), Reply::default());
            text.split_inclusive(['<', 'o']).for_each(|piece| tags.feed(piece, &mut reply));
            tags.finish(&mut reply);
        });
    }
}
