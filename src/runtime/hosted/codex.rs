//! Codex's app-server. It runs read-only, so that every write comes to us as a request.

use std::collections::HashMap;
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use serde_json::{Value, json};

use super::agent::{Adapter, Deed, NEEDS_LOGIN, Place, Update, items, plan, shown_path, string};
use crate::policy::Touch;
use crate::protocol::rpc::{self, Incoming, Link};
use crate::protocol::{FileDiff, Usage};
use crate::workspace::diff;

#[derive(Default)]
pub struct Codex {
    thread: String,
    turn: String,
    /// A request to approve an edit only names the item that has its diff.
    begun: HashMap<String, Deed>,
}

#[async_trait::async_trait(?Send)]
impl Adapter for Codex {
    async fn initialize(&mut self, link: &Link) -> Result<(), rpc::Error> {
        link.request(
            "initialize",
            json!({"clientInfo": {"name": "elpis", "version": env!("CARGO_PKG_VERSION")}}),
        )
        .await?;
        link.notify("initialized", json!({}));
        let account = link.request("account/read", json!({})).await.unwrap_or_default();
        let lacks_login = account["requiresOpenaiAuth"] == true && account["account"].is_null();
        if lacks_login { Err(rpc::Error::new(NEEDS_LOGIN, "no account")) } else { Ok(()) }
    }

    async fn open(
        &mut self,
        link: &Link,
        Place { settings, server }: &Place<'_>,
        thread: Option<&str>,
    ) -> Result<String, rpc::Error> {
        let search = json!({"command": server[0], "args": server[1..], "env": {"ELPIS_HOME": settings.home.to_string_lossy()}});
        let parameters = json!({
            "threadId": thread,
            "cwd": settings.workspace.to_string_lossy(),
            "model": settings.chat.as_ref().filter(|_| settings.model_is_given).map(|model| &model.name),
            // A writable thread would also mark the folder as trusted in the user's own settings.
            "sandbox": "read-only",
            "approvalPolicy": "on-request",
            "approvalsReviewer": "user",
            "config": {"mcp_servers.elpis": search},
        });
        self.thread = string(
            &link
                .request(
                    if thread.is_some() { "thread/resume" } else { "thread/start" },
                    parameters,
                )
                .await?["thread"]["id"],
        );
        Ok(self.thread.clone())
    }

    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, rpc::Outcome> {
        Box::pin(link.request(
            "turn/start",
            json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]}),
        ))
    }

    fn answered(&mut self, answer: Value) -> Vec<Update> {
        self.turn = string(&answer["turn"]["id"]);
        Vec::new()
    }

    fn interrupt(&self, link: &Link) {
        drop(link.request("turn/interrupt", json!({"threadId": self.thread, "turnId": self.turn})));
    }

    fn translate(
        &mut self,
        Incoming { id, method, parameters: given }: &Incoming,
        workspace: &Path,
    ) -> Option<Vec<Update>> {
        let decisions =
            || ["accept", "decline", "cancel"].map(|decision| json!({"decision": decision}));
        let asks = |deed: Deed, answers| {
            Some(vec![Update::Asks { request: id.clone()?, deed, answers: Box::new(answers) }])
        };
        let other = |tool: &str, arguments: Value| Deed {
            id: string(&given["itemId"]),
            tool: tool.to_owned(),
            arguments,
            ..Deed::default()
        };
        let update = match method.as_str() {
            "item/commandExecution/requestApproval" => {
                let deed = match given["command"].as_str() {
                    Some(command) => {
                        other("run_terminal_cmd", json!({"command": command, "cwd": given["cwd"]}))
                    }
                    None => other("network", given["networkApprovalContext"].clone()),
                };
                return asks(deed, decisions());
            }
            "item/fileChange/requestApproval" => {
                return asks(
                    self.begun
                        .get(&string(&given["itemId"]))
                        .cloned()
                        .unwrap_or_else(|| other("apply_patch", given.clone())),
                    decisions(),
                );
            }
            // Such a grant would let later writes go by unasked, so it has to ask for each.
            "item/permissions/requestApproval" => {
                Update::Declined(id.clone()?, json!({"permissions": {}}))
            }
            "mcpServer/elicitation/request" => {
                let answers = ["accept", "decline", "cancel"]
                    .map(|action| json!({"action": action, "content": {}}));
                return asks(
                    other("mcp", json!({"name": given["serverName"], "text": given["message"]})),
                    answers,
                );
            }
            // The threads of its own helpers ask too, but are not mirrored.
            _ if given["threadId"] != self.thread => return None,
            "item/agentMessage/delta" => Update::Text(string(&given["delta"])),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" => {
                Update::Reasoning(string(&given["delta"]))
            }
            "item/started" => {
                let deed = deed(&given["item"], workspace)?;
                self.begun.insert(deed.id.clone(), deed.clone());
                Update::Began(deed)
            }
            "item/completed" => return self.completed(&given["item"], workspace),
            "turn/plan/updated" => Update::Plan(plan(&given["plan"], "step")),
            "thread/tokenUsage/updated" => {
                let (usage, count) = (&given["tokenUsage"], |name: &str| {
                    given["tokenUsage"]["last"][name].as_u64().unwrap_or(0)
                });
                let last = Usage {
                    input: count("inputTokens"),
                    cached: count("cachedInputTokens"),
                    output: count("outputTokens"),
                    cache_write: count("cacheWriteInputTokens"),
                };
                return Some(
                    usage["modelContextWindow"]
                        .as_u64()
                        .map(Update::Window)
                        .into_iter()
                        .chain([Update::Usage(last)])
                        .collect(),
                );
            }
            "turn/completed" => {
                let error = &given["turn"]["error"];
                let code = if error["codexErrorInfo"] == "unauthorized" {
                    NEEDS_LOGIN
                } else {
                    rpc::Error::FAILED
                };
                Update::Ended(if given["turn"]["status"] == "failed" {
                    Err(rpc::Error::new(code, string(&error["message"])))
                } else {
                    Ok(())
                })
            }
            _ => return None,
        };
        Some(vec![update])
    }
}

impl Codex {
    fn completed(&mut self, item: &Value, workspace: &Path) -> Option<Vec<Update>> {
        if item["type"] == "agentMessage" {
            return Some(vec![Update::Said(string(&item["text"]))]);
        }
        let deed = deed(item, workspace)?;
        self.begun.remove(&deed.id);
        let said = [&item["aggregatedOutput"], &item["error"]["message"]]
            .into_iter()
            .chain(items(&item["result"]["content"]).map(|part| &part["text"]));
        let (ok, exit) = (
            item["status"] == "completed" || item["status"].is_null(),
            item["exitCode"].as_i64().map(|status| status as i32),
        );
        Some(vec![Update::Done { deed, ok, output: said.map(string).collect(), exit }])
    }
}

fn deed(item: &Value, workspace: &Path) -> Option<Deed> {
    let mut deed = Deed { id: string(&item["id"]), ..Deed::default() };
    (deed.tool, deed.arguments) = match item["type"].as_str()? {
        "commandExecution" => ("run_terminal_cmd".to_owned(), json!({"command": item["command"]})),
        "mcpToolCall" => (
            format!("mcp__{}__{}", string(&item["server"]), string(&item["tool"])),
            item["arguments"].clone(),
        ),
        "webSearch" => ("web_search".to_owned(), json!({"query": item["query"]})),
        "fileChange" => {
            items(&item["changes"]).for_each(|change| add_change(&mut deed, change, workspace));
            let patch: String = deed
                .diffs
                .iter()
                .map(|diff| format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.hunks))
                .collect();
            (
                "apply_patch".to_owned(),
                json!({"path": deed.paths.first().map(|(_, path)| path), "patch": patch}),
            )
        }
        _ => return None,
    };
    Some(deed)
}

/// For a file that is added or deleted, Codex gives its content and not a diff.
fn add_change(deed: &mut Deed, change: &Value, workspace: &Path) {
    let (path, body, kind) =
        (shown_path(&change["path"], workspace), string(&change["diff"]), &change["kind"]);
    let (touch, diff) = match kind["type"].as_str() {
        Some("add") => (Touch::Create, diff::between(path.clone(), None, Some(body.as_bytes()))),
        Some("delete") => (Touch::Delete, diff::between(path.clone(), Some(body.as_bytes()), None)),
        _ => {
            let [added, removed] =
                ['+', '-'].map(|mark| body.lines().filter(|line| line.starts_with(mark)).count());
            (
                if kind["move_path"].is_string() { Touch::Delete } else { Touch::Edit },
                FileDiff { path: path.clone(), added, removed, hunks: body },
            )
        }
    };
    deed.paths.push((touch, path));
    deed.paths.extend(
        kind["move_path"]
            .is_string()
            .then(|| (Touch::Create, shown_path(&kind["move_path"], workspace))),
    );
    deed.diffs.push(diff);
}
