//! How a call ended, for the model and for the user. A file format.

use serde::{Deserialize, Serialize};

use super::blob::{Hash, Image};
use super::choices::{Mode, Word};
use super::file::{ChangeStat, FileDiff, Seen};
use super::reply::Call;
use super::tool::ToolKind;
use crate::text::{self, t};

/// What came of a call, or of a command that the user ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ToolResult {
    /// The id of the call that it answers, unless it `is_users_command`.
    pub call: String,
    pub tool: String,
    /// Worked out from `tool`, like a call's summary.
    #[serde(skip)]
    pub kind: ToolKind,
    pub target: String,
    pub ok: bool,
    /// What the model is shown.
    pub output: String,
    /// The whole output in pieces, where `output` is only its head and tail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub archive: Vec<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_run: Option<NotRun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Box<Refusal>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit: Option<i32>,
    /// The failures within a command line. That of its last command is in `exit` instead.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_parts: Vec<FailedPart>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ran: Option<Ran>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub millis: Option<u64>,
    /// The user let it run outside the sandbox.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unsandboxed: bool,
    /// The command went on in the background after this result.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub leaves_job: bool,
    /// Lines read, or entries found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub count: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diffs: Vec<FileDiff>,
    /// The first few paths that a command changed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stat: Option<Box<ChangeStat>>,
    /// It ran, and some or all of its changes were taken back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reverted: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub seen: Vec<Seen>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub child: Option<ChildWork>,
}

/// How far a subagent has got.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChildWork {
    pub agent: String,
    pub steps: u64,
    pub tokens: u64,
    /// The end of its transcript: its words, and a line for each call.
    pub outline: String,
    /// Its row only waits for those of the others.
    #[serde(skip)]
    pub has_ended: bool,
}

impl ChildWork {
    pub fn summary(&self) -> String {
        let tokens = text::count(self.tokens);
        let key = if self.has_ended { "child.summary_ended" } else { "child.summary" };
        t!(key, agent = self.agent, step = self.steps, tokens = tokens)
    }
}

/// The command that really ran, which the user or a hook may have changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub line: String,
    pub folder: String,
    /// In the order of the line. One that is missing did not run, or nobody saw how it ended.
    pub parts: Vec<EndedPart>,
    /// When it began, if it ran as a job. In milliseconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_began: Option<i64>,
}

/// A simple command that came to its end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EndedPart {
    /// With its redirections.
    pub command: String,
    pub status: i32,
    pub is_piped: bool,
}

/// A simple command that failed, whatever the exit status of the line around it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedPart {
    pub command: String,
    pub status: i32,
}

impl FailedPart {
    pub fn for_model(&self) -> String {
        format!("`{}` exited {}", text::one_line(&self.command, 80), self.status)
    }

    fn for_user(&self) -> String {
        let command = text::one_line(&self.command, 30);
        t!("result.part_failed", command = command, status = self.status)
    }
}

/// Why a call did not run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NotRun {
    Rejected,
    /// It would have asked, and nobody was there.
    Unapproved,
    Denied,
    Interrupted,
    /// The model is to send it again, once it has read the instructions for its paths.
    Deferred,
}

/// What denied a call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", content = "which", rename_all = "snake_case")]
pub enum Refusal {
    Mode(Mode),
    Rule(String),
    /// With its reason, which is empty if it ended the turn.
    Hook(String),
    /// A subagent's definition, which lacks the tool or cannot be used.
    Definition,
    /// The gate of the network.
    Host,
}

impl Refusal {
    fn for_user(&self) -> String {
        match self {
            Self::Mode(mode) => t!(&format!("refusal.mode_{}", mode.word())),
            Self::Rule(rule) => t!("refusal.rule", rule = rule),
            Self::Hook(reason) if reason.is_empty() => t!("refusal.hook_ended"),
            Self::Hook(reason) => t!("refusal.hook", reason = text::one_line(reason, 200)),
            Self::Definition => t!("refusal.definition"),
            Self::Host => t!("refusal.host"),
        }
    }
}

impl ToolResult {
    const REJECTED_BECAUSE: &str = "The user rejected this call: ";
    const ANSWERED: &str = "The user answers: ";

    pub fn ok(output: impl Into<String>) -> Self {
        Self { ok: true, output: output.into(), ..Self::default() }
    }

    pub fn error(output: impl Into<String>) -> Self {
        Self { output: output.into(), ..Self::default() }
    }

    pub fn not_run(why: NotRun, output: impl Into<String>) -> Self {
        Self { not_run: Some(why), ..Self::error(output) }
    }

    pub fn denied(refusal: Refusal, output: impl Into<String>) -> Self {
        Self { refusal: Some(Box::new(refusal)), ..Self::not_run(NotRun::Denied, output) }
    }

    /// What the user said to the model's question.
    pub fn users_answer(answer: &str) -> Self {
        Self::ok(format!("{}{answer}", Self::ANSWERED))
    }

    pub fn rejected(reason: &str) -> Self {
        let output = if reason.trim().is_empty() {
            "The user rejected this call.".to_owned()
        } else {
            format!("{}{reason}", Self::REJECTED_BECAUSE)
        };
        Self::not_run(NotRun::Rejected, output)
    }

    /// Whether the user ran this command, so that it answers no call of the model's.
    pub fn is_users_command(&self) -> bool {
        self.call.is_empty()
    }

    /// Whether it worked, and no part of it failed. This decides its mark on screen.
    pub fn went_well(&self) -> bool {
        self.ok && self.failed_parts.is_empty()
    }

    /// Whether it passes as a check: its status is 0, and no pipe hides a failure.
    pub fn passes(&self) -> bool {
        let mut parts = self.ran.iter().flat_map(|ran| &ran.parts);
        self.ok
            && self.exit.is_none_or(|status| status == 0)
            && !parts.any(|part| part.is_piped && part.status != 0)
    }

    /// Why the user rejected the call, if they said.
    pub fn reason(&self) -> Option<&str> {
        if self.not_run != Some(NotRun::Rejected) {
            return None;
        }
        self.output.strip_prefix(Self::REJECTED_BECAUSE)
    }

    /// Adds a last line, in brackets, about the output.
    pub fn remark(&mut self, remark: &str) {
        if !self.output.is_empty() && !self.output.ends_with('\n') {
            self.output.push('\n');
        }
        self.output += &format!("[{remark}]");
    }

    /// The result of a call that the user interrupted before it could start.
    pub fn interrupted() -> Self {
        Self::not_run(NotRun::Interrupted, "Not run: the user interrupted.")
    }

    /// Makes it the result of this call.
    pub fn answering(mut self, call: &Call) -> Self {
        self.call.clone_from(&call.id);
        self.tool.clone_from(&call.name);
        self.kind = call.summary.kind;
        if self.target.is_empty() {
            self.target.clone_from(&call.summary.target);
        }
        self
    }

    /// Its mark, what was done and how it went, for the user.
    pub fn line(&self) -> String {
        let mark = if self.went_well() { "✓" } else { "✗" };
        let line = format!("{mark} {}  {}  {}", verb(&self.tool), self.target, self.summary());
        match self.changes_line() {
            Some(changes) => format!("{line} · {changes}"),
            None => line.trim_end().to_owned(),
        }
    }

    /// What its row opens into: any subagent's transcript, and then the output.
    pub fn unfolded(&self) -> String {
        match &self.child {
            Some(child) => format!("{}\n{}", child.outline, self.output),
            None => self.output.clone(),
        }
    }

    /// How it went, in a few words for the user.
    pub fn summary(&self) -> String {
        let mut parts = Vec::new();
        parts.extend(self.child.as_ref().map(ChildWork::summary));
        parts.extend(self.ending());
        if let Some(count) = self.count {
            parts.push(self.counted(count));
        }
        if !self.diffs.is_empty() {
            parts.push(FileDiff::stat(&self.diffs));
        }
        if self.leaves_job {
            parts.push(t!("result.job_running"));
        }
        if self.reverted {
            parts.push(t!("result.reverted"));
        }
        if self.unsandboxed {
            parts.push(t!("result.unsandboxed"));
        }
        if let Some(millis) = self.millis {
            parts.push(text::duration(millis));
        }
        parts.join(" · ")
    }

    /// Why it did not run, its exit status, or why it failed. `None` if it simply worked.
    fn ending(&self) -> Option<String> {
        if let Some(reason) = self.reason() {
            return Some(t!("result.rejected_because", reason = text::one_line(reason, 100)));
        }
        if let Some(refusal) = &self.refusal {
            return Some(refusal.for_user());
        }
        if self.kind == ToolKind::Ask
            && let Some(answer) = self.output.strip_prefix(Self::ANSWERED)
        {
            return Some(t!("result.answered", answer = text::one_line(answer, 200)));
        }
        if let Some(why) = self.not_run {
            return Some(match why {
                NotRun::Rejected => t!("result.rejected"),
                NotRun::Unapproved => t!("result.unapproved"),
                NotRun::Denied => t!("result.denied"),
                NotRun::Interrupted => t!("result.interrupted"),
                NotRun::Deferred => t!("result.deferred"),
            });
        }
        if self.timed_out() {
            return Some(t!("result.timed_out"));
        }
        if let Some(part) = self.failed_parts.last()
            && self.exit.is_none_or(|status| status == 0 || status == part.status)
        {
            return Some(part.for_user());
        }
        if let Some(status) = self.exit {
            return Some(t!("result.exit", status = status));
        }
        if self.ok {
            return None;
        }
        Some(t!("result.failed", cause = text::one_line(&self.output, 100)))
    }

    fn counted(&self, count: u64) -> String {
        if self.kind != ToolKind::Read {
            t!("result.found", count = count)
        } else if count == 1 {
            t!("result.line")
        } else {
            t!("result.lines", count = count)
        }
    }
}

/// A tool's name as a short verb for the user, or the name itself if there is no such verb.
pub fn verb(tool: &str) -> String {
    let key = format!("verb.{tool}");
    let found = t!(&key);
    // A message that is missing comes back as its key.
    if found.ends_with(&key) { tool.to_owned() } else { found }
}
