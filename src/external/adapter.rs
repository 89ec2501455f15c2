//! What the two protocols have in common: the steps of a conversation, and what an agent reports.

use std::path::Path;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::call::ExternalCall;
use crate::config::Settings;
use crate::protocol::{Stop, TaskPlan, Usage};
use crate::wire::rpc::{self, Link, Request};

/// The code of the error by which an agent says that the user has to log in.
pub const NEEDS_LOGIN: i64 = -32000;

/// Our side of one protocol.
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

    /// Sends the prompt at once. The future gives what the agent's response to it means.
    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, Vec<Update>>;

    fn interrupt(&self, link: &Link);

    /// What a message of the agent's means. An error is the answer to it, if it wants one.
    fn translate(&mut self, request: &Request, workspace: &Path)
    -> Result<Vec<Update>, rpc::Error>;
}

/// Where an agent is to work.
pub struct Place<'a> {
    pub settings: &'a Settings,
    /// The command that serves code search and memory: a program, then its arguments.
    pub server: Vec<String>,
}

/// One thing that an agent reports or asks during a turn.
pub enum Update {
    Text(String),
    /// A whole message, which may or may not have been streamed.
    Said(String),
    Reasoning(String),
    Began(ExternalCall),
    Done {
        call: ExternalCall,
        ok: bool,
        output: String,
        exit: Option<i32>,
    },
    /// The agent waits until its request gets one of the answers.
    Asks {
        request: rpc::Id,
        call: ExternalCall,
        answers: Box<Answers>,
    },
    /// A request that is never granted, and the answer that says so.
    Declined {
        request: rpc::Id,
        answer: Value,
    },
    Plan(TaskPlan),
    Usage(Usage),
    /// The size of the model's window, in tokens.
    Window(u64),
    Ended(Result<Ending, rpc::Error>),
}

/// The responses that a request for permission can get, ready to send.
pub struct Answers {
    /// Only this once: what is granted for longer stays ours to take back.
    pub allow: Value,
    pub refuse: Value,
    /// For a turn that was interrupted while the user was being asked.
    pub call_off: Value,
}

/// Why an agent that did not fail stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// It is done, or it was told to stop.
    Finished,
    /// Its answer was cut at the model's output limit.
    OutputCap,
    /// It has made as many requests as it allows itself in a turn.
    RequestCap,
    Refused,
}

impl Ending {
    /// How the turn's last reply is logged.
    pub fn stop(self) -> Stop {
        match self {
            Self::Finished | Self::RequestCap => Stop::End,
            Self::OutputCap => Stop::Length,
            Self::Refused => Stop::Refusal,
        }
    }
}

/// The answer to a request that we have no use for.
pub fn unsupported() -> rpc::Error {
    rpc::Error::new(rpc::Error::NO_METHOD, "Not supported")
}

/// The id of a message that makes sense only as a request.
pub fn id_of(request: &Request) -> Result<rpc::Id, rpc::Error> {
    request.id.clone().ok_or_else(unsupported)
}
