//! The providers that elpis knows by name.

use reqwest::Url;

use crate::protocol::Wire;

/// A company that serves models at a well-known address.
pub struct Vendor {
    pub name: &'static str,
    pub wire: Wire,
    pub base_url: &'static str,
    pub variables: VendorVariables,
    /// A part of the names of those of its models that suit coding best at a fair price.
    pub favourite: &'static str,
}

/// The variables that a vendor's own tools read, where elpis does too.
pub struct VendorVariables {
    pub key: Option<&'static str>,
    /// A second name for the key. This and the rest count only in the user's own settings.
    pub other_key: Option<&'static str>,
    pub address: Option<&'static str>,
    pub headers: Option<&'static str>,
}

impl VendorVariables {
    const NONE: Self = Self { key: None, other_key: None, address: None, headers: None };

    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.key, self.other_key].into_iter().flatten()
    }

    pub fn all(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys().chain(self.address).chain(self.headers)
    }
}

/// A vendor that speaks OpenAI's Chat Completions.
const fn compatible(name: &'static str, base_url: &'static str, favourite: &'static str) -> Vendor {
    Vendor { name, wire: Wire::Chat, base_url, variables: VendorVariables::NONE, favourite }
}

pub const VENDORS: [Vendor; 10] = [
    Vendor {
        name: "OpenAI",
        wire: Wire::Responses,
        base_url: "https://api.openai.com/v1",
        variables: VendorVariables {
            key: Some("OPENAI_API_KEY"),
            address: Some("OPENAI_BASE_URL"),
            ..VendorVariables::NONE
        },
        favourite: "gpt-",
    },
    Vendor {
        name: "Anthropic",
        wire: Wire::Anthropic,
        base_url: "https://api.anthropic.com/v1",
        variables: VendorVariables {
            key: Some("ANTHROPIC_API_KEY"),
            other_key: Some("ANTHROPIC_AUTH_TOKEN"),
            address: Some("ANTHROPIC_BASE_URL"),
            headers: Some("ANTHROPIC_CUSTOM_HEADERS"),
        },
        favourite: "sonnet",
    },
    Vendor {
        name: "Gemini",
        wire: Wire::Gemini,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        variables: VendorVariables {
            key: Some("GEMINI_API_KEY"),
            other_key: Some("GOOGLE_API_KEY"),
            ..VendorVariables::NONE
        },
        favourite: "flash",
    },
    compatible("DeepSeek", "https://api.deepseek.com", "deepseek"),
    compatible("Qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "coder"),
    compatible("Kimi", "https://api.moonshot.ai/v1", "kimi"),
    compatible("Z.AI", "https://api.z.ai/api/paas/v4", "glm"),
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
            VENDORS.iter().find(|vendor| vendor.wire == wire && vendor.variables.key.is_some());
        native.unwrap_or(&VENDORS[0])
    }
}
