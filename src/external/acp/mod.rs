//! The adapter for any agent that speaks the Agent Client Protocol.

mod calls;

use std::collections::HashMap;
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use super::adapter::{Adapter, Answers, Ending, Place, Update, id_of, unsupported};
use crate::protocol::{PlanStep, StepStatus, TaskPlan, Usage};
use crate::wire::acp::{
    AgentCapabilities, Cancel, ContentBlock, Empty, Implementation, Initialize, LoadSession,
    McpServer, Modes, NamedValue, NewSession, PROTOCOL_VERSION, PermissionKind, PermissionOption,
    PermissionOutcome, PermissionResponse, PlanEntry, PlanStatus, Prompt, PromptResponse,
    RequestPermission, ResumeSession, SessionNotification, SessionUpdate, SetMode, StopReason,
    ToolCall, ToolStatus, TurnUsage,
};
use crate::wire::rpc::{self, Link, Method, Request};

/// The mode in which Claude and Gemini ask. They may start in one where they decide for themselves.
const ASKING_MODE: &str = "default";
/// No honest count is larger, and sums of counts this small cannot overflow.
const MOST_TOKENS: u64 = 1 << 40;

/// The client's side of one ACP session.
#[derive(Default)]
pub struct Acp {
    session_id: String,
    capabilities: AgentCapabilities,
    /// All that is known of each call of this turn, by its id.
    calls: HashMap<String, ToolCall>,
}

#[async_trait::async_trait(?Send)]
impl Adapter for Acp {
    async fn initialize(&mut self, link: &Link) -> Result<(), rpc::Error> {
        let hello = Initialize {
            protocol_version: PROTOCOL_VERSION,
            client_capabilities: Empty {},
            client_info: Implementation::ELPIS,
        };
        self.capabilities = link.request(hello).await?.agent_capabilities;
        Ok(())
    }

    async fn open(
        &mut self,
        link: &Link,
        place: &Place<'_>,
        thread: Option<&str>,
    ) -> Result<String, rpc::Error> {
        let setup = setup(place);
        let opened = if let Some(thread) = thread {
            let load = LoadSession { session_id: thread.to_owned(), setup };
            if self.capabilities.session_capabilities.resume.is_some() {
                link.request(ResumeSession(load)).await?
            } else {
                link.request(load).await?
            }
        } else {
            link.request(setup).await?
        };
        let Some(session_id) = thread.map(str::to_owned).or(opened.session_id) else {
            return Err(rpc::Error::new(rpc::Error::PARSE, "session/new: no sessionId"));
        };
        if opened.modes.is_some_and(|modes| could_ask_but_does_not(&modes)) {
            let mode_id = ASKING_MODE.to_owned();
            link.request(SetMode { session_id: session_id.clone(), mode_id }).await?;
        }
        self.session_id.clone_from(&session_id);
        Ok(session_id)
    }

    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, Vec<Update>> {
        self.calls.clear();
        let prompt = vec![ContentBlock::text(text)];
        let response = link.request(Prompt { session_id: self.session_id.clone(), prompt });
        Box::pin(async {
            match response.await {
                Ok(response) => end_of_turn(response),
                Err(error) => vec![Update::Ended(Err(error))],
            }
        })
    }

    fn interrupt(&self, link: &Link) {
        link.notify(Cancel { session_id: self.session_id.clone() });
    }

    fn translate(
        &mut self,
        request: &Request,
        workspace: &Path,
    ) -> Result<Vec<Update>, rpc::Error> {
        match request.method.as_str() {
            RequestPermission::NAME => {
                let asked: RequestPermission = request.parse()?;
                Ok(vec![Update::Asks {
                    request: id_of(request)?,
                    call: calls::external_call(self.merge(asked.tool_call), workspace),
                    answers: Box::new(answers(&asked.options)),
                }])
            }
            SessionNotification::NAME => {
                let notification: SessionNotification = request.parse()?;
                Ok(Vec::from_iter(self.update(notification.update, workspace)))
            }
            _ => Err(unsupported()),
        }
    }
}

impl Acp {
    fn update(&mut self, update: SessionUpdate, workspace: &Path) -> Option<Update> {
        match update {
            SessionUpdate::AgentMessageChunk { content } => {
                Some(Update::Text(content.as_text().to_owned()))
            }
            SessionUpdate::AgentThoughtChunk { content } => {
                Some(Update::Reasoning(content.as_text().to_owned()))
            }
            SessionUpdate::ToolCall(report) | SessionUpdate::ToolCallUpdate(report) => {
                Some(self.progress(*report, workspace))
            }
            SessionUpdate::Plan { entries } => Some(Update::Plan(plan(entries))),
            SessionUpdate::UsageUpdate(usage) => Some(Update::Window(usage.size)),
            SessionUpdate::UserMessageChunk { .. }
            | SessionUpdate::AvailableCommandsUpdate { .. }
            | SessionUpdate::CurrentModeUpdate { .. }
            | SessionUpdate::ConfigOptionUpdate(_)
            | SessionUpdate::Unknown => None,
        }
    }

    fn progress(&mut self, report: ToolCall, workspace: &Path) -> Update {
        let status = report.status;
        let known = self.merge(report);
        let call = calls::external_call(known, workspace);
        let completed = match status {
            Some(ToolStatus::Completed) => true,
            Some(ToolStatus::Failed) => false,
            Some(ToolStatus::Pending | ToolStatus::InProgress) | None => {
                return Update::Began(call);
            }
        };
        let exit = calls::exit_status(known);
        let ok = completed && exit.unwrap_or(0) == 0;
        Update::Done { call, ok, output: calls::output(known), exit }
    }

    /// Adds a report to what is known of its call.
    fn merge(&mut self, report: ToolCall) -> &ToolCall {
        let known = self.calls.entry(report.tool_call_id.clone()).or_default();
        *known = report.over(std::mem::take(known));
        known
    }
}

fn setup(place: &Place<'_>) -> NewSession {
    let home = place.settings.home.to_string_lossy().into_owned();
    let server = McpServer {
        name: Some("elpis".to_owned()),
        command: Some(place.server[0].clone()),
        args: place.server[1..].to_vec(),
        env: vec![NamedValue { name: "ELPIS_HOME".to_owned(), value: home }],
        ..McpServer::default()
    };
    let cwd = place.settings.workspace.to_string_lossy().into_owned();
    NewSession { cwd: Some(cwd), mcp_servers: vec![server] }
}

fn could_ask_but_does_not(modes: &Modes) -> bool {
    modes.current_mode_id != ASKING_MODE
        && modes.available_modes.iter().any(|mode| mode.id == ASKING_MODE)
}

/// Where the agent offers no option of the kind that we want, the request is called off.
fn answers(options: &[PermissionOption]) -> Answers {
    let respond = |outcome| rpc::to_value(PermissionResponse { outcome });
    let choose = |kind| -> Value {
        respond(match options.iter().find(|option| option.kind == kind) {
            Some(option) => PermissionOutcome::Selected { option_id: option.option_id.clone() },
            None => PermissionOutcome::Cancelled,
        })
    };
    Answers {
        allow: choose(PermissionKind::AllowOnce),
        refuse: choose(PermissionKind::RejectOnce),
        call_off: respond(PermissionOutcome::Cancelled),
    }
}

fn end_of_turn(response: PromptResponse) -> Vec<Update> {
    let mut updates = Vec::new();
    if let Some(usage) = response.usage.map(usage)
        && usage.input > 0
    {
        updates.push(Update::Usage(usage));
    }
    updates.push(Update::Ended(Ok(match response.stop_reason {
        // Some agents also say "cancelled" after a call of theirs was rejected.
        StopReason::EndTurn | StopReason::Cancelled => Ending::Finished,
        StopReason::MaxTokens => Ending::OutputCap,
        StopReason::MaxTurnRequests => Ending::RequestCap,
        StopReason::Refusal => Ending::Refused,
    })));
    updates
}

fn usage(given: TurnUsage) -> Usage {
    let count = |tokens: Option<u64>| tokens.unwrap_or(0).min(MOST_TOKENS);
    let cached = count(given.cached_read_tokens);
    let cache_write = count(given.cached_write_tokens);
    let input = count(given.input_tokens) + cached + cache_write;
    Usage { input, cached, cache_write, output: count(given.output_tokens) }
}

fn plan(entries: Vec<PlanEntry>) -> TaskPlan {
    let mut plan = TaskPlan::default();
    for entry in entries {
        let status = match entry.status {
            PlanStatus::Pending => StepStatus::Pending,
            PlanStatus::InProgress => StepStatus::InProgress,
            PlanStatus::Completed => StepStatus::Completed,
        };
        plan.steps.push(PlanStep { text: entry.content, status });
    }
    plan
}
