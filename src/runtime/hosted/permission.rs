//! A hosted agent's request, put through our mode, our rules and our dialogs.

use crate::external::{CallKind, ExternalCall};
use crate::policy::{Act, Script, Why};
use crate::protocol::{Detail, ToolResult};
use crate::runtime::{Host, gate};
use crate::text;
use crate::tools::{self, Action, Plan, specs};
use crate::workspace::resolve_word as resolve;

/// `None` lets it go ahead. Anything else is why not.
pub async fn decide(host: &Host, deed: &ExternalCall) -> Option<ToolResult> {
    let (call, mode) = (deed.call(), host.toolbox.policy.borrow().mode);
    // What it runs is not in our sandbox, which is all that keeps a read-only turn so.
    let is_out_of_bounds =
        host.toolbox.read_only.get() && specs::kind(&call.name) == tools::Kind::Run;
    let mut plans = [if specs::kind(&call.name).exists_in(mode) && !is_out_of_bounds {
        plan(host, deed)
    } else {
        tools::refusal(&call.name, mode)
    }];
    gate::pass(host, &[call], &mut plans).await;
    let [Plan { action: Action::Answer(refusal), .. }] = plans else { return None };
    Some(refusal.result)
}

fn plan(host: &Host, deed: &ExternalCall) -> Plan {
    let root = &host.toolbox.workspace.root;

    let (act, details) = match deed.arguments["command"]
        .as_str()
        .filter(|_| deed.kind == CallKind::Run)
    {
        Some(command) => {
            let folder = resolve(
                root,
                ["cwd", "workdir"]
                    .iter()
                    .find_map(|name| deed.arguments[name].as_str())
                    .unwrap_or("."),
            );
            let place = (folder != *root).then(|| {
                Detail::Text(crate::text::t!(
                    "gate.in_folder",
                    folder = host.toolbox.workspace.show(&folder)
                ))
            });
            (
                Act::running(
                    Script::parse(command, &[]),
                    &folder,
                    resolve,
                    std::path::Path::exists,
                ),
                [Detail::Command(command.to_owned())].into_iter().chain(place).collect(),
            )
        }
        None => {
            let paths: Vec<_> =
                deed.paths.iter().map(|(touch, path)| (*touch, resolve(root, path))).collect();
            // What names no path could do anything.
            let act =
                Act { asks: paths.is_empty().then_some(Why::Opaque), paths, ..Act::default() };
            let mut details: Vec<Detail> = deed.diffs.iter().cloned().map(Detail::Diff).collect();
            let unshown = deed
                .paths
                .iter()
                .map(|(_, path)| path)
                .filter(|path| deed.diffs.iter().all(|diff| diff.path != **path));
            details.extend(
                Some(text::some_of(unshown)).filter(|paths| !paths.is_empty()).map(Detail::Text),
            );
            details.extend(
                deed.diffs.is_empty().then(|| Detail::Command(format!("{:#}", deed.arguments))),
            );
            (act, details)
        }
    };
    Plan { act: Act { tool: deed.tool(), ..act }, action: Action::Hosted(details), remark: None }
}
