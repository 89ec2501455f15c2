//! Reasoning and tool calls that a model writes into its text, because its server does not parse
//! them.

use serde_json::{Map, Value};

use super::json::string;
use crate::protocol::{Call, Reply};
use crate::text;

const THINK_OPEN: &str = "<think>";
const THINK_CLOSE: &str = "</think>";
const CALL_OPEN: &str = "<tool_call>";
const CALL_CLOSE: &str = "</tool_call>";
const FUNCTION_OPEN: &str = "<function=";
const CALL_LIST: &str = "[TOOL_CALLS]";
const CALL_TAGS: [&str; 3] = [CALL_OPEN, FUNCTION_OPEN, CALL_LIST];
/// An answer that starts so, whatever its spacing, may be nothing but a call.
const BARE_CALLS: [&str; 2] = ["{\"name\"", "[{\"name\""];

/// Where in the model's text the parser is.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Before the answer, where reasoning or a bare call may begin.
    Start,
    Thinking,
    Text,
    /// The rest is kept back until the end, when it turns out to be calls or text.
    Held,
}

/// Sorts the text of one reply into reasoning, text and calls, however it is cut into pieces.
pub struct TagParser {
    /// The names of the tools that the model was offered.
    tools: Vec<String>,
    state: State,
    /// The text that cannot be sorted yet.
    pending: String,
}

/// Calls that were found at the start of a text, and the text after them.
struct Parsed<'a> {
    calls: Vec<Call>,
    rest: &'a str,
}

impl TagParser {
    pub fn new(tools: Vec<String>) -> Self {
        Self { tools, state: State::Start, pending: String::new() }
    }

    /// Adds to the reply whatever is certain to be text or reasoning.
    pub fn feed(&mut self, piece: &str, reply: &mut Reply) {
        self.pending += piece;
        while let Some(next) = self.advance(reply) {
            self.state = next;
        }
    }

    /// Sorts what is left, and returns whether calls were found.
    pub fn finish(self, reply: &mut Reply) -> bool {
        let may_call =
            self.state == State::Held && reply.calls.is_empty() && !self.tools.is_empty();
        let mut found_calls = false;
        if may_call && let Some(Parsed { calls, rest }) = self.held_calls() {
            reply.calls = calls;
            reply.text += rest;
            found_calls = true;
        } else if self.state == State::Thinking {
            reply.reasoning += &self.pending;
        } else {
            reply.text += &self.pending;
        }
        split_unopened_reasoning(reply);
        found_calls
    }

    /// Reads up to the next change of state, and returns that state. `None` asks for more text.
    fn advance(&mut self, reply: &mut Reply) -> Option<State> {
        match self.state {
            State::Start => self.leave_start(reply),
            State::Thinking => {
                let tag = self.pass_until(&[THINK_CLOSE], &mut reply.reasoning)?;
                self.pending.drain(..tag.len());
                Some(State::Start)
            }
            State::Text => {
                let tag = self.pass_until(&CALL_TAGS, &mut reply.text)?;
                if !ends_in_code(&reply.text) {
                    return Some(State::Held);
                }
                reply.text.extend(self.pending.drain(..tag.len()));
                Some(State::Text)
            }
            State::Held => None,
        }
    }

    fn leave_start(&mut self, reply: &Reply) -> Option<State> {
        let start = self.pending.trim_start();
        if let Some(thought) = start.strip_prefix(THINK_OPEN) {
            self.pending = thought.to_owned();
            return Some(State::Thinking);
        }
        let unspaced: String = start.chars().take(40).filter(|c| !c.is_whitespace()).collect();
        if BARE_CALLS.iter().any(|mark| unspaced.starts_with(mark)) {
            return Some(State::Held);
        }
        let may_be_call = BARE_CALLS.iter().any(|mark| mark.starts_with(&unspaced));
        if may_be_call || THINK_OPEN.starts_with(start) {
            return None;
        }
        // The space between reasoning and the answer belongs to neither.
        if !reply.reasoning.is_empty() {
            self.pending = start.to_owned();
        }
        Some(State::Text)
    }

    /// Moves to `out` the text before the first of these tags, or all that cannot be the start of
    /// one. Returns the tag, if it has come whole.
    fn pass_until(&mut self, tags: &[&'static str], out: &mut String) -> Option<&'static str> {
        let may_start = |at: &usize| {
            let rest = &self.pending[*at..];
            tags.iter().any(|tag| rest.starts_with(tag) || tag.starts_with(rest))
        };
        let end = self.pending.match_indices(['<', '[']).map(|(at, _)| at).find(may_start);
        out.extend(self.pending.drain(..end.unwrap_or(self.pending.len())));
        tags.iter().copied().find(|tag| self.pending.starts_with(tag))
    }

    /// The calls at the start of what was held.
    fn held_calls(&self) -> Option<Parsed<'_>> {
        let mut calls = Vec::new();
        let mut rest = self.pending.trim_start();
        let is_bare = rest.starts_with(['{', '[']) && !rest.starts_with(CALL_LIST);
        while let Some(parsed) = next_calls(rest, is_bare) {
            calls.extend(parsed.calls);
            rest = parsed.rest.trim_start().trim_start_matches(CALL_CLOSE).trim_start();
        }
        // Without tags, only an answer that is nothing but calls of real tools counts.
        let is_only_real_calls =
            rest.is_empty() && calls.iter().all(|call| self.tools.contains(&call.name));
        if calls.is_empty() || (is_bare && !is_only_real_calls) {
            return None;
        }
        Some(Parsed { calls, rest })
    }
}

/// Moves reasoning out of the text where the chat template opened it for the model, so that it
/// has only its closing tag.
fn split_unopened_reasoning(reply: &mut Reply) {
    if let Some((thought, answer)) = reply.text.split_once(THINK_CLOSE)
        && reply.reasoning.is_empty()
        && !thought.contains(THINK_OPEN)
        && thought.ends_with('\n')
        && !ends_in_code(thought)
    {
        reply.reasoning = thought.to_owned();
        reply.text = answer.trim_start().to_owned();
    }
}

/// Whether the text ends inside Markdown code, where a tag is only being talked about.
fn ends_in_code(text: &str) -> bool {
    let is_fence = |line: &&str| ["```", "~~~"].iter().any(|f| line.trim_start().starts_with(f));
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    text.lines().filter(is_fence).count() % 2 == 1 || last_line.matches('`').count() % 2 == 1
}

/// The call, or list of calls, at the start of `text`. JSON needs a tag unless `is_bare`.
fn next_calls(text: &str, is_bare: bool) -> Option<Parsed<'_>> {
    let tagged = text.strip_prefix(CALL_OPEN).or(text.strip_prefix(CALL_LIST));
    let body = tagged.map_or(text, str::trim_start);
    if body.starts_with(FUNCTION_OPEN) {
        xml_call(body)
    } else if tagged.is_some() || is_bare {
        json_calls(body)
    } else {
        None
    }
}

/// `{"name": …, "arguments": {…}}`, or a list of such.
fn json_calls(text: &str) -> Option<Parsed<'_>> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let objects = match values.next()?.ok()? {
        Value::Array(objects) => objects,
        object => vec![object],
    };
    let mut calls = Vec::new();
    for object in objects {
        let name = string(object.get("name")?).to_owned();
        let arguments = object.get("arguments").or(object.get("parameters"))?;
        calls.push(Call::new(String::new(), name, text::of_json(arguments)));
    }
    Some(Parsed { calls, rest: &text[values.byte_offset()..] })
}

/// `<function=NAME><parameter=KEY>VALUE</parameter></function>`.
fn xml_call(text: &str) -> Option<Parsed<'_>> {
    let (function, rest) = text.strip_prefix(FUNCTION_OPEN)?.split_once("</function>")?;
    let (name, mut body) = function.split_once('>')?;
    let mut parameters = Map::new();
    while let Some((_, opened)) = body.split_once("<parameter=") {
        let (parameter, after) = opened.split_once("</parameter>")?;
        let (key, value) = parameter.split_once('>')?;
        let value = value.strip_prefix('\n').unwrap_or(value);
        let value = value.strip_suffix('\n').unwrap_or(value);
        parameters.insert(key.to_owned(), value.into());
        body = after;
    }
    let arguments = if parameters.is_empty() {
        body.trim().to_owned()
    } else {
        Value::Object(parameters).to_string()
    };
    let call = Call::new(String::new(), name.to_owned(), arguments);
    Some(Parsed { calls: vec![call], rest })
}
