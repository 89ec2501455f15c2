//! One server's entry. Programs disagree on the names of its fields, their case and their units,
//! so it is read by hand. An error is a cause in the user's language.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use crate::config::{expand, expand_home};
use crate::text::{self, t};

/// Some programs count a timeout in milliseconds, and a number from here on is taken as such.
const FEWEST_MILLISECONDS: f64 = 5000.0;
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

/// A server as it is configured, with its variables filled in.
#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    pub launch: Launch,
    pub disabled: bool,
    /// Whether it is set up for the older SSE transport, which is then tried first.
    pub claims_sse: bool,
    /// How long a request may show no progress, if not as long as a command may.
    pub timeout: Option<Duration>,
    /// The command or the address as written, with no variable filled in.
    pub summary: String,
}

/// How a server is reached. A command's `arguments` start with the program, and are never empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Command { arguments: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Http { url: String, headers: Vec<(String, String)>, client: Option<OAuthClient> },
}

/// What an authorization server knows elpis by.
#[derive(Clone, Debug, PartialEq)]
pub struct OAuthClient {
    pub id: String,
    pub secret: Option<String>,
}

impl Config {
    /// `lookup` gives the value of a variable, such as `${HOME}`.
    pub fn parse(
        name: &str,
        written: &Value,
        workspace: &Path,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let entry = Entry { written, lookup: &lookup };
        let transport = entry.transport();
        let (launch, summary) = if entry.get("command").is_some() {
            (entry.command(workspace)?, entry.command_line())
        } else if let Some(url) = entry.first_of(&["url", "serverUrl", "httpUrl"]) {
            if !transport.contains("http") && transport != "sse" && transport != "remote" {
                return Err(t!("mcp.bad_transport", name = transport));
            }
            (entry.http(url)?, text::of_json(url))
        } else {
            return Err(t!("mcp.no_launch"));
        };
        Ok(Self {
            name: name.to_owned(),
            launch,
            disabled: entry.is_disabled(),
            claims_sse: transport == "sse" || summary.ends_with("/sse"),
            timeout: entry.timeout(),
            summary,
        })
    }

    /// A line with all that decides what runs or where data goes. The user's trust is tied to it.
    pub(super) fn describe(&self, written: &Value) -> String {
        let mut line = format!("{}: {}", self.name, self.summary);
        for name in ["env", "cwd", "headers", "oauth"] {
            if let Some(value) = field(written, name) {
                line += &format!("  {name}: {value}");
            }
        }
        line
    }
}

/// An entry as it was written, and the variables that it may use.
struct Entry<'a> {
    written: &'a Value,
    lookup: &'a dyn Fn(&str) -> Option<String>,
}

impl Entry<'_> {
    fn get(&self, name: &str) -> Option<&Value> {
        field(self.written, name)
    }

    fn first_of(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.get(name))
    }

    fn is_disabled(&self) -> bool {
        let disabled = self.get("disabled").map(text::of_json).unwrap_or_default();
        disabled.eq_ignore_ascii_case("true") || self.get("enabled") == Some(&Value::Bool(false))
    }

    fn transport(&self) -> String {
        match self.first_of(&["type", "transport"]) {
            Some(transport) => text::of_json(transport).to_lowercase(),
            None => "http".to_owned(),
        }
    }

    fn timeout(&self) -> Option<Duration> {
        let number = self.get("timeout")?.as_f64()?;
        if number <= 0.0 {
            return None;
        }
        let seconds = if number >= FEWEST_MILLISECONDS { number / 1000.0 } else { number };
        Some(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT_SECONDS)))
    }

    /// The program and its arguments. Each of the two fields may be one word or a list.
    fn words(&self) -> Vec<&Value> {
        let mut words = Vec::new();
        for name in ["command", "args"] {
            match self.get(name) {
                Some(Value::Array(list)) => words.extend(list),
                Some(word) => words.push(word),
                None => {}
            }
        }
        words
    }

    fn command_line(&self) -> String {
        let mut quoted = Vec::new();
        for word in self.words() {
            quoted.push(text::shell_word(&text::of_json(word)).into_owned());
        }
        quoted.join(" ")
    }

    fn command(&self, workspace: &Path) -> Result<Launch, String> {
        let mut arguments = Vec::new();
        for word in self.words() {
            let mut word = self.fill(word)?;
            if word.starts_with("~/") {
                word = expand_home(&word).display().to_string();
            }
            arguments.push(word);
        }
        if arguments.is_empty() {
            return Err(t!("mcp.no_launch"));
        }
        let cwd = self.fill_field(self.written, "cwd")?.unwrap_or_default();
        let folder = workspace.join(expand_home(&cwd));
        Ok(Launch::Command { arguments, env: self.pairs("env")?, folder })
    }

    fn http(&self, url: &Value) -> Result<Launch, String> {
        let mut client = None;
        if let Some(oauth) = self.get("oauth") {
            let id = self.fill_field(oauth, "clientId")?;
            let secret = self.fill_field(oauth, "clientSecret")?;
            client = id.map(|id| OAuthClient { id, secret });
        }
        Ok(Launch::Http { url: self.fill(url)?, headers: self.pairs("headers")?, client })
    }

    /// The names and values of an object such as `env`.
    fn pairs(&self, name: &str) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        if let Some(Value::Object(fields)) = self.get(name) {
            for (key, value) in fields {
                pairs.push((key.clone(), self.fill(value)?));
            }
        }
        Ok(pairs)
    }

    fn fill_field(&self, object: &Value, name: &str) -> Result<Option<String>, String> {
        field(object, name).map(|value| self.fill(value)).transpose()
    }

    /// The value as text, with its variables filled in. One that is not set and has no default is
    /// an error, unless the server is disabled.
    fn fill(&self, value: &Value) -> Result<String, String> {
        let unset = RefCell::new(None);
        let filled = expand(&text::of_json(value), |name| {
            let found = (self.lookup)(name);
            if found.is_none() {
                unset.replace(Some(name.to_owned()));
            }
            found
        });
        if let Some(name) = unset.into_inner()
            && filled.contains("${")
            && !self.is_disabled()
        {
            return Err(t!("mcp.unset", name = name));
        }
        Ok(filled)
    }
}

/// A field in whatever letter case it was written. One that is null counts as absent.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let (_, value) = object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
    if value.is_null() { None } else { Some(value) }
}
