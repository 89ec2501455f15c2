//! What the model can call. A call is first prepared into a plan that can be shown and judged,
//! and only an approved plan is run.

mod capture;
mod confine;
pub mod defined;
pub mod external;
mod files;
mod image;
mod jobs;
mod knowledge;
mod patch;
mod read;
mod recall;
mod search;
mod shell;
pub mod specs;
mod task_plan;
mod watch;
mod write;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use capture::cap;
pub use confine::{Confiner, Reach};
pub use files::{Edit, Staged};
pub use search::fuzzy;
pub use shell::Run;
pub use specs::Kind;

use crate::config::Settings;
use crate::journal::Journal;
use crate::mcp::Hub;
use crate::policy::{Act, Policy};
use crate::protocol::{Blob, Call, NotRun, Result, ToolResult};
use crate::store::projects;
use crate::workspace::Workspace;
use crate::workspace::write::Writer;

pub struct Toolbox {
    pub workspace: Workspace,
    pub writer: Writer,
    pub jobs: jobs::Jobs,
    pub watch: watch::Watch,
    pub confiner: Confiner,
    /// The model's, in tokens.
    pub window: std::cell::Cell<u64>,
    pub policy: RefCell<Policy>,
    pub hub: Rc<Hub>,
    /// For one turn, commands run in the read-only sandbox.
    pub read_only: std::cell::Cell<bool>,
    journal: Rc<Journal>,
    settings: Rc<RefCell<Settings>>,
}

pub struct Plan {
    pub act: Act,
    pub action: Action,
    /// What the model is told beside the result, such as that the user changed the call.
    pub remark: Option<String>,
}

pub enum Action {
    /// The result is known already, and may be shown once the act is allowed.
    Answer(Box<Output>),
    /// Runs off the session's thread, beside the other reads of its step.
    Read(Reader),
    Write(Vec<Edit>),
    Run(Run),
    Job(jobs::Request),
    Mcp(external::Request),
    /// A hosted agent does it, and this is what the user is shown.
    Hosted(Vec<crate::protocol::Detail>),
    Remember(crate::store::Memory),
    FindTools(external::FindTools),
    /// All that it does is add this entry to the log.
    Log(Box<crate::protocol::Entry>),
}

type Reader = Box<dyn FnOnce(&CancellationToken) -> Prepared<Output> + Send>;

/// A result, and the content that it refers to by hash.
#[derive(Default)]
pub struct Output {
    pub result: ToolResult,
    pub blobs: Vec<Blob>,
}

/// The error tells the model how to mend its call.
type Prepared<T> = std::result::Result<T, String>;

impl From<ToolResult> for Output {
    fn from(result: ToolResult) -> Self {
        Self { result, blobs: Vec::new() }
    }
}

impl Plan {
    fn new(act: Act, action: Action) -> Self {
        Self { act, action, remark: None }
    }

    pub fn answer(output: impl Into<Output>) -> Self {
        Self::new(Act::default(), Action::Answer(Box::new(output.into())))
    }

    fn read(
        path: PathBuf,
        work: impl FnOnce(&CancellationToken) -> Prepared<Output> + Send + 'static,
    ) -> Self {
        Self::new(Act::reading(path), Action::Read(Box::new(work)))
    }
}

impl Toolbox {
    pub fn new(
        journal: Rc<Journal>,
        settings: Rc<RefCell<Settings>>,
        hub: Rc<Hub>,
    ) -> Result<Self> {
        let workspace = Workspace::new(settings.borrow().workspace.clone());
        let folder = projects::folder(&settings.borrow())?;
        let confiner = Confiner::new(&settings.borrow(), journal.store.path());
        let (writer, watch) = (
            Writer { notes: folder.join("writes") },
            watch::Watch::new(workspace.clone(), confiner.own.clone(), folder),
        );
        let policy = Policy {
            workspace: workspace.root.clone(),
            project: workspace.project.clone(),
            own: confiner.own.clone(),
            mode: settings.borrow().mode.unwrap_or(journal.set().mode),
            approve: settings.borrow().approve,
            can_look: Confiner::is_available(),
            ..Policy::default()
        };
        let window = settings
            .borrow()
            .chat
            .as_ref()
            .and_then(|model| model.window)
            .unwrap_or(crate::config::DEFAULT_WINDOW)
            .into();
        Ok(Self {
            window,
            workspace,
            writer,
            watch,
            confiner,
            policy: policy.into(),
            hub,
            read_only: false.into(),
            jobs: jobs::Jobs::default(),
            journal,
            settings,
        })
    }

    /// `staged` holds what the step's earlier edits will have written.
    pub fn prepare(&self, call: &Call, staged: &mut Staged) -> Plan {
        let mode = self.policy.borrow().mode;
        if !specs::kind(&call.name).exists_in(mode) {
            return refusal(&call.name, mode);
        }
        let prepared = match call.name.as_str() {
            "read_file" => arguments(call).and_then(|given| read::file(self, given)),
            "list_dir" => arguments(call).and_then(|given| read::folder(self, given)),
            "file_search" => arguments(call).and_then(|given| search::names(self, given)),
            "grep_search" => arguments(call).and_then(|given| search::contents(self, given)),
            "codebase_search" => arguments(call).and_then(|given| knowledge::search(self, given)),
            "remember" => arguments(call).and_then(|given| knowledge::remember(self, given)),
            "recall" => arguments(call).and_then(|given| recall::prepare(self, given)),
            "update_plan" => arguments(call).map(|given| task_plan::prepare(self, given)),
            "edit_file" => arguments(call).and_then(|given| files::edit(self, given, staged)),
            "create_file" => arguments(call).and_then(|given| files::create(self, given, staged)),
            "delete_file" => arguments(call).and_then(|given| files::delete(self, given, staged)),
            "apply_patch" => arguments(call).and_then(|given| patch::prepare(self, given, staged)),
            "run_terminal_cmd" => arguments(call).and_then(|given| shell::prepare(self, given)),
            "job" => arguments(call).map(|given| Plan::new(Act::default(), Action::Job(given))),
            "define_tool" => arguments(call).and_then(|given| defined::define(self, given, staged)),
            "find_tools" => {
                arguments(call).map(|given| Plan::new(Act::default(), Action::FindTools(given)))
            }
            "call_tool" => Err("call_tool takes `name` and `arguments`.".to_owned()),
            _ if let Some(prepared) = external::prepare(self, call) => prepared,
            unknown => {
                let offered: Vec<String> =
                    self.journal.set().setup.tools.iter().map(|tool| tool.name.clone()).collect();
                Err(format!("There is no tool {unknown:?}. The tools are: {}.", offered.join(", ")))
            }
        };
        let mut plan = prepared.unwrap_or_else(|error| Plan::answer(ToolResult::error(error)));
        // A script is judged as the command that it is.
        plan.act.tool =
            if plan.act.script.is_some() { "run_terminal_cmd" } else { &call.name }.to_owned();
        plan
    }

    /// A command of the user's own, which no mode keeps from running.
    pub fn prepare_direct(&self, call: &Call) -> Plan {
        arguments(call)
            .and_then(|given| shell::prepare(self, given))
            .unwrap_or_else(|error| Plan::answer(ToolResult::error(error)))
    }

    /// Fails only where the log cannot be written. Anything else is a result for the model.
    pub async fn run(&self, call: &Call, Plan { action, remark, .. }: Plan) -> Result<Output> {
        let cancel = self.journal.desk.cancel();
        let mut output = match action {
            Action::Answer(output) => *output,
            Action::Read(work) => {
                let stop = cancel.clone();
                match cancel
                    .run_until_cancelled(tokio::task::spawn_blocking(move || work(&stop)))
                    .await
                {
                    Some(done) => done
                        .unwrap_or_else(|panic| Err(panic.to_string()))
                        .unwrap_or_else(|error| ToolResult::error(error).into()),
                    None => {
                        ToolResult::not_run(NotRun::Interrupted, "Interrupted by the user.").into()
                    }
                }
            }
            Action::Write(edits) => write::apply(self, edits)?,
            Action::Run(run) => shell::run(self, call, run).await?.into(),
            Action::Log(entry) => {
                self.journal.append(*entry).map(|_| ToolResult::ok("Saved.").into())?
            }
            Action::Remember(memory) => {
                let saved = self.memories().save_asking(memory, &self.journal.desk).await;
                saved
                    .map_or_else(
                        |failure| ToolResult::error(failure.message),
                        |_| ToolResult::ok("Saved."),
                    )
                    .into()
            }
            Action::Hosted(_) => Output::default(),
            Action::Mcp(request) => external::run(self, call, request).await?,
            Action::FindTools(given) => external::find(self, given).await.into(),
            Action::Job(request) => self.jobs.serve(request, self.limit()).await.into(),
        };
        if call.name == "define_tool" && output.result.ok {
            defined::trust_defined(self, call)?;
        }
        remark.iter().for_each(|remark| output.result.remark(remark));
        capture::cap(&mut output, self.limit());
        output.result = output.result.answering(call);
        Ok(output)
    }

    pub fn limit(&self) -> usize {
        self.settings.borrow().result_limit(self.window.get())
    }

    fn resolve_entry(&self, path: &str) -> Prepared<PathBuf> {
        self.workspace
            .resolve_entry(path)
            .map_err(|error| format!("Cannot follow {path}: {error}."))
    }

    fn resolve(&self, path: &str) -> Prepared<PathBuf> {
        self.workspace.resolve(path).map_err(|error| format!("Cannot follow {path}: {error}."))
    }
}

pub fn refusal(tool: &str, mode: crate::protocol::Mode) -> Plan {
    let refusal =
        format!("Refused: there is no {tool} now. {}", crate::context::system::mode(mode));
    Plan::answer(ToolResult::not_run(NotRun::Denied, refusal))
}

fn arguments_for(call: &Call, schema: &Value) -> Prepared<Value> {
    let mut given: Value = serde_json::from_str(&call.arguments)
        .map_err(|error| format!("The arguments are not valid JSON ({error}), or were cut off. Nothing was done. Send the call again, in smaller parts if it was long."))?;
    specs::coerce(&mut given, schema);
    if given.is_object() {
        Ok(given)
    } else {
        Err("The arguments must be a JSON object.".to_owned())
    }
}

fn arguments<T: DeserializeOwned>(call: &Call) -> Prepared<T> {
    let schema = specs::parameters(&call.name);
    serde_json::from_value(arguments_for(call, &schema)?).map_err(|error| {
        format!("Bad arguments: {error}. {} takes {}", call.name, schema["properties"])
    })
}
