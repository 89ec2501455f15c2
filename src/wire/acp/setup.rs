//! What comes before a turn: the greeting, and finding, opening and setting up a session.

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::options::ConfigOption;
use crate::wire::rpc::{Method, or_default};

pub const PROTOCOL_VERSION: u16 = 1;
/// The method by which a client logs in. elpis has no use for its parameters.
pub const AUTHENTICATE: &str = "authenticate";
/// The code of the error after which a client offers the `AuthMethod`s.
pub const AUTH_REQUIRED: i64 = -32000;

/// An object with no fields. As a capability, it says yes by being there.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Empty {}

/// The client's first request.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialize {
    pub protocol_version: u16,
    pub client_capabilities: Empty,
    pub client_info: Implementation,
}

impl Method for Initialize {
    const NAME: &'static str = "initialize";
    type Response = Initialized;
}

/// What the agent is, and what it can do.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Initialized {
    #[serde(skip_deserializing)]
    pub protocol_version: u16,
    #[serde(skip_deserializing)]
    pub agent_info: Implementation,
    #[serde(deserialize_with = "or_default")]
    pub agent_capabilities: AgentCapabilities,
    #[serde(skip_deserializing)]
    pub auth_methods: Vec<AuthMethod>,
}

/// A way to log in, which the client asks for with `AUTHENTICATE`.
#[derive(Debug, Serialize)]
pub struct AuthMethod {
    pub id: &'static str,
    pub name: String,
    pub description: String,
}

/// The program at one end.
#[derive(Debug, Default, Serialize)]
pub struct Implementation {
    pub name: &'static str,
    pub version: &'static str,
}

impl Implementation {
    pub const ELPIS: Self = Self { name: "elpis", version: env!("CARGO_PKG_VERSION") };
}

/// What an agent can do beyond the least that the protocol asks.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentCapabilities {
    pub load_session: bool,
    pub prompt_capabilities: PromptCapabilities,
    pub mcp_capabilities: McpCapabilities,
    pub session_capabilities: SessionCapabilities,
}

/// What a prompt may hold besides text and links.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PromptCapabilities {
    pub embedded_context: bool,
    pub image: bool,
}

/// How MCP servers may be reached besides by standard input and output.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct McpCapabilities {
    pub http: bool,
    pub sse: bool,
}

/// The optional `session/` methods that an agent has.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SessionCapabilities {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<Empty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume: Option<Empty>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub close: Option<Empty>,
}

/// Starts a session. Its fields are also part of the requests that continue one.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewSession {
    pub cwd: Option<String>,
    #[serde(default)]
    pub mcp_servers: Vec<McpServer>,
}

impl Method for NewSession {
    const NAME: &'static str = "session/new";
    type Response = SessionOpened;
}

/// Continues a session, whose history the agent sends first.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadSession {
    pub session_id: String,
    #[serde(flatten)]
    pub setup: NewSession,
}

impl Method for LoadSession {
    const NAME: &'static str = "session/load";
    type Response = SessionOpened;
}

/// Continues a session without its history being sent.
#[derive(Debug, Serialize, Deserialize)]
pub struct ResumeSession(pub LoadSession);

impl Method for ResumeSession {
    const NAME: &'static str = "session/resume";
    type Response = SessionOpened;
}

/// Stops a session's work, and frees what it holds.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CloseSession {
    pub session_id: String,
}

impl Method for CloseSession {
    const NAME: &'static str = "session/close";
    type Response = Empty;
}

/// An MCP server that the client wants the agent to use. It has a command or a URL.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct McpServer {
    pub name: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: Vec<NamedValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub headers: Vec<NamedValue>,
}

/// An environment variable or an HTTP header.
#[derive(Debug, Serialize, Deserialize)]
pub struct NamedValue {
    pub name: String,
    pub value: String,
}

/// The response to each way of opening a session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionOpened {
    /// Only a new session has to be named.
    pub session_id: Option<String>,
    pub modes: Option<Modes>,
    #[serde(skip_deserializing)]
    pub config_options: Vec<ConfigOption>,
}

/// The modes of a session, and the one that it is in.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Modes {
    pub current_mode_id: String,
    pub available_modes: Vec<SessionMode>,
}

/// One way in which an agent can work.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SessionMode {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
}

/// Puts a session in one of its modes.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetMode {
    pub session_id: String,
    pub mode_id: String,
}

impl Method for SetMode {
    const NAME: &'static str = "session/set_mode";
    type Response = IgnoredAny;
}

/// Asks for the stored sessions of a folder, or of every folder.
#[derive(Debug, Deserialize)]
pub struct ListSessions {
    pub cwd: Option<String>,
}

impl Method for ListSessions {
    const NAME: &'static str = "session/list";
    type Response = SessionList;
}

/// The response to `ListSessions`.
#[derive(Debug, Serialize, Deserialize)]
pub struct SessionList {
    pub sessions: Vec<SessionInfo>,
}

/// One stored session.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionInfo {
    pub session_id: String,
    pub cwd: String,
    pub title: String,
    /// In ISO 8601.
    pub updated_at: String,
}
