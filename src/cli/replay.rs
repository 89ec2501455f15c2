//! `elpis context replay`: a recording, run through the code that builds real requests.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::config::{DEFAULT_WINDOW, Endpoint, Layers, Model, Role, Settings};
use crate::context::{self, WorkingSet, system};
use crate::protocol::{
    Call, Entry, Failure, Mode, Prompt, Pruning, Record, Reply, Result, Setup, ToolResult, Wire,
};
use crate::provider::Client;
use crate::sys::console::print_line;
use crate::text::t;
use crate::tools::{self, Output, specs};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Recorded {
    User { text: String },
    Assistant { step: u64, text: String },
    Tool { step: u64, kind: String, target: String, args: Value, ok: bool, output: String },
}

impl Recorded {
    fn step(&self) -> Option<u64> {
        match self {
            Self::User { .. } => None,
            Self::Assistant { step, .. } | Self::Tool { step, .. } => Some(*step),
        }
    }
}

struct Replay<'a> {
    set: WorkingSet,
    entries: i64,
    window: u64,
    settings: &'a Settings,
}

pub fn run(file: &Path, layers: &Layers) -> Result<()> {
    let settings = &Settings::resolve(layers)?;
    let events = read(file)?;
    let window = layers
        .count(&format!("{}_CONTEXT_WINDOW", Role::Chat.prefix(layers)))?
        .unwrap_or(DEFAULT_WINDOW);
    let (mut replay, client) = (
        Replay { set: WorkingSet::default(), entries: 0, window, settings },
        Client::new(Model::new("", "replay", Endpoint::new(Wire::Chat, "http://localhost")?)),
    );
    let system = system::prompt(
        settings.system_prompt.as_deref(),
        Mode::Auto,
        Path::new("/repo"),
        std::iter::empty(),
    );
    replay.apply(Entry::Setup(Setup {
        system,
        tools: specs::offered(Mode::Auto, window, false),
        mode: Mode::Auto,
    }));
    let mut printed = 0;
    for group in events.chunk_by(|a, b| a.step().is_some() && a.step() == b.step()) {
        // A step that left no event was a request all the same.
        let last = group[0].step().unwrap_or(0).min(printed + 1000);
        while printed < last {
            replay.make_room();
            print_line(&client.body(&replay.set.request()).json)?;
            printed += 1;
        }
        replay.add(group);
    }
    Ok(())
}

fn read(file: &Path) -> Result<Vec<Recorded>> {
    let lines = BufReader::new(
        File::open(file).map_err(|error| Failure::usage(Failure::io(file, error).message))?,
    )
    .lines();
    let mut events = Vec::new();
    for (line, number) in lines.zip(1..) {
        let bad = |error: &dyn std::fmt::Display| {
            Failure::usage(t!(
                "replay.bad_line",
                path = file.display(),
                line = number,
                error = error
            ))
        };
        let line = line.map_err(|error| bad(&error))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        events.extend(
            (!line.is_empty())
                .then(|| serde_json::from_str(line))
                .transpose()
                .map_err(|error| bad(&error))?,
        );
    }
    Ok(events)
}

impl Replay<'_> {
    fn apply(&mut self, entry: Entry) {
        // Nothing refers to a prune, so it takes no id, and ids are the same with pruning off.
        self.entries += i64::from(!matches!(entry, Entry::Prune(_)));
        self.set.apply(&Record { id: self.entries, time: 0, entry });
    }

    /// As in a real run, but a checkpoint has no narrative.
    fn make_room(&mut self) {
        let mut fitting = context::Fitting::new(
            context::room(self.window, None),
            self.settings.pruning == Pruning::Auto,
            false,
            self.settings.tail_messages,
        );
        while let Ok(Some(step)) = fitting.next(&self.set) {
            self.apply(match step {
                context::Fit::Prune(prune) => Entry::Prune(prune),
                context::Fit::Checkpoint(draft) => {
                    Entry::Checkpoint(Box::new(draft.finish(&self.set, "").0))
                }
            });
        }
    }

    fn add(&mut self, group: &[Recorded]) {
        let (mut reply, mut results) = (Reply::default(), Vec::new());
        for event in group {
            match event {
                Recorded::User { text } => {
                    return self
                        .apply(Entry::User(Prompt { text: text.clone(), ..Prompt::default() }));
                }
                Recorded::Assistant { text, .. } => {
                    reply.text.extend([if reply.text.is_empty() { "" } else { "\n\n" }, text])
                }
                Recorded::Tool { step, kind, target, args, ok, output } => {
                    let call = Call {
                        id: format!("call_{step}_{}", results.len()),
                        name: tool_for(kind, target).to_owned(),
                        arguments: args.to_string(),
                    };
                    let count = (kind == "read").then(|| output.lines().count() as u64);
                    let mut shown = Output::from(
                        ToolResult { ok: *ok, count, ..ToolResult::ok(output) }.answering(&call),
                    );
                    tools::cap(&mut shown, self.settings.result_limit(self.window));
                    reply.calls.push(call);
                    results.push(Entry::ToolResult(shown.result));
                }
            }
        }
        [Entry::Assistant(reply)].into_iter().chain(results).for_each(|entry| self.apply(entry));
    }
}

fn tool_for<'a>(kind: &str, target: &'a str) -> &'a str {
    match kind {
        "read" => "read_file",
        "edit" => "edit_file",
        "write" => "create_file",
        "shell" => "run_terminal_cmd",
        "search" => "grep_search",
        "list" => "list_dir",
        _ => target,
    }
}
