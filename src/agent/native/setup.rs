//! The head of the request: the system prompt and the tools. It changes as seldom as it can.

use std::path::PathBuf;
use std::time::Duration;

use crate::agent::instructions;
use crate::agent::turn::Turn;
use crate::context::system;
use crate::mcp::Fitness;
use crate::protocol::{Detail, Entry, MCP_PREFIX, Mode, Notice, Question, Result, Setup, ToolSpec};
use crate::services::Grants;
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::tools::scripts::{self, ScriptTool};
use crate::tools::{self, Context, scope};
use crate::workspace::agents::{Agents, Definition};
use crate::workspace::library;

/// How long a run with nobody to type meanwhile waits for its servers.
const SERVER_PATIENCE: Duration = Duration::from_secs(5);

/// What the head of a turn's requests is made from. The files are read once a turn.
pub struct Head {
    /// The instruction files: each one's path as shown, and its text.
    instructions: Vec<(String, String)>,
    /// The skills that the model may use: each one's path as shown, and its description.
    skills: Vec<(String, String)>,
    skill_folders: Vec<PathBuf>,
    scripts: Vec<ScriptTool>,
    agents: Vec<Definition>,
    notices: Vec<Notice>,
    /// The mode, the window and the count of the servers' changes at the last refresh. Within a
    /// turn, nothing else gives it work.
    made_for: Option<(Mode, u64, u64)>,
}

impl Head {
    /// Reads the files, and asks about the project's scripts.
    pub async fn gather(turn: &Turn<'_>) -> Result<Self> {
        let context = turn.runner().context;
        let reading = off_thread(move || Self::read(&context));
        let files = instructions::begin(turn).await;
        wait_for_servers(turn).await;
        let mut head = reading.await;
        for file in files {
            head.instructions.push((turn.agent.services.workspace.show(&file.path), file.text));
        }
        for notice in head.notices.drain(..) {
            turn.ui().notify_once(notice);
        }
        turn.agent.skill_folders.replace(head.skill_folders.clone());
        if turn.mode().runs() {
            for script in &head.scripts {
                ask_trust(turn, script).await?;
            }
        }
        Ok(head)
    }

    fn read(context: &Context) -> Self {
        let Context { settings, workspace, .. } = context;
        let all_skills = library::skills(settings);
        let scripts = scripts::all(context);
        let mut notices = all_skills.notices();
        notices.extend(scripts.notices);
        let agents = Agents::load(settings);
        for problem in agents.found.into_iter().flat_map(|found| found.problems) {
            notices.push(Notice::new("file_skipped", problem));
        }

        let mut skills = Vec::new();
        let mut skill_folders = Vec::new();
        for skill in &all_skills.documents {
            skill_folders.extend(skill.skill_folder().map(PathBuf::from));
            if skill.is_for_model() {
                let mut description = skill.description();
                if let Some(agent) = skill.subagent() {
                    description.insert_str(
                        0,
                        &format!("(Have the subagent {agent} read and follow it.) "),
                    );
                }
                skills.push((workspace.show(&skill.path), description));
            }
        }
        Self {
            instructions: Vec::new(),
            skills,
            skill_folders,
            scripts: scripts.tools,
            agents: agents.definitions,
            notices,
            made_for: None,
        }
    }

    /// Logs the system prompt, the tools and the mode, where they differ from the last request's.
    pub async fn refresh(&mut self, turn: &Turn<'_>) -> Result<()> {
        let journal = &turn.agent.journal;
        for folder in turn.agent.controls.added_folders() {
            let note = format!("{} and all in it count as the workspace too.", folder.display());
            journal.note_once(note).await?;
        }
        // Those for the files that a prompt has attached.
        instructions::append_due(turn).await?;
        tell_of_commands(turn).await?;
        let mode = turn.mode();
        let server_changes = *turn.agent.services.hub.changes().borrow();
        let now = (mode, turn.agent.window(), server_changes);
        if self.made_for.replace(now) == Some(now) {
            return Ok(());
        }
        self.report_cut_skills(turn);
        let runner = turn.runner();
        let mut logged = journal.working_set().setup.clone();
        logged.tools.retain(|tool| !tool.name.starts_with(MCP_PREFIX));
        // A narrower mode needs no other tools, and a server's that come later are called on
        // demand.
        if !logged.mode.covers(mode) || logged != self.without_servers(turn, logged.mode) {
            let mut setup = self.without_servers(turn, mode);
            setup.tools.extend(tools::direct_tools(&runner));
            keep_to_role(turn, &mut setup.tools);
            journal.append(Entry::Setup(setup)).await?;
            report_schemas(turn);
        }
        if journal.working_set().mode != mode {
            journal.append(Entry::Mode { mode }).await?;
        }
        let note =
            tools::on_demand_note(&runner, &self.scripts, &journal.working_set().setup.tools);
        if let Some(note) = note {
            journal.note_once(note).await?;
        }
        tools::note_instructions(&runner).await
    }

    fn report_cut_skills(&self, turn: &Turn) {
        let Some(room) = system::room_for_descriptions(&self.skills, turn.agent.window()) else {
            return;
        };
        let count = self.skills.iter().filter(|(_, description)| description.len() > room).count();
        let message = t!("library.skills_cut", count = count, all = self.skills.len());
        turn.ui().notify_once(Notice::new("skills_cut", message));
    }

    fn without_servers(&self, turn: &Turn, mode: Mode) -> Setup {
        let services = &turn.agent.services;
        let settings = &services.settings;
        let window = turn.agent.window();
        let files = self.instructions.iter().map(|(path, text)| (path.clone(), text.as_str()));
        let mut prompt =
            system::prompt(settings.system_prompt.as_deref(), mode, &settings.workspace, files);
        prompt += &system::skills(&self.skills, window);
        let has_other_tools = !services.hub.servers().is_empty() || !self.scripts.is_empty();
        let models = turn.agent.models();
        let model =
            models.known_chat().map(|client| client.model().name.clone()).unwrap_or_default();
        let mut tools = tools::word_for_model(
            tools::offered(mode, window, has_other_tools, turn.ui().attended),
            &model,
        );
        scope::describe(&mut tools, &scope::sentence(settings.sandbox, settings.network));
        tools::list_agents(&mut tools, &self.agents);
        keep_to_role(turn, &mut tools);
        if let Some(role) = &turn.agent.role {
            prompt += &system::for_child(&role.definition.prompt);
        }
        Setup { system: turn.agent.journal.as_logged(&prompt), tools, mode }
    }
}

fn keep_to_role(turn: &Turn, tools: &mut Vec<ToolSpec>) {
    if let Some(role) = &turn.agent.role {
        tools.retain(|tool| role.tools.has(&tool.name));
    }
}

/// Notes the jobs that have ended, and a network that is no longer as the model was told.
async fn tell_of_commands(turn: &Turn<'_>) -> Result<()> {
    const CHANGED: &str = "For each command from now on: ";
    let journal = &turn.agent.journal;
    for news in turn.agent.jobs.take_news() {
        journal.note(news).await?;
    }
    let settings = &turn.agent.services.settings;
    let now = scope::sentence(settings.sandbox, turn.agent.controls.has_network());
    let is_known = match journal.working_set().last_note(CHANGED) {
        Some(note) => note.contains(&now),
        None => now == scope::sentence(settings.sandbox, settings.network),
    };
    if is_known { Ok(()) } else { journal.note(format!("{CHANGED}{now}")).await }
}

async fn wait_for_servers(turn: &Turn<'_>) {
    let hub = &turn.agent.services.hub;
    if turn.ui().attended || hub.starting().is_empty() {
        return;
    }
    turn.cancel.run_until_cancelled(hub.settle(SERVER_PATIENCE)).await;
    for server in hub.starting() {
        turn.ui().notify_once(Notice::new("mcp_slow", t!("mcp.slow", server = server.config.name)));
    }
}

async fn ask_trust(turn: &Turn<'_>, script: &ScriptTool) -> Result<()> {
    let Some(trust) = &script.trust else { return Ok(()) };
    let path = turn.agent.services.workspace.show(&script.path);
    let question = Question::new(t!("trust.tool_title", path = path))
        .detail(Detail::Command(script.source.clone()));
    let answer = turn.cancel.run_until_cancelled(turn.ui().ask_trust(trust, question)).await;
    if answer.transpose()? != Some(true) {
        turn.ui().notify_once(Notice::new("untrusted", t!("trust.tool_unused", path = path)));
    }
    Ok(())
}

/// Names the servers' tools whose schemas had to be repaired, or could not be.
fn report_schemas(turn: &Turn) {
    for (fitness, key) in [(Fitness::Repaired, "mcp.repaired"), (Fitness::Unfit, "mcp.set_aside")] {
        let mut names = Vec::new();
        for server in turn.agent.services.hub.servers() {
            for tool in server.tools.borrow().iter().filter(|tool| tool.fitness == fitness) {
                names.push(tool.spec.name.clone());
            }
        }
        if !names.is_empty() {
            let message = t!(key, tools = text::listed(names));
            turn.ui().notify_once(Notice::new("mcp_schema", message));
        }
    }
}
