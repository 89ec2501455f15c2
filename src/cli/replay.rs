//! `elpis context replay`: a recording, run through the code that builds real requests. It prints
//! the body of each request on a line, and sends nothing.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::config::{DEFAULT_WINDOW, Endpoint, Layers, Model, Price, Role, Settings};
use crate::context::{self, Cache, Fit, Fitting, WorkingSet, system};
use crate::protocol::{
    Call, Entry, EntryId, Failure, Mode, Prompt, Pruning, Record, Reply, Request, Result, Setup,
    Tariff, ToolKind, ToolResult, Wire,
};
use crate::provider::Client;
use crate::sys::console::print_line;
use crate::text::t;
use crate::tools::{self, Output};

/// A wrong step number must not make the output endless.
const MOST_SKIPPED_STEPS: u64 = 1000;
/// A recording has no times, so each step is taken to last this long.
const STEP_MILLIS: i64 = 15_000;

/// One line of a recording. A step is a request and its reply, and steps count from 1.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Recorded {
    User { text: String },
    Assistant { step: u64, text: String },
    Tool(RecordedCall),
}

/// A call and its result, as any agent may have made it.
#[derive(Deserialize)]
struct RecordedCall {
    step: u64,
    /// What the tool does, such as `read` or `shell`.
    kind: String,
    /// What it acts on or, for a kind that elpis has no tool for, the tool's name.
    target: String,
    args: Value,
    ok: bool,
    output: String,
}

impl Recorded {
    fn step(&self) -> Option<u64> {
        match self {
            Self::User { .. } => None,
            Self::Assistant { step, .. } | Self::Tool(RecordedCall { step, .. }) => Some(*step),
        }
    }
}

impl RecordedCall {
    fn tool_name(&self) -> &str {
        let kind = match self.kind.as_str() {
            "read" => ToolKind::Read,
            "edit" => ToolKind::Edit,
            "write" => ToolKind::Create,
            "shell" => ToolKind::Run,
            "search" => ToolKind::Search,
            "list" => ToolKind::List,
            _ => return &self.target,
        };
        tools::name_of(kind)
    }
}

pub fn run(file: &Path, wire: Wire, layers: &Layers) -> Result<()> {
    let settings = Settings::resolve(layers)?;
    let events = read(file)?;
    let window_variable = format!("{}_CONTEXT_WINDOW", Role::Chat.prefix(layers));
    let window = layers.count(&window_variable)?.unwrap_or(DEFAULT_WINDOW);
    let endpoint = Endpoint::new(wire, "http://localhost")?;
    let price = Price::under(layers, &Role::Chat.prefix(layers))?;
    let client = Client::new(Model { price, ..Model::new("", "replay", endpoint) });
    let mut replay = Replay::new(&settings, window);
    let mut printed = 0;
    for group in events.chunk_by(|a, b| a.step().is_some() && a.step() == b.step()) {
        // A step that left no event was a request all the same.
        let step = group[0].step().unwrap_or(0).min(printed + MOST_SKIPPED_STEPS);
        while printed < step {
            replay.make_room(client.tariff());
            print_line(&client.body(&replay.request()).json)?;
            printed += 1;
        }
        replay.add(group);
    }
    Ok(())
}

fn read(path: &Path) -> Result<Vec<Recorded>> {
    let file =
        File::open(path).map_err(|error| Failure::usage(Failure::io(path, error).message))?;
    let mut events = Vec::new();
    for (line, number) in BufReader::new(file).lines().zip(1..) {
        let line = line.map_err(|error| bad_line(path, number, error))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            events.push(serde_json::from_str(line).map_err(|error| bad_line(path, number, error))?);
        }
    }
    Ok(events)
}

fn bad_line(path: &Path, number: usize, error: impl Display) -> Failure {
    Failure::usage(t!("replay.bad_line", path = path.display(), line = number, error = error))
}

/// A session that is rebuilt from a recording, with no log behind it.
struct Replay<'a> {
    working_set: WorkingSet,
    last_id: EntryId,
    now: i64,
    marker: Option<EntryId>,
    window: u64,
    settings: &'a Settings,
}

impl<'a> Replay<'a> {
    fn new(settings: &'a Settings, window: u64) -> Self {
        let mode = Mode::Auto;
        let custom_prompt = settings.system_prompt.as_deref();
        let system = system::prompt(custom_prompt, mode, Path::new("/repo"), std::iter::empty());
        let tools = tools::offered(mode, window, false, false);
        let mut replay = Self {
            working_set: WorkingSet::default(),
            last_id: 0,
            now: 0,
            marker: None,
            window,
            settings,
        };
        replay.apply(Entry::Setup(Setup { system, tools, mode }));
        replay
    }

    fn apply(&mut self, entry: Entry) {
        // Nothing refers to a prune, so it takes no id, and ids are the same with pruning off.
        if !matches!(entry, Entry::Prune(_)) {
            self.last_id += 1;
        }
        self.working_set.apply(&Record { id: self.last_id, time: self.now, entry });
    }

    fn request(&self) -> Request<'_> {
        let settled = self.marker.and_then(|id| self.working_set.place_of(id));
        Request { settled, ..self.working_set.request() }
    }

    /// As in a real run, but a checkpoint has no narrative.
    fn make_room(&mut self, tariff: Tariff) {
        self.now += STEP_MILLIS;
        let cache = Cache { tariff, now: self.now, marker: self.marker };
        let room = context::room(self.window, None);
        let may_prune = self.settings.pruning == Pruning::Auto;
        let mut fitting = Fitting::new(room, may_prune, cache, self.settings.tail_messages);
        while let Ok(Some(fit)) = fitting.next(&self.working_set) {
            let entry = match fit {
                Fit::Prune(prune) => Entry::Prune(prune),
                Fit::Checkpoint(draft) => {
                    let (checkpoint, _) = draft.finish(&self.working_set, "");
                    Entry::Checkpoint(Box::new(checkpoint))
                }
            };
            self.apply(entry);
        }
        self.marker = fitting.marker();
    }

    /// `group` is one prompt, or all the events of one step.
    fn add(&mut self, group: &[Recorded]) {
        let mut reply = Reply::default();
        let mut results = Vec::new();
        for event in group {
            match event {
                Recorded::User { text } => {
                    self.apply(Entry::User(Prompt { text: text.clone(), ..Prompt::default() }));
                    return;
                }
                Recorded::Assistant { text, .. } => {
                    if !reply.text.is_empty() {
                        reply.text += "\n\n";
                    }
                    reply.text += text;
                }
                Recorded::Tool(recorded) => {
                    let id = format!("call_{}_{}", recorded.step, results.len());
                    let name = recorded.tool_name().to_owned();
                    let call = tools::summarized(Call::new(id, name, recorded.args.to_string()));
                    results.push(self.result(recorded, &call));
                    reply.calls.push(call);
                }
            }
        }
        self.apply(Entry::Assistant(reply));
        for result in results {
            self.apply(Entry::ToolResult(result));
        }
    }

    /// The recorded result, cut to the length that a real one would have.
    fn result(&self, recorded: &RecordedCall, call: &Call) -> ToolResult {
        let mut result = ToolResult { ok: recorded.ok, ..ToolResult::ok(&recorded.output) };
        if recorded.kind == "read" {
            result.count = Some(recorded.output.lines().count() as u64);
        }
        let mut output = Output::from(result.answering(call));
        output.cap(self.settings.result_limit(self.window));
        output.result
    }
}
