//! The adapter for Codex's app-server. It runs read-only, so that every write comes as a request.

mod items;
mod messages;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;
use serde_json::json;

use messages::{
    About, Approval, ApproveCommand, ApproveFileChange, Decision, Delta, Elicit, Elicited,
    Initialize, Initialized, InterruptTurn, ItemReport, NoPermissions, PlanUpdated, ReadAccount,
    ResumeThread, StartThread, StartTurn, Status, TokenUsage, Turn, TurnCompleted, UsageUpdated,
};

use super::adapter::{Adapter, Answers, Ending, NEEDS_LOGIN, Place, Update, unsupported};
use super::call::{CallKind, ExternalCall};
use crate::protocol::{PlanStep, StepStatus, TaskPlan, Usage};
use crate::sys::LogErr;
use crate::wire::acp::{ContentBlock, Empty, Implementation};
use crate::wire::rpc::{self, Link, Request};

/// The client's side of one Codex thread.
#[derive(Default)]
pub struct Codex {
    thread_id: String,
    /// Set when the response to the prompt comes.
    turn_id: Rc<RefCell<String>>,
    /// The calls that have started, by id. A request to approve an edit only names its item.
    started: HashMap<String, ExternalCall>,
}

#[async_trait::async_trait(?Send)]
impl Adapter for Codex {
    async fn initialize(&mut self, link: &Link) -> Result<(), rpc::Error> {
        link.request(Initialize { client_info: Implementation::ELPIS }).await?;
        link.notify(Initialized {});
        let login = link.request(ReadAccount {}).await.log_err().unwrap_or_default();
        if login.requires_openai_auth && login.account.is_none() {
            return Err(rpc::Error::new(NEEDS_LOGIN, "no account"));
        }
        Ok(())
    }

    async fn open(
        &mut self,
        link: &Link,
        place: &Place<'_>,
        thread: Option<&str>,
    ) -> Result<String, rpc::Error> {
        let setup = setup(place);
        let opened = match thread {
            Some(id) => link.request(ResumeThread { thread_id: id.to_owned(), setup }).await?,
            None => link.request(setup).await?,
        };
        self.thread_id = opened.thread.id;
        Ok(self.thread_id.clone())
    }

    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, Vec<Update>> {
        let input = vec![ContentBlock::text(text)];
        let response = link.request(StartTurn { thread_id: self.thread_id.clone(), input });
        let turn_id = self.turn_id.clone();
        Box::pin(async move {
            match response.await {
                Ok(started) => {
                    turn_id.replace(started.turn.id);
                    Vec::new()
                }
                Err(error) => vec![Update::Ended(Err(error))],
            }
        })
    }

    fn interrupt(&self, link: &Link) {
        let turn_id = self.turn_id.borrow().clone();
        drop(link.request(InterruptTurn { thread_id: self.thread_id.clone(), turn_id }));
    }

    fn translate(
        &mut self,
        request: &Request,
        workspace: &Path,
    ) -> Result<Vec<Update>, rpc::Error> {
        // The threads of Codex's own subagents ask too, but what they report is not followed.
        if let Some(id) = &request.id {
            return Ok(vec![self.question(id.clone(), request)?]);
        }
        if request.parse::<About>()?.thread_id.as_ref() != Some(&self.thread_id) {
            return Ok(Vec::new());
        }
        self.report(request, workspace)
    }
}

impl Codex {
    fn question(&self, id: rpc::Id, request: &Request) -> Result<Update, rpc::Error> {
        let approvals = || answers(|decision| Approval { decision });
        let (call, answers) = match request.method.as_str() {
            "item/commandExecution/requestApproval" => (command(request.parse()?), approvals()),
            "item/fileChange/requestApproval" => (self.file_change(request)?, approvals()),
            "mcpServer/elicitation/request" => {
                let answers = answers(|action| Elicited { action, content: Empty {} });
                (elicitation(request.parse()?), answers)
            }
            // Such a grant would let later writes go by unasked, so it has to ask for each.
            "item/permissions/requestApproval" => {
                let answer = rpc::to_value(NoPermissions::default());
                return Ok(Update::Declined { request: id, answer });
            }
            _ => return Err(unsupported()),
        };
        Ok(Update::Asks { request: id, call, answers })
    }

    fn file_change(&self, request: &Request) -> Result<ExternalCall, rpc::Error> {
        let ApproveFileChange { item_id } = request.parse()?;
        if let Some(call) = self.started.get(&item_id) {
            return Ok(call.clone());
        }
        let arguments = request.params.clone();
        Ok(ExternalCall { id: item_id, kind: CallKind::Patch, arguments, ..Default::default() })
    }

    fn report(&mut self, request: &Request, workspace: &Path) -> Result<Vec<Update>, rpc::Error> {
        Ok(match request.method.as_str() {
            "item/agentMessage/delta" => vec![Update::Text(request.parse::<Delta>()?.delta)],
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                vec![Update::Reasoning(request.parse::<Delta>()?.delta)]
            }
            "item/started" => {
                let ItemReport { item } = request.parse()?;
                let Some(call) = items::external_call(&item, workspace) else {
                    return Ok(Vec::new());
                };
                self.started.insert(item.id, call.clone());
                vec![Update::Began(call)]
            }
            "item/completed" => {
                let ItemReport { item } = request.parse()?;
                self.started.remove(&item.id);
                Vec::from_iter(items::completed(item, workspace))
            }
            "turn/plan/updated" => vec![Update::Plan(plan(request.parse()?))],
            "thread/tokenUsage/updated" => usage(request.parse::<UsageUpdated>()?.token_usage),
            "turn/completed" => vec![Update::Ended(ending(request.parse::<TurnCompleted>()?.turn))],
            _ => Vec::new(),
        })
    }
}

fn setup(Place { settings, server }: &Place<'_>) -> StartThread {
    let env = json!({"ELPIS_HOME": settings.home.to_string_lossy()});
    let server = json!({"command": server[0], "args": server[1..], "env": env});
    let model = if settings.model_is_given { settings.chat.as_ref() } else { None };
    StartThread {
        cwd: settings.workspace.to_string_lossy().into_owned(),
        model: model.map(|model| model.name.clone()),
        // A writable thread would also mark the folder as trusted in the user's own settings.
        sandbox: "read-only",
        approval_policy: "on-request",
        approvals_reviewer: "user",
        config: json!({"mcp_servers.elpis": server}),
    }
}

fn answers<T: Serialize>(response: impl Fn(Decision) -> T) -> Box<Answers> {
    Box::new(Answers {
        allow: rpc::to_value(response(Decision::Accept)),
        refuse: rpc::to_value(response(Decision::Decline)),
        call_off: rpc::to_value(response(Decision::Cancel)),
    })
}

fn command(asked: ApproveCommand) -> ExternalCall {
    let (kind, arguments) = match asked.command {
        Some(command) => (CallKind::Run, json!({"command": command, "cwd": asked.cwd})),
        None => (CallKind::Network, asked.network_approval_context),
    };
    ExternalCall { id: asked.item_id, kind, arguments, ..ExternalCall::default() }
}

fn elicitation(asked: Elicit) -> ExternalCall {
    ExternalCall {
        id: asked.item_id.unwrap_or_default(),
        kind: CallKind::McpQuestion,
        arguments: json!({"name": asked.server_name, "text": asked.message}),
        ..ExternalCall::default()
    }
}

fn plan(updated: PlanUpdated) -> TaskPlan {
    let mut plan = TaskPlan::default();
    for step in updated.plan {
        let status = match step.status {
            Some(Status::InProgress) => StepStatus::InProgress,
            Some(Status::Completed) => StepStatus::Completed,
            Some(Status::Failed | Status::Other) | None => StepStatus::Pending,
        };
        plan.steps.push(PlanStep { text: step.step, status });
    }
    plan
}

fn usage(TokenUsage { last, model_context_window }: TokenUsage) -> Vec<Update> {
    let mut updates = Vec::new();
    if let Some(window) = model_context_window {
        updates.push(Update::Window(window));
    }
    updates.push(Update::Usage(Usage {
        input: last.input_tokens.unwrap_or(0),
        cached: last.cached_input_tokens.unwrap_or(0),
        cache_write: last.cache_write_input_tokens.unwrap_or(0),
        output: last.output_tokens.unwrap_or(0),
    }));
    updates
}

fn ending(turn: Turn) -> Result<Ending, rpc::Error> {
    if turn.status != Some(Status::Failed) {
        return Ok(Ending::Finished);
    }
    let is_logged_out = turn.error.codex_error_info == "unauthorized";
    let code = if is_logged_out { NEEDS_LOGIN } else { rpc::Error::FAILED };
    Err(rpc::Error::new(code, turn.error.message))
}
