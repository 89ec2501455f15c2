//! The providers that elpis knows by name.

use reqwest::Url;

use crate::protocol::Wire;

/// A company that serves models at a well-known address.
pub struct Vendor {
    pub name: &'static str,
    pub wire: Wire,
    pub base_url: &'static str,
    /// The variable in which its own tools look for a key, where elpis does too.
    pub key_variable: Option<&'static str>,
    /// A part of the names of those of its models that suit coding best at a fair price.
    pub favourite: &'static str,
}

/// A vendor that speaks OpenAI's Chat Completions.
const fn compatible(name: &'static str, base_url: &'static str, favourite: &'static str) -> Vendor {
    Vendor { name, wire: Wire::Chat, base_url, key_variable: None, favourite }
}

pub const VENDORS: [Vendor; 8] = [
    Vendor {
        name: "OpenAI",
        wire: Wire::Responses,
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        favourite: "gpt-",
    },
    Vendor {
        name: "Anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
        favourite: "sonnet",
    },
    Vendor {
        name: "Gemini",
        wire: Wire::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: Some("GEMINI_API_KEY"),
        favourite: "flash",
    },
    compatible("DeepSeek", "https://api.deepseek.com", "deepseek"),
    compatible("Qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "coder"),
    compatible("OpenRouter", "https://openrouter.ai/api/v1", "sonnet"),
    compatible("Groq", "https://api.groq.com/openai/v1", "gpt-oss"),
    compatible("Mistral", "https://api.mistral.ai/v1", "devstral"),
];

impl Vendor {
    /// The vendor whose own address this is.
    pub fn at(url: &Url) -> Option<&'static Self> {
        let is_own = |vendor: &&Self| {
            Url::parse(vendor.base_url).is_ok_and(|own| own.origin() == url.origin())
        };
        VENDORS.iter().find(is_own)
    }

    /// The vendor whose protocol this is. Both of OpenAI's, and any other, give OpenAI.
    pub fn of(wire: Wire) -> &'static Self {
        let native =
            VENDORS.iter().find(|vendor| vendor.wire == wire && vendor.key_variable.is_some());
        native.unwrap_or(&VENDORS[0])
    }
}
