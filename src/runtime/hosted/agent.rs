//! A hosted agent's process, and what its two protocols have in common.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;
use tokio::sync::mpsc;

use super::{acp, codex};
use crate::config::Settings;
use crate::policy::Touch;
use crate::process::{Child, Piped, Program};
use crate::protocol::rpc::{self, Incoming, Link};
use crate::protocol::{Failure, FailureKind, FileDiff, Result, Runtime, TaskPlan, Usage, Word};
use crate::text::{self, t};

/// What both protocols answer where the user has to log in.
pub const NEEDS_LOGIN: i64 = -32000;

/// One thing that the agent does, in the terms of our own tools.
#[derive(Clone, Default)]
pub struct Deed {
    pub id: String,
    pub tool: String,
    pub arguments: Value,
    pub paths: Vec<(Touch, String)>,
    pub diffs: Vec<FileDiff>,
}

pub enum Update {
    Text(String),
    /// A whole message, which may or may not have been streamed.
    Said(String),
    Reasoning(String),
    Began(Deed),
    Done {
        deed: Deed,
        ok: bool,
        output: String,
        exit: Option<i32>,
    },
    /// With the answers that allow it once, refuse it, and call it off.
    Asks {
        request: Value,
        deed: Deed,
        answers: Box<[Value; 3]>,
    },
    /// A request that is never granted, and its answer.
    Declined(Value, Value),
    Plan(TaskPlan),
    Usage(Usage),
    Window(u64),
    Ended(Result<(), rpc::Error>),
}

pub struct Place<'a> {
    pub settings: &'a Settings,
    /// The command that serves code search and memory.
    pub server: Vec<String>,
}

#[async_trait::async_trait(?Send)]
pub trait Adapter {
    async fn initialize(&mut self, link: &Link) -> Result<(), rpc::Error>;
    /// Continues `thread`, or starts one. Returns its id.
    async fn open(
        &mut self,
        link: &Link,
        place: &Place<'_>,
        thread: Option<&str>,
    ) -> Result<String, rpc::Error>;
    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, rpc::Outcome>;
    /// What the answer to the prompt means.
    fn answered(&mut self, answer: Value) -> Vec<Update>;
    fn interrupt(&self, link: &Link);
    /// `None` for a request that we have no answer to.
    fn translate(&mut self, message: &Incoming, workspace: &Path) -> Option<Vec<Update>>;
}

struct Preset {
    command: &'static [&'static str],
    package: &'static str,
    login: &'static str,
    /// For this process only.
    env: &'static [(&'static str, &'static str)],
}

fn preset(runtime: Runtime) -> Preset {
    let (command, package, login): (&[&str], _, _) = match runtime {
        Runtime::Codex => (&["codex", "app-server"], "@openai/codex", "codex login"),
        Runtime::Gemini => (&["gemini", "--acp"], "@google/gemini-cli", "gemini"),
        Runtime::Claude => {
            (&["claude-agent-acp"], "@agentclientprotocol/claude-agent-acp", "claude /login")
        }
        Runtime::Opencode => (&["opencode", "acp"], "opencode-ai", "opencode auth login"),
        Runtime::Native | Runtime::Custom => (&[], "", ""),
    };
    // By itself opencode asks about nothing.
    let asking = &[(
        "OPENCODE_PERMISSION",
        r#"{"edit": {"*": "ask"}, "bash": {"*": "ask"}, "webfetch": "ask"}"#,
    )];
    Preset { command, package, login, env: if runtime == Runtime::Opencode { asking } else { &[] } }
}

pub struct Agent {
    pub runtime: Runtime,
    pub adapter: Box<dyn Adapter>,
    pub link: Rc<Link>,
    pub inbox: mpsc::UnboundedReceiver<Incoming>,
    pub thread: Option<String>,
    pub child: Child,
    stderr: Rc<RefCell<String>>,
}

impl Agent {
    pub async fn spawn(runtime: Runtime, settings: &Settings) -> Result<Self> {
        let Preset { command, package, env, .. } = preset(runtime);
        let is_installed = |name: &&str| {
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
                .any(|folder| folder.join(name).is_file())
        };
        let arguments = match (&settings.runtime_command, command.first()) {
            (Some(own), None) => vec!["/bin/sh", "-c", own],
            (_, Some(program)) if is_installed(program) => command.to_vec(),
            (_, Some(program)) => {
                return Err(Failure::new(
                    FailureKind::NotInstalled,
                    t!("runtime.missing", program = program, package = package),
                ));
            }
            (_, None) => return Err(Failure::settings(t!("runtime.no_command"))),
        };
        // A vendor's variable may be how the user logs in to that vendor's agent.
        let is_vendors = |name: &String| {
            crate::config::VENDORS.iter().any(|vendor| vendor.key_variable == Some(name))
        };
        let program = Program {
            arguments: arguments.into_iter().map(str::to_owned).collect(),
            folder: settings.workspace.clone(),
            env: env
                .iter()
                .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
                .collect(),
            unset: settings
                .secrets
                .variables
                .iter()
                .filter(|name| !is_vendors(name))
                .cloned()
                .collect(),
            sandbox: None,
        };
        let stderr: Rc<RefCell<String>> = Rc::default();
        let Piped { child, input, output } = program
            .spawn_piped(stderr.clone())
            .await
            .map_err(|error| Failure::io(&settings.workspace, error))?;
        let (link, inbox) = Link::connect(output, input, |_, _, _| {});
        let adapter: Box<dyn Adapter> = if runtime == Runtime::Codex {
            Box::<codex::Codex>::default()
        } else {
            Box::<acp::Acp>::default()
        };
        Ok(Self { runtime, adapter, link, inbox, thread: None, child, stderr })
    }

    pub async fn explain(&mut self, error: rpc::Error) -> Failure {
        let (name, login) = (self.runtime.word(), preset(self.runtime).login);
        if error.code == NEEDS_LOGIN && !login.is_empty() {
            return Failure::new(
                FailureKind::NotLoggedIn,
                t!("runtime.login", name = name, command = login, cause = error.message),
            );
        }
        let cause = match error.code {
            rpc::Error::CLOSED => format!(
                "{}\n{}",
                self.child.last_words(name).await.unwrap_or_default(),
                text::tail(&self.stderr.borrow(), 600)
            ),
            _ => format!(
                "{} {}",
                error.message,
                error.data.map(|data| data.to_string()).unwrap_or_default()
            ),
        };
        Failure::new(
            FailureKind::Runtime,
            t!("runtime.failed", name = name, cause = text::head(cause.trim(), 2000)),
        )
    }
}

pub fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Relative, if it is in the workspace.
pub fn shown_path(path: &Value, workspace: &Path) -> String {
    let path = Path::new(path.as_str().unwrap_or_default());
    path.strip_prefix(workspace).unwrap_or(path).display().to_string()
}

pub fn plan(steps: &Value, text_field: &str) -> TaskPlan {
    let step = |step: &Value| serde_json::json!({"text": step[text_field], "status": string(&step["status"]).replace("inProgress", "in_progress")});
    TaskPlan {
        steps: items(steps).filter_map(|given| serde_json::from_value(step(given)).ok()).collect(),
        ..TaskPlan::default()
    }
}
