//! Any agent that speaks the Agent Client Protocol.

use std::collections::HashMap;
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use serde_json::{Map, Value, json};

use super::agent::{Adapter, Deed, Place, Update, items, plan, shown_path, string};
use crate::policy::{Touch, is_secret};
use crate::protocol::rpc::{self, Incoming, Link};
use crate::protocol::{FileDiff, Usage};
use crate::workspace::{TextFile, diff, real_path};

/// The mode in which Claude and Gemini ask. They may start in one where they decide for themselves.
const ASKING: &str = "default";

#[derive(Default)]
pub struct Acp {
    session: String,
    abilities: Value,
    /// What is known of each call. An update has only the fields that changed.
    calls: HashMap<String, Map<String, Value>>,
}

#[async_trait::async_trait(?Send)]
impl Adapter for Acp {
    async fn initialize(&mut self, link: &Link) -> Result<(), rpc::Error> {
        let hello = json!({"protocolVersion": 1, "clientCapabilities": {}, "clientInfo": {"name": "elpis", "version": env!("CARGO_PKG_VERSION")}});
        self.abilities = link.request("initialize", hello).await?["agentCapabilities"].clone();
        Ok(())
    }

    async fn open(
        &mut self,
        link: &Link,
        Place { settings, server }: &Place<'_>,
        thread: Option<&str>,
    ) -> Result<String, rpc::Error> {
        let home = json!({"name": "ELPIS_HOME", "value": settings.home.to_string_lossy()});
        let search =
            json!({"name": "elpis", "command": server[0], "args": server[1..], "env": [home]});
        let mut parameters =
            json!({"cwd": settings.workspace.to_string_lossy(), "mcpServers": [search]});
        let method = match thread {
            None => "session/new",
            Some(thread) => {
                parameters["sessionId"] = json!(thread);
                if self.abilities["sessionCapabilities"]["resume"].is_object() {
                    "session/resume"
                } else {
                    "session/load"
                }
            }
        };
        let opened = link.request(method, parameters).await?;
        self.session = thread.map_or_else(|| string(&opened["sessionId"]), str::to_owned);
        let modes = &opened["modes"];
        if modes["currentModeId"] != ASKING
            && items(&modes["availableModes"]).any(|mode| mode["id"] == ASKING)
        {
            link.request("session/set_mode", json!({"sessionId": self.session, "modeId": ASKING}))
                .await?;
        }
        Ok(self.session.clone())
    }

    fn prompt(&mut self, link: &Link, text: String) -> LocalBoxFuture<'static, rpc::Outcome> {
        self.calls.clear();
        Box::pin(link.request(
            "session/prompt",
            json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]}),
        ))
    }

    fn answered(&mut self, answer: Value) -> Vec<Update> {
        let count = |name: &str| answer["usage"][name].as_u64().unwrap_or(0).min(1 << 40);
        let (cached, cache_write) = (count("cachedReadTokens"), count("cachedWriteTokens"));
        let usage = Usage {
            input: count("inputTokens") + cached + cache_write,
            cached,
            cache_write,
            output: count("outputTokens"),
        };
        (usage.input > 0)
            .then_some(Update::Usage(usage))
            .into_iter()
            .chain([Update::Ended(Ok(()))])
            .collect()
    }

    fn interrupt(&self, link: &Link) {
        link.notify("session/cancel", json!({"sessionId": self.session}));
    }

    fn translate(
        &mut self,
        Incoming { id, method, parameters: given }: &Incoming,
        workspace: &Path,
    ) -> Option<Vec<Update>> {
        if method == "session/request_permission" {
            // Never "always": what is granted stays ours to take back.
            let cancelled = json!({"outcome": {"outcome": "cancelled"}});
            let choose = |kind: &str| {
                let option = items(&given["options"]).find(|option| option["kind"] == kind);
                option.map_or(cancelled.clone(), |option| json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}))
            };
            let answers =
                Box::new([choose("allow_once"), choose("reject_once"), cancelled.clone()]);
            return Some(vec![Update::Asks {
                request: id.clone()?,
                deed: deed(&self.merge(&given["toolCall"]), workspace),
                answers,
            }]);
        }
        let update = &given["update"];
        Some(vec![match update["sessionUpdate"].as_str().filter(|_| method == "session/update")? {
            "agent_message_chunk" => Update::Text(string(&update["content"]["text"])),
            "agent_thought_chunk" => Update::Reasoning(string(&update["content"]["text"])),
            "plan" => Update::Plan(plan(&update["entries"], "content")),
            "usage_update" => Update::Window(update["size"].as_u64()?),
            "tool_call" | "tool_call_update" => {
                let call = self.merge(update);
                let (deed, exit) = (
                    deed(&call, workspace),
                    call["rawOutput"]["metadata"]["exit"].as_i64().map(|status| status as i32),
                );
                match update["status"].as_str() {
                    Some(status @ ("completed" | "failed")) => {
                        let output = items(&call["content"])
                            .map(|part| string(&part["content"]["text"]))
                            .collect();
                        Update::Done {
                            deed,
                            ok: status == "completed" && exit.unwrap_or(0) == 0,
                            output,
                            exit,
                        }
                    }
                    _ => Update::Began(deed),
                }
            }
            _ => return None,
        }])
    }
}

impl Acp {
    fn merge(&mut self, update: &Value) -> Value {
        let call = self.calls.entry(string(&update["toolCallId"])).or_default();
        call.extend(
            update
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), value.clone())),
        );
        call.clone().into()
    }
}

/// Some agents give only the text that they replace, which is then shown in its place in the file.
fn file_diff(change: &Value, workspace: &Path) -> FileDiff {
    let shown = shown_path(&change["path"], workspace);
    let [old, new] = ["oldText", "newText"].map(|side| change[side].as_str());
    let Some((old, new)) = old.zip(new) else {
        return diff::between(shown, old.map(str::as_bytes), new.map(str::as_bytes));
    };
    let file = real_path(&workspace.join(&shown)).ok().filter(|path| !is_secret(path));
    let file = file.and_then(|path| Some(TextFile::decode(&TextFile::read(&path).ok()??)?.text));
    let is_yet_to_change = |text: &String| {
        text.matches(old).count() == 1 && !(new.contains(old) && text.contains(new))
    };
    let sides = match file.filter(is_yet_to_change) {
        Some(text) => [text.clone(), text.replacen(old, new, 1)],
        // An excerpt lacks its last line end, which says nothing about the file.
        None if !old.ends_with('\n') && !new.ends_with('\n') => {
            [old, new].map(|text| format!("{text}\n"))
        }
        None => [old, new].map(str::to_owned),
    };
    diff::between(shown, Some(sides[0].as_bytes()), Some(sides[1].as_bytes()))
}

fn deed(call: &Value, workspace: &Path) -> Deed {
    let (input, changes) =
        (&call["rawInput"], || items(&call["content"]).filter(|part| part["type"] == "diff"));
    let diffs = changes().map(|change| file_diff(change, workspace));
    let (tool, touch) = match call["kind"].as_str().unwrap_or_default() {
        "delete" | "move" => ("delete_file", Some(Touch::Delete)),
        kind if kind == "edit" || changes().next().is_some() => ("edit_file", Some(Touch::Edit)),
        "read" => ("read_file", Some(Touch::Read)),
        "search" => ("grep_search", Some(Touch::Read)),
        "execute" => ("run_terminal_cmd", None),
        "fetch" => ("fetch", None),
        _ => ("tool", None),
    };
    let named = changes()
        .chain(items(&call["locations"]))
        .filter_map(|place| Some((touch?, shown_path(&place["path"], workspace))));
    let mut paths: Vec<(Touch, String)> = named.collect();
    paths.dedup();
    let mut arguments = input.as_object().cloned().unwrap_or_default();
    if let Some(words) = input["command"].as_array() {
        arguments["command"] = words
            .iter()
            .map(|word| crate::text::shell_word(&string(word)).into_owned())
            .collect::<Vec<_>>()
            .join(" ")
            .into();
    }
    match paths.first() {
        Some((_, path)) => arguments.insert("path".to_owned(), json!(path)),
        None => arguments.insert("name".to_owned(), call["title"].clone()),
    };
    Deed {
        id: string(&call["toolCallId"]),
        tool: tool.to_owned(),
        arguments: arguments.into(),
        paths,
        diffs: diffs.collect(),
    }
}
