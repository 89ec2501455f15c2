//! Gemini's `generateContent`.

use serde_json::{Value, json};

use super::dialect::{
    self, Decoder, Dialect, by_role, extend, list, number, opaque, string, weave, without_nulls,
};
use super::target::{Quirk, Target, Turn};
use super::{Fault, OUR_ID};
use crate::config::Thinking;
use crate::protocol::{Call, Message, Reply, Request, Stop, Usage};
use crate::text;

/// What Google documents for a call that another model made, or that was rebuilt.
const UNSIGNED: &str = "skip_thought_signature_validator";

pub struct Gemini;

impl Dialect for Gemini {
    fn path(&self, model: &str) -> String {
        format!("models/{}:streamGenerateContent?alt=sse", model.trim_start_matches("models/"))
    }

    fn body(&self, target: &Target, request: &Request) -> Value {
        let declarations = dialect::tools(
            request,
            |tool| json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters}),
        );
        let mut body = json!({
            "generationConfig": without_nulls(json!({
                "temperature": target.temperature(),
                "maxOutputTokens": target.model.max_output,
                "thinkingConfig": thinking(target),
            })),
            "systemInstruction": {"parts": [{"text": request.system}]},
            "tools": declarations.is_array().then(|| json!([{"functionDeclarations": declarations}])),
        });
        let turns = target.turns(request);
        let is_result = |turn: &Turn| matches!(turn.message, Message::Tool { .. });
        let contents = turns.chunk_by(|a, b| is_result(a) && is_result(b)).map(|run| {
            let role =
                if matches!(run[0].message, Message::Assistant { .. }) { "model" } else { "user" };
            let images = run.iter().flat_map(|turn| &turn.images).map(
                |(media_type, data)| json!({"inlineData": {"mimeType": media_type, "data": data}}),
            );
            (role, run.iter().flat_map(parts).chain(images).collect())
        });
        body["contents"] = by_role(contents, "parts");
        without_nulls(body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<GeminiDecoder>::default()
    }
}

fn thinking(target: &Target) -> Option<Value> {
    let by_budget = target.model.name.contains("gemini-2") != target.has(Quirk::OtherThinking);
    Some(match target.thinking() {
        None if target.has(Quirk::NoThinking) || target.facts.thinks == Some(false) => return None,
        None => json!({"includeThoughts": true}),
        Some(Thinking::Off) if by_budget => json!({"thinkingBudget": 0}),
        Some(Thinking::Off) => json!({"thinkingLevel": "MINIMAL"}),
        Some(Thinking::On { budget, .. }) if by_budget => {
            json!({"includeThoughts": true, "thinkingBudget": budget})
        }
        Some(Thinking::On { effort, .. }) => {
            json!({"includeThoughts": true, "thinkingLevel": effort.replace("max", "xhigh").to_uppercase()})
        }
    })
}

fn parts(turn: &Turn) -> Vec<Value> {
    let id = |id: &str| (!id.starts_with(OUR_ID)).then(|| id.to_owned());
    match turn.message {
        Message::User { text, .. } => vec![json!({"text": text})],
        Message::Tool { call, name, text, ok, .. } => {
            let response = json!({(if *ok { "output" } else { "error" }): text});
            vec![
                json!({"functionResponse": without_nulls(json!({"id": id(call), "name": name, "response": response}))}),
            ]
        }
        Message::Assistant { text, calls, .. } => {
            let said = Vec::from_iter((!text.is_empty()).then(|| json!({"text": text})));
            let fill = |stub: &Value, call: &Call| {
                let function = without_nulls(
                    json!({"id": id(&call.id), "name": call.name, "args": call.object()}),
                );
                without_nulls(
                    json!({"functionCall": function, "thoughtSignature": stub["thoughtSignature"]}),
                )
            };
            let is_call = |part: &Value| part["functionCall"].is_object();
            let mut parts = weave(turn.layout().unwrap_or(&said), calls, is_call, fill);
            if let Some(first) = parts
                .iter_mut()
                .find(|part| is_call(part))
                .filter(|first| first["thoughtSignature"].is_null())
            {
                first["thoughtSignature"] = json!(UNSIGNED);
            }
            parts
        }
    }
}

#[derive(Default)]
struct GeminiDecoder {
    /// A signature goes back on the part that carried it.
    parts: Vec<Value>,
    ended: bool,
}

impl Decoder for GeminiDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), Fault> {
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        list(&candidate["content"]["parts"]).iter().for_each(|part| self.add_part(part, reply));
        if usage.is_object() {
            reply.usage = Some(Usage {
                input: number(&usage["promptTokenCount"]),
                cached: number(&usage["cachedContentTokenCount"]),
                cache_write: 0,
                output: number(&usage["candidatesTokenCount"])
                    + number(&usage["thoughtsTokenCount"]),
            });
        }
        reply.stop = match string(&candidate["finishReason"]) {
            _ if event["promptFeedback"]["blockReason"].is_string() => Stop::Refusal,
            "" => return Ok(()),
            "STOP" => Stop::End,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Length,
            reason @ ("MALFORMED_FUNCTION_CALL"
            | "UNEXPECTED_TOOL_CALL"
            | "MISSING_THOUGHT_SIGNATURE"
            | "OTHER") => {
                return Err(Fault::passing(reason.to_owned()));
            }
            _ => Stop::Refusal,
        };
        self.ended = true;
        Ok(())
    }

    fn finish(&mut self, reply: &mut Reply, _: bool) -> Result<(), Fault> {
        if self.parts.iter().any(|part| part["thoughtSignature"].is_string()) {
            reply.opaque = opaque(std::mem::take(&mut self.parts).into());
        }
        if self.ended { Ok(()) } else { Err(Fault::cut()) }
    }
}

impl GeminiDecoder {
    fn add_part(&mut self, part: &Value, reply: &mut Reply) {
        let (text, call, signature) =
            (string(&part["text"]), &part["functionCall"], &part["thoughtSignature"]);
        let is_thought = part["thought"] == true;
        *(if is_thought { &mut reply.reasoning } else { &mut reply.text }) += text;
        if call.is_object() {
            reply.calls.push(Call {
                id: string(&call["id"]).to_owned(),
                name: string(&call["name"]).to_owned(),
                arguments: text::of_json(&call["args"]),
            });
            self.parts.push(json!({"functionCall": {}, "thoughtSignature": signature}));
        } else if signature.is_string() {
            self.parts.push(part.clone());
        } else if !is_thought && !text.is_empty() {
            match self
                .parts
                .last_mut()
                .filter(|last| last["text"].is_string() && last["thoughtSignature"].is_null())
            {
                Some(last) => extend(last, "text", text),
                None => self.parts.push(json!({"text": text})),
            }
        }
    }
}
