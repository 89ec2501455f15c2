//! The file that holds a sign-in with ChatGPT.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files;
use crate::protocol::{Failure, Result};
use crate::text::t;

/// What is kept of a sign-in. The two ids outlast a logout.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Login {
    /// What OpenAI knows this installation by.
    pub host_id: String,
    /// What OpenAI issued at the first sign-in.
    pub client_id: Option<String>,
    /// Who is signed in. It stays when the tokens lapse, so that no API key is billed unasked.
    pub account: Option<String>,
    pub tokens: Option<Tokens>,
}

/// Each refresh replaces both.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    pub refresh: String,
    /// When the access token lapses, in seconds since 1970.
    pub expires: i64,
}

impl Login {
    pub fn path(home: &Path) -> PathBuf {
        home.join("chatgpt.json")
    }

    /// It is empty where there is no file.
    pub fn read(home: &Path) -> Result<Self> {
        let path = Self::path(home);
        let Some(text) = files::read_text(&path)? else { return Ok(Self::default()) };
        // The parser's own message could quote a token.
        serde_json::from_str(&text)
            .map_err(|_| Failure::settings(t!("login.damaged", path = path.display())))
    }

    pub fn write(&self, home: &Path) -> Result<()> {
        files::write_private(&Self::path(home), serde_json::json!(self).to_string())
    }
}
