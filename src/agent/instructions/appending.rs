//! Appending the instructions that hold for some paths only.
//!
//! They cannot be logged between a call and its result, so a step's calls only leave their paths
//! in the turn. A write that the model made without them is put off, for it to send again.

use std::mem::take;
use std::path::{Path, PathBuf};

use super::loading::load;
use crate::agent::turn::Turn;
use crate::policy::Access;
use crate::protocol::{Call, Entry, Instructions, NotRun, Notice, Result, ToolKind, ToolResult};
use crate::text::{self, t};
use crate::tools::PreparedCall;
use crate::workspace::instructions::{InstructionFile, Reading};

/// What is in these folders was not written for this project.
const FOREIGN: [&str; 3] = [".git", "node_modules", "site-packages"];
/// What one step appends may take this part of the window.
const WINDOW_PARTS: u64 = 4;
const TOO_LONG: &str = "They are too long to show here. Read that file.";

/// Reads the workspace's instructions. Returns those for the system prompt, and keeps the others.
pub async fn begin(turn: &Turn<'_>) -> Vec<InstructionFile> {
    let reading = load(turn, Reading::of_workspace).await;
    let standing = reading.standing();
    let mut scoped = turn.instructions.borrow_mut();
    scoped.restart(&standing);
    scoped.add(reading.sources);
    standing
}

/// Notes what the calls touch, and puts off those that have to wait for instructions.
pub async fn screen(turn: &Turn<'_>, calls: &[Call], prepared: &mut [PreparedCall]) {
    for (call, prepared) in calls.iter().zip(prepared) {
        let access = &prepared.access;
        // To look around in a folder is not yet to work there.
        if !matches!(access.kind, ToolKind::List | ToolKind::Search | ToolKind::Find) {
            let paths = access.paths.iter().map(|(_, path)| path.clone());
            turn.instructions.borrow_mut().touched.extend(paths);
        }
        // A call without an id is not the model's, so nobody would send it again.
        if call.id.is_empty() || call.summary.kind.only_reads() {
            continue;
        }
        let output = if turn.instructions.borrow().has_deferred {
            "Not run, since an earlier call was not. Send it again after that one."
        } else if !due(turn, &written(access)).await.is_empty() {
            "Not run yet: instructions that you had not seen hold here, and come next. \
             Send the call again, changed if they require it."
        } else {
            continue;
        };
        *prepared = PreparedCall::answer(ToolResult::not_run(NotRun::Deferred, output));
        turn.instructions.borrow_mut().has_deferred = true;
    }
}

/// The paths that it may change.
fn written(access: &Access) -> Vec<PathBuf> {
    let may_write_any = access.script.is_some() && !access.is_all_reading();
    let paths = access.paths.iter().filter(|(touch, _)| may_write_any || touch.writes());
    paths.map(|(_, path)| path.clone()).collect()
}

/// Notes the files that a command changed, which it need not have named.
pub fn note_changes(turn: &Turn, result: &ToolResult) {
    let project = &turn.agent.services.workspace.project;
    let paths = result.changed.iter().map(|path| project.join(path));
    turn.instructions.borrow_mut().touched.extend(paths);
}

/// Logs the instructions for what has been touched. No call may be open.
pub async fn append_due(turn: &Turn<'_>) -> Result<()> {
    let touched = take(&mut turn.instructions.borrow_mut().touched);
    turn.instructions.borrow_mut().has_deferred = false;
    for instructions in due(turn, &touched).await {
        if instructions.text == TOO_LONG {
            let message = t!("instructions.too_long", path = instructions.path);
            turn.ui().notify_once(Notice::new("instructions_skipped", message));
        }
        turn.agent.journal.append(Entry::Instructions(instructions)).await?;
    }
    Ok(())
}

/// The instructions that cover any of the paths, and that the model does not have in view.
async fn due(turn: &Turn<'_>, paths: &[PathBuf]) -> Vec<Instructions> {
    visit(turn, paths).await;
    let journal = &turn.agent.journal;
    let workspace = &turn.agent.services.workspace;
    let set = journal.working_set();
    let mut room = turn.agent.window() / WINDOW_PARTS;
    let mut due = Vec::new();
    for source in &turn.instructions.borrow().sources {
        if !paths.iter().any(|path| source.scope.covers(path)) {
            continue;
        }
        for file in &source.files {
            let whole = Instructions {
                path: workspace.show(&file.path),
                scope: source.scope.describe(workspace),
                text: journal.as_logged(&file.text),
            };
            let known: Vec<_> = set.ledger.instructions.values().chain(&due).collect();
            if let Some(news) = news_in(whole, &known, room) {
                room = room.saturating_sub(text::tokens(&news.text));
                due.push(news);
            }
        }
    }
    due
}

/// What the model has to be told of a file, given what it knows and the tokens that are left.
fn news_in(mut file: Instructions, known: &[&Instructions], room: u64) -> Option<Instructions> {
    let has_been_told =
        |text: &str| known.iter().any(|told| told.path == file.path && told.text == text);
    if has_been_told(&file.text) || has_been_told(TOO_LONG) {
        return None;
    }
    if let Some(twin) = known.iter().find(|told| told.text == file.text) {
        // The copy of a file beside it adds nothing. Elsewhere, it adds a scope.
        let pointer = format!("The same as in {}.", twin.path);
        let says_it = |told: &Instructions| told.text == file.text || told.text == pointer;
        let holds_here = known.iter().any(|told| told.scope == file.scope && says_it(told));
        if holds_here || has_been_told(&pointer) {
            return None;
        }
        file.text = pointer;
    } else if text::tokens(&file.text) > room {
        TOO_LONG.clone_into(&mut file.text);
    }
    Some(file)
}

/// Reads the folders on the way to these paths that have not been read in this turn.
async fn visit(turn: &Turn<'_>, paths: &[PathBuf]) {
    let workspace = &turn.agent.services.workspace;
    let is_own = |folder: &Path| match folder.strip_prefix(&workspace.project) {
        Ok(inside) => !inside.iter().any(|part| FOREIGN.iter().any(|name| part == *name)),
        Err(_) => false,
    };
    let mut folders = Vec::new();
    for folder in paths.iter().flat_map(|path| path.ancestors()) {
        let is_elsewhere = is_own(folder) && !workspace.root.starts_with(folder);
        let visited = &mut turn.instructions.borrow_mut().visited;
        if is_elsewhere && visited.insert(folder.to_owned()) && folder.is_dir() {
            folders.push(folder.to_owned());
        }
    }
    if folders.is_empty() {
        return;
    }
    // A folder comes before those inside it.
    folders.sort();
    let reading =
        load(turn, move |settings, policy| Reading::of_folders(settings, policy, &folders)).await;
    turn.instructions.borrow_mut().add(reading.sources);
}
