//! A request as the scripted server received it, and the protocol that it is in.

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub path: String,
    /// In lower case, a line each.
    pub headers: String,
    pub body: Value,
}

impl Request {
    pub fn text(&self) -> String {
        self.body.to_string()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The history, in whichever field its protocol has it.
    pub fn messages(&self) -> &[Value] {
        ["messages", "input", "contents"]
            .iter()
            .find_map(|field| self.body[field].as_array())
            .unwrap()
    }

    /// The text of the last message, without the note that a first prompt starts with.
    pub fn last_words(&self) -> String {
        let text = self.messages().last().unwrap()["content"].as_str().unwrap();
        let note =
            text.strip_prefix("<elpis>Date:").and_then(|rest| rest.split_once("</elpis>\n\n"));
        note.map_or(text, |(_, words)| words).to_owned()
    }

    /// The tool results of a Chat Completions or Ollama request.
    pub fn results(&self) -> Vec<String> {
        let results = self.messages().iter().filter(|message| message["role"] == "tool");
        results.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }
}

/// A model protocol.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wire {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

impl Wire {
    pub const ALL: [(Self, &str); 5] = [
        (Self::Chat, "openai-chat"),
        (Self::Responses, "openai-responses"),
        (Self::Anthropic, "anthropic"),
        (Self::Gemini, "gemini"),
        (Self::Ollama, "ollama"),
    ];

    pub fn of(request: &Request) -> Option<Self> {
        let path = request.path.split('?').next().unwrap();
        let routes = [
            ("/v1/chat/completions", Self::Chat),
            ("/v1/responses", Self::Responses),
            ("/v1/messages", Self::Anthropic),
            (":streamRawPredict", Self::Anthropic),
            ("/api/chat", Self::Ollama),
        ];
        if request.path.ends_with(":streamGenerateContent?alt=sse") {
            return Some(Self::Gemini);
        }
        // Only the clouds have anything before the version.
        let path = path.trim_start_matches("/openai").trim_start_matches("/anthropic");
        let is_at =
            |route: &str| path == route || (route.starts_with(':') && path.ends_with(route));
        routes.into_iter().find(|(route, _)| is_at(route)).map(|(_, wire)| wire)
    }
}
