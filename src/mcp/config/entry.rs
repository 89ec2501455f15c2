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

const URLS: [&str; 3] = ["url", "serverUrl", "httpUrl"];
const OAUTH: [&str; 2] = ["oauth", "auth"];
const OAUTH_FIELDS: [&str; 3] = ["clientId", "clientSecret", "callbackPort"];
const ENABLED_TOOLS: [&str; 2] = ["enabledTools", "includeTools"];
const DISABLED_TOOLS: [&str; 2] = ["disabledTools", "excludeTools"];
/// With the command or the URL, these decide what runs and where data goes.
const TRUSTED_FIELDS: [&str; 11] = [
    "env",
    "cwd",
    "headers",
    "oauth",
    "auth",
    "environment",
    "envFile",
    "envVars",
    "httpHeaders",
    "envHttpHeaders",
    "bearerTokenEnvVar",
];
const PLAIN_FIELDS: [&str; 8] =
    ["command", "args", "type", "transport", "disabled", "enabled", "timeout", "toolTimeoutSec"];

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
    /// The only tools to use, if the entry lists them.
    enabled_tools: Option<Vec<String>>,
    disabled_tools: Vec<String>,
    /// The whole entry, with no variable filled in.
    pub written: Value,
}

/// How a server is reached. A command's `arguments` start with the program, and are never empty.
#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Command { arguments: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Http { url: String, headers: Vec<(String, String)>, oauth: OAuth },
}

/// What was registered with an authorization server beforehand.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OAuth {
    pub client: Option<OAuthClient>,
    /// The port of the address to which the browser comes back.
    pub callback_port: Option<u16>,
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
        folder: &Path,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        Entry { written, folder, expands: true, lookup: &lookup }.parse(name)
    }

    /// Whether the entry lets this tool be used. `name` is the server's own for it.
    pub fn enables(&self, name: &str) -> bool {
        let lists = |tools: &Vec<String>| tools.iter().any(|tool| tool == name);
        self.enabled_tools.as_ref().is_none_or(lists) && !lists(&self.disabled_tools)
    }

    /// A line with all that decides what runs or where data goes. The user's trust is tied to it.
    pub(super) fn describe(&self) -> String {
        let mut line = format!("{}: {}", self.name, self.summary);
        for name in TRUSTED_FIELDS {
            if let Some(value) = field(&self.written, name) {
                line += &format!("  {name}: {value}");
            }
        }
        line
    }
}

/// An entry as it was written, and the variables that it may use.
pub struct Entry<'a> {
    pub written: &'a Value,
    /// Where a command starts, unless it has a `cwd`.
    pub folder: &'a Path,
    /// Whether `${NAME}` in a value stands for a variable.
    pub expands: bool,
    pub lookup: &'a dyn Fn(&str) -> Option<String>,
}

impl Entry<'_> {
    pub fn parse(&self, name: &str) -> Result<Config, String> {
        let transport = self.transport();
        let (launch, summary) = if self.get("command").is_some() {
            (self.command()?, self.command_line())
        } else if let Some(url) = self.first_of(&URLS) {
            if !transport.contains("http") && transport != "sse" && transport != "remote" {
                return Err(t!("mcp.bad_transport", name = transport));
            }
            (self.http(url)?, text::of_json(url))
        } else {
            return Err(t!("mcp.no_launch"));
        };
        Ok(Config {
            name: name.to_owned(),
            launch,
            disabled: self.is_disabled(),
            claims_sse: transport == "sse" || summary.ends_with("/sse"),
            timeout: self.timeout(),
            summary,
            enabled_tools: self.names(&ENABLED_TOOLS),
            disabled_tools: self.names(&DISABLED_TOOLS).unwrap_or_default(),
            written: self.written.clone(),
        })
    }

    pub fn env_file(&self) -> Result<Option<String>, String> {
        self.fill_field(self.written, "envFile")
    }

    fn get(&self, name: &str) -> Option<&Value> {
        field(self.written, name)
    }

    fn first_of(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| self.get(name))
    }

    /// A list of names, or a single one.
    fn names(&self, fields: &[&str]) -> Option<Vec<String>> {
        match self.first_of(fields)? {
            Value::Array(names) => Some(names.iter().map(text::of_json).collect()),
            name => Some(vec![text::of_json(name)]),
        }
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
        let number = self.first_of(&["timeout", "toolTimeoutSec"])?.as_f64()?;
        if number <= 0.0 {
            return None;
        }
        let is_milliseconds = number >= FEWEST_MILLISECONDS && self.get("timeout").is_some();
        let seconds = if is_milliseconds { number / 1000.0 } else { number };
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

    fn command(&self) -> Result<Launch, String> {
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
        let folder = self.folder.join(expand_home(&cwd));
        let mut env = Vec::new();
        for name in self.names(&["envVars"]).unwrap_or_default() {
            env.extend((self.lookup)(&name).map(|value| (name, value)));
        }
        env.extend(self.pairs("environment")?);
        env.extend(self.pairs("env")?);
        Ok(Launch::Command { arguments, env, folder })
    }

    fn http(&self, url: &Value) -> Result<Launch, String> {
        let mut headers = self.pairs("headers")?;
        headers.extend(self.pairs("httpHeaders")?);
        for (header, variable) in self.pairs("envHttpHeaders")? {
            headers.extend((self.lookup)(&variable).map(|value| (header, value)));
        }
        if let Some(variable) = self.fill_field(self.written, "bearerTokenEnvVar")? {
            let token = (self.lookup)(&variable).ok_or_else(|| t!("mcp.unset", name = variable))?;
            headers.push(("Authorization".to_owned(), format!("Bearer {token}")));
        }
        Ok(Launch::Http { url: self.fill(url)?, headers, oauth: self.oauth()? })
    }

    fn oauth(&self) -> Result<OAuth, String> {
        let Some(oauth) = self.first_of(&OAUTH) else { return Ok(OAuth::default()) };
        let id = self.fill_field(oauth, "clientId")?;
        let secret = self.fill_field(oauth, "clientSecret")?;
        let mut callback_port = None;
        if let Some(port) = self.fill_field(oauth, "callbackPort")?.filter(|port| !port.is_empty())
        {
            callback_port = Some(port.parse().map_err(|_| t!("mcp.bad_port", port = port))?);
        }
        Ok(OAuth { client: id.map(|id| OAuthClient { id, secret }), callback_port })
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
        if !self.expands {
            return Ok(text::of_json(value));
        }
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

/// Whether a value looks like a server's entry.
pub fn is_entry(value: &Value) -> bool {
    field(value, "command").is_some() || URLS.iter().any(|url| field(value, url).is_some())
}

/// The fields of an entry that have no effect, as it spells them.
pub fn ignored_fields(written: &Value) -> Vec<String> {
    let is_among = |key: &str, names: &[&str]| names.iter().any(|name| is_named(key, name));
    let known = [&PLAIN_FIELDS[..], &TRUSTED_FIELDS, &URLS, &ENABLED_TOOLS, &DISABLED_TOOLS];
    let mut ignored = Vec::new();
    for (key, value) in written.as_object().into_iter().flatten() {
        if !is_among(key, &known.concat()) {
            ignored.push(key.clone());
        } else if is_among(key, &OAUTH)
            && let Some(fields) = value.as_object()
        {
            let others = fields.keys().filter(|inner| !is_among(inner, &OAUTH_FIELDS));
            ignored.extend(others.map(|inner| format!("{key}.{inner}")));
        }
    }
    ignored
}

/// Letter case and underscores make no difference.
pub fn is_named(key: &str, name: &str) -> bool {
    key.replace('_', "").eq_ignore_ascii_case(name)
}

/// A field however it is spelt. One that is null counts as absent.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    let (_, value) = object.as_object()?.iter().find(|(key, _)| is_named(key, name))?;
    if value.is_null() { None } else { Some(value) }
}
