//! The lines of JSON that answer a request to `api/chat`, and the reply that they make.

use serde_json::Value;

use crate::protocol::{Call, Reply, Stop, Usage};
use crate::provider::dialect::{Decoder, opaque};
use crate::provider::error::ProviderError;
use crate::provider::json::{list, number, string};
use crate::text;

/// The `Decoder` of one reply, which it builds as the lines come.
#[derive(Default)]
pub struct OllamaDecoder {
    ended: bool,
}

impl Decoder for OllamaDecoder {
    fn event(&mut self, event: &Value, reply: &mut Reply) -> Result<(), ProviderError> {
        let message = &event["message"];
        reply.text += string(&message["content"]);
        if let Some(thinking) = message["thinking"].as_str() {
            reply.reasoning += thinking;
            // This marks the reasoning as this model's own, which it is sent back.
            reply.opaque = Some(opaque(Value::Null));
        }
        for call in list(&message["tool_calls"]) {
            let id = string(&call["id"]).to_owned();
            let name = string(&call["function"]["name"]).to_owned();
            reply.calls.push(Call::new(id, name, text::of_json(&call["function"]["arguments"])));
        }
        if event["done"] == true {
            reply.stop = if event["done_reason"] == "length" { Stop::Length } else { Stop::End };
            reply.usage = Some(Usage {
                input: number(&event["prompt_eval_count"]),
                output: number(&event["eval_count"]),
                ..Usage::default()
            });
            self.ended = true;
        }
        Ok(())
    }

    fn is_closed(&self) -> bool {
        self.ended
    }

    fn finish(&mut self, _: &mut Reply, _: bool) -> Result<(), ProviderError> {
        if self.ended { Ok(()) } else { Err(ProviderError::cut_short()) }
    }
}
