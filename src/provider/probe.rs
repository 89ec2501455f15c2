//! Checking that an endpoint, a key and a model's name work together, tools included.

use serde_json::json;

use super::client::Client;
use super::error::ProviderError;
use crate::protocol::{Message, Reply, Request, Result, ToolSpec};

const SYSTEM: &str = "Do as you are asked, and answer in one word.";

/// How far a model went along with the probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probed {
    /// It called the tool, and took the result.
    CalledTool,
    /// Its server took the tool, but the model answered without it.
    OnlyAnswered,
}

impl Client {
    /// Asks the model to call a tool, and sends the result back.
    pub async fn probe(&self) -> Result<Probed> {
        self.try_tool().await.map_err(|error| error.explain(&self.model()))
    }

    async fn try_tool(&self) -> Result<Probed, ProviderError> {
        let tools = [ToolSpec {
            name: "get_time".to_owned(),
            description: "Get the time in a city.".to_owned(),
            parameters: json!({
                "type": "object",
                "properties": {"city": {"type": "string"}},
                "required": ["city"],
            }),
        }];
        let ask = async |messages: &[Message]| {
            let messages = messages.iter().collect();
            let request = Request { system: SYSTEM, tools: &tools, messages, ..Request::default() };
            self.send_once(&request).await
        };
        let mut messages = vec![Message::user("Call get_time for Paris.".to_owned())];
        let Reply { text, reasoning, calls, opaque, .. } = ask(&messages).await?;
        if calls.is_empty() {
            return Ok(Probed::OnlyAnswered);
        }
        messages.push(Message::Assistant { text, reasoning, calls: calls.clone(), opaque });
        for call in calls {
            messages.push(Message::Tool {
                call: call.id,
                name: call.name,
                text: "noon".to_owned(),
                ok: true,
                images: Vec::new(),
            });
        }
        ask(&messages).await?;
        Ok(Probed::CalledTool)
    }
}
