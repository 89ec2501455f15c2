//! What an external agent reports, as entries of our log.

use std::collections::{HashMap, HashSet};

use super::naming::logged_call;
use crate::agent::draft::Draft;
use crate::agent::turn::Turn;
use crate::context::UNKNOWN_EFFECT;
use crate::external::ExternalCall;
use crate::protocol::{
    Call, Entry, Event, NotRun, Reply, Result, Stop, ToolResult, Usage, Word, verb,
};
use crate::provider::Delta;
use crate::tools::Output;
use crate::undo::Watch;

/// Logs one exchange. A call is logged together with its result, because the agent's calls overlap
/// in ways that no provider would accept in a history.
pub struct Mirror<'a> {
    turn: &'a Turn<'a>,
    pub draft: &'a Draft<'a>,
    changes: Watch,
    /// Some of the present message has been streamed.
    has_streamed: bool,
    /// The draft holds an earlier message.
    has_spoken: bool,
    usage: Option<Usage>,
    open_calls: Vec<ExternalCall>,
    /// Our own result for each call that we turned down, by its id.
    refused: HashMap<String, ToolResult>,
    finished: HashSet<String>,
}

impl<'a> Mirror<'a> {
    pub fn new(turn: &'a Turn<'a>, draft: &'a Draft<'a>, changes: Watch) -> Self {
        Self {
            turn,
            draft,
            changes,
            has_streamed: false,
            has_spoken: false,
            usage: None,
            open_calls: Vec::new(),
            refused: HashMap::new(),
            finished: HashSet::new(),
        }
    }

    /// A piece of a message.
    pub fn text(&mut self, piece: &str) {
        if !self.has_streamed && self.has_spoken {
            self.draft.add(Delta::Text("\n\n"));
        }
        self.has_streamed = true;
        self.draft.add(Delta::Text(piece));
    }

    /// A whole message, which may have been streamed before.
    pub fn said(&mut self, whole: &str) {
        if !self.has_streamed {
            self.text(whole);
        }
        self.has_streamed = false;
        self.has_spoken = true;
    }

    pub fn count(&mut self, usage: Usage) {
        *self.usage.get_or_insert_default() += usage;
    }

    pub fn began(&mut self, mut call: ExternalCall) {
        let Call { name, summary, .. } = logged_call(&call);
        self.turn.ui().send(Event::Activity(format!("{} {}", verb(&name), summary.target)));
        self.replace_earlier_report(&mut call);
        if !self.finished.contains(&call.id) {
            self.open_calls.push(call);
        }
    }

    /// A later report of a call may lack the diff that an earlier one had.
    fn replace_earlier_report(&mut self, call: &mut ExternalCall) {
        let Some(at) = self.open_calls.iter().position(|open| open.id == call.id) else { return };
        let earlier = self.open_calls.remove(at);
        if call.diffs.is_empty() {
            call.diffs = earlier.diffs;
        }
    }

    pub fn refuse(&mut self, call: &ExternalCall, result: ToolResult) {
        self.refused.insert(call.id.clone(), result);
    }

    pub async fn done(&mut self, mut external: ExternalCall, reported: ToolResult) -> Result<()> {
        self.replace_earlier_report(&mut external);
        if !self.finished.insert(external.id.clone()) {
            return Ok(());
        }
        let call = logged_call(&external);
        let result = match self.refused.remove(&external.id) {
            Some(refusal) if !reported.ok => refusal,
            _ => reported,
        };
        let mut output = Output::from(result.answering(&call));
        if output.result.ok {
            output.result.diffs = external.diffs;
        }
        output.cap(self.turn.runner().context.result_limit());

        let agent = self.turn.agent;
        self.log_reply(vec![call], Stop::End).await?;
        agent.journal.append_with(Entry::ToolResult(output.result), output.blobs).await?;
        self.turn.ui().send(Event::Activity(String::new()));
        self.changes.record().await?;
        Ok(())
    }

    /// Logs what the agent has said so far, with these calls.
    async fn log_reply(&mut self, calls: Vec<Call>, stop: Stop) -> Result<()> {
        self.has_streamed = false;
        self.has_spoken = false;
        let said = self.draft.take();
        let usage = self.usage.take();
        if said.is_none() && usage.is_none() && calls.is_empty() {
            return Ok(());
        }
        let agent = self.turn.agent;
        let model = agent.runtime().word().to_owned();
        if let Some(parent) = self.turn.parent {
            parent.spend(usage.unwrap_or_default(), None);
        }
        let reply = Reply { model, calls, stop, usage, ..said.unwrap_or_default() };
        agent.journal.append(Entry::Assistant(reply)).await?;
        Ok(())
    }

    pub async fn finish(mut self, stop: Stop) -> Result<()> {
        for call in self.open_calls.clone() {
            self.done(call, ToolResult::not_run(NotRun::Interrupted, UNKNOWN_EFFECT)).await?;
        }
        self.log_reply(Vec::new(), stop).await?;
        self.changes.record().await?;
        Ok(())
    }
}
