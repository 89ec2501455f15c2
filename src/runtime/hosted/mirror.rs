//! What a hosted agent reports, as entries of our log. A call is logged together with its result,
//! because the agent's calls overlap in ways that no provider would accept in a history.

use std::collections::HashMap;

use crate::context::UNKNOWN_EFFECT;
use crate::external::{CallKind, ExternalCall};
use crate::protocol::{
    Call, Entry, Event, NotRun, Reply, Result, Stop, ToolResult, Usage, Word, verb,
};
use crate::provider::{Delta, new_call_id};
use crate::runtime::Host;
use crate::runtime::draft::Draft;
use crate::tools::Output;

pub struct Mirror<'a> {
    host: &'a Host,
    pub draft: &'a Draft<'a>,
    /// The present message has been streamed, or one before it has.
    has_streamed: bool,
    has_spoken: bool,
    usage: Option<Usage>,
    open: Vec<ExternalCall>,
    /// Our own result for each call that we turned down.
    refused: HashMap<String, ToolResult>,
    finished: std::collections::HashSet<String>,
}

impl ExternalCall {
    /// The name under which it is logged and matched against rules.
    pub fn tool(&self) -> String {
        let name = match &self.kind {
            CallKind::Read => "read_file",
            CallKind::Search => "grep_search",
            CallKind::Edit => "edit_file",
            CallKind::Delete => "delete_file",
            CallKind::Patch => "apply_patch",
            CallKind::Run => "run_terminal_cmd",
            CallKind::Fetch => "fetch",
            CallKind::WebSearch => "web_search",
            CallKind::Network => "network",
            CallKind::McpTool { server, tool } => return format!("mcp__{server}__{tool}"),
            CallKind::McpQuestion => "mcp",
            CallKind::Other => "tool",
        };
        name.to_owned()
    }

    pub fn call(&self) -> Call {
        let name = self.tool().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        Call {
            id: new_call_id(),
            name: crate::text::head(&name, 64).to_owned(),
            arguments: self.arguments.to_string(),
        }
    }
}

impl<'a> Mirror<'a> {
    pub fn new(host: &'a Host, draft: &'a Draft<'a>) -> Self {
        let (has_streamed, has_spoken, usage, open, refused, finished) = Default::default();
        Self { host, draft, has_streamed, has_spoken, usage, open, refused, finished }
    }

    pub fn text(&mut self, piece: &str) {
        if !std::mem::replace(&mut self.has_streamed, true) && self.has_spoken {
            self.draft.add(Delta::Text("\n\n"));
        }
        self.draft.add(Delta::Text(piece));
    }

    pub fn said(&mut self, whole: &str) {
        if !self.has_streamed {
            self.text(whole);
        }
        (self.has_streamed, self.has_spoken) = (false, true);
    }

    pub fn count(&mut self, usage: Usage) {
        *self.usage.get_or_insert_default() += usage;
    }

    pub fn began(&mut self, mut deed: ExternalCall) {
        self.host.desk.send(Event::Activity(format!(
            "{} {}",
            verb(&deed.tool()),
            deed.call().target()
        )));
        self.recover_diffs(&mut deed);
        self.open.extend(Some(deed).filter(|deed| !self.finished.contains(&deed.id)));
    }

    /// A later report of a call may lack the diff that an earlier one had.
    fn recover_diffs(&mut self, deed: &mut ExternalCall) {
        let earlier =
            self.open.iter().position(|open| open.id == deed.id).map(|at| self.open.remove(at));
        deed.diffs.extend(
            earlier.filter(|_| deed.diffs.is_empty()).into_iter().flat_map(|earlier| earlier.diffs),
        );
    }

    pub fn refuse(&mut self, deed: &ExternalCall, result: ToolResult) {
        self.refused.insert(deed.id.clone(), result);
    }

    pub async fn done(&mut self, mut deed: ExternalCall, reported: ToolResult) -> Result<()> {
        self.recover_diffs(&mut deed);
        if !self.finished.insert(deed.id.clone()) {
            return Ok(());
        }
        let (call, toolbox) = (deed.call(), &self.host.toolbox);
        let refusal = self.refused.remove(&deed.id).filter(|_| !reported.ok);
        let mut output = Output::from(refusal.unwrap_or(reported).answering(&call));
        output.result.diffs = if output.result.ok { deed.diffs } else { Vec::new() };
        crate::tools::cap(&mut output, toolbox.limit());
        self.reply(vec![call], Stop::End)?;
        self.host.journal.append_with(Entry::ToolResult(output.result), &output.blobs)?;
        self.host.desk.send(Event::Activity(String::new()));
        toolbox.watch.end(&self.host.journal).await.map(drop)
    }

    fn reply(&mut self, calls: Vec<Call>, stop: Stop) -> Result<()> {
        (self.has_streamed, self.has_spoken) = (false, false);
        let reply = Reply {
            calls,
            stop,
            usage: self.usage.take(),
            ..self.draft.take().unwrap_or_default()
        };
        if reply == (Reply { stop, ..Reply::default() }) {
            return Ok(());
        }
        let model = self.host.runtime().word().to_owned();
        self.host.journal.append(Entry::Assistant(Reply { model, ..reply })).map(drop)
    }

    pub async fn finish(mut self, stop: Stop) -> Result<()> {
        for deed in self.open.clone() {
            self.done(deed, ToolResult::not_run(NotRun::Interrupted, UNKNOWN_EFFECT)).await?;
        }
        self.reply(Vec::new(), stop)?;
        self.host.toolbox.watch.end(&self.host.journal).await.map(drop)
    }
}
