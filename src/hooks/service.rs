//! All the hooks of a session: asking about them, and running those that an occasion calls for.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use futures_util::future::join_all;

use super::answer::{Answer, Permission};
use super::file::HooksFile;
use super::hook::Hook;
use super::occasion::{HookEvent, Occasion, Payload, ToolUse};
use super::scripts::{self, Scripts};
use super::standing::{Examined, Standing};
use super::{file, process};
use crate::config::Settings;
use crate::protocol::{Detail, Notice, Question, Result};
use crate::sys::off_thread;
use crate::text::{self, t};
use crate::ui::Ui;
use crate::workspace::Workspace;
use crate::workspace::agents::Definition;

/// Further runs of hooks in the background are skipped while this many are going on.
const MOST_IN_BACKGROUND: usize = 32;

/// The hooks that were defined when the session opened.
#[derive(Clone)]
pub struct Hooks {
    pub all: Vec<Rc<Loaded>>,
    runner: Rc<Runner>,
    /// The settings of the copy in which they run, if it is not the workspace.
    copy: Option<Arc<Settings>>,
}

/// A hook, and what has become of it in this session.
pub struct Loaded {
    pub hook: Hook,
    pub standing: Cell<Standing>,
    /// How its latest run ended, in words for the user.
    pub last_result: RefCell<Option<String>>,
    /// Its scripts as the session found them.
    at_start: Scripts,
    /// It has been trusted, if only with other scripts.
    was_in_force: Cell<bool>,
    /// Changed scripts to which the user has said no. It goes on waiting, without asking again.
    refused: RefCell<Option<Scripts>>,
}

/// What a run needs, in the background too.
struct Runner {
    settings: Arc<Settings>,
    ui: Arc<Ui>,
    in_background: Cell<usize>,
    opened: SystemTime,
}

impl Hooks {
    pub fn none(settings: &Settings, ui: &Arc<Ui>) -> Self {
        let settings = Arc::new(settings.clone());
        let runner = Runner {
            settings,
            ui: ui.clone(),
            in_background: Cell::new(0),
            opened: SystemTime::now(),
        };
        Self { all: Vec::new(), runner: Rc::new(runner), copy: None }
    }

    /// Reads the files, and asks once for each file about the hooks that are not yet trusted.
    pub async fn load(settings: &Settings, ui: &Arc<Ui>) -> Result<Self> {
        let mut hooks = Self::none(settings, ui);
        let own_settings = hooks.runner.settings.clone();
        for file in off_thread(move || file::load(&own_settings)).await {
            hooks.add(file).await?;
        }
        Ok(hooks)
    }

    /// These hooks, and those that a subagent's definition has.
    pub async fn with_those_of(&self, definition: &Definition) -> Result<Self> {
        let mut hooks = self.clone();
        hooks.add(HooksFile::of_subagent(definition)?).await?;
        Ok(hooks)
    }

    /// The same hooks, for a subagent that works on a copy.
    pub fn moved_to(&self, copy: Arc<Settings>) -> Self {
        Self { copy: Some(copy), ..self.clone() }
    }

    /// Trust is in the workspace's scripts, so those of a copy have to be the same.
    fn has_same_scripts(&self, hook: &Hook, copy: &Settings) -> bool {
        let named_in = |settings: &Settings| {
            scripts::named_in(&hook.line(), &Workspace::new(settings.workspace.clone()))
        };
        named_in(copy) == named_in(&self.runner.settings)
    }

    async fn add(&mut self, file: HooksFile) -> Result<()> {
        let Runner { settings, ui, opened, .. } = &*self.runner;
        for problem in file.found.problems {
            ui.notify("hook_config", problem);
        }
        let mut waiting = Vec::new();
        for hook in file.hooks {
            // A subagent's hooks are read in mid-session.
            let workspace = Workspace::new(settings.workspace.clone());
            let at_start = scripts::untouched_since(*opened, &hook.line(), &workspace);
            let examined = Examined::of(&hook, &at_start, settings);
            let loaded = Rc::new(Loaded {
                hook,
                standing: Cell::new(examined.standing),
                last_result: RefCell::default(),
                at_start,
                refused: RefCell::default(),
                was_in_force: Cell::new(
                    examined.standing == Standing::Trusted
                        || settings.trusts_project
                        || examined.trust.is_outdated(),
                ),
            });
            self.all.push(loaded.clone());
            if examined.standing != Standing::Trusted {
                waiting.push((loaded, examined));
            }
        }
        self.ask(waiting).await
    }

    /// Whether a hook that may run, or wait for a yes, is for such an event.
    pub fn has(&self, is_meant: impl Fn(HookEvent) -> bool) -> bool {
        self.all.iter().any(|loaded| loaded.is_live() && is_meant(loaded.hook.event))
    }

    /// Whether a hook comes before or after such a call.
    pub fn has_one_for(&self, tool: &ToolUse) -> bool {
        let is_around = |event| matches!(event, HookEvent::PreToolUse | HookEvent::PostToolUse);
        let mut live = self.all.iter().filter(|it| it.is_live() && is_around(it.hook.event));
        live.any(|loaded| tool.names().iter().any(|name| loaded.hook.matcher.fits(name)))
    }

    /// The hooks for an occasion. Of several that run the same thing, the first stands.
    pub fn matching(&self, occasion: &Occasion, fits: impl Fn(&Hook) -> bool) -> Vec<Rc<Loaded>> {
        let mut lines = HashSet::new();
        let mut matching = Vec::new();
        for loaded in &self.all {
            let hook = &loaded.hook;
            if loaded.is_live() && hook.is_for(occasion) && fits(hook) && lines.insert(hook.line())
            {
                matching.push(loaded.clone());
            }
        }
        matching
    }

    /// Marks the scripts that have changed, so that no later session takes them for the project's.
    ///
    /// It is called after each step that may write. The end of the turn would be too late, since
    /// elpis may be killed before then, and `--trust` would cover the change at the next start.
    pub async fn notice_changes(&self) {
        for loaded in &self.all {
            self.examine(loaded).await;
        }
    }

    async fn examine(&self, loaded: &Loaded) -> Examined {
        let hook = loaded.hook.clone();
        let at_start = loaded.at_start.clone();
        let settings = self.runner.settings.clone();
        let examined = off_thread(move || Examined::of(&hook, &at_start, &settings)).await;
        loaded.standing.set(examined.standing);
        examined
    }

    /// One dialog for these hooks. Whichever of them still may not run is named.
    async fn ask(&self, waiting: Vec<(Rc<Loaded>, Examined)>) -> Result<()> {
        let ui = &self.runner.ui;
        let is_open = |(loaded, examined): &&(Rc<Loaded>, Examined)| {
            examined.standing != Standing::Declined
                && loaded.refused.borrow().as_ref() != Some(&examined.scripts)
        };
        let open = Vec::from_iter(waiting.iter().filter(is_open));
        if !open.is_empty()
            && let Some(agreed) =
                ui.confirm(question(&open), t!("choice.trust"), t!("choice.distrust")).await
        {
            for (loaded, examined) in open {
                // A no to a changed guard must not be what switches it off.
                if !agreed && loaded.is_live() {
                    loaded.refused.replace(Some(examined.scripts.clone()));
                    continue;
                }
                examined.remember(agreed)?;
                loaded.standing.set(if agreed { Standing::Trusted } else { Standing::Declined });
                loaded.was_in_force.set(agreed);
            }
        }
        for (loaded, _) in &waiting {
            if let Some(message) = loaded.standing.get().hindrance(&loaded.hook) {
                ui.notify_once(Notice::new("untrusted", message));
            }
        }
        Ok(())
    }

    /// Asks about those of these hooks whose scripts have changed. A guard that still waits for a
    /// yes leaves its call to the user, or changing its script would be a way past it.
    pub async fn settle_trust(&self, hooks: &[Rc<Loaded>], event: HookEvent) -> Result<Answer> {
        let mut waiting = Vec::new();
        for loaded in hooks {
            let examined = self.examine(loaded).await;
            if examined.standing != Standing::Trusted {
                waiting.push((loaded.clone(), examined));
            }
        }
        // These occasions come when the user is leaving, or is being asked something else.
        if !matches!(event, HookEvent::Interrupt | HookEvent::SessionEnd | HookEvent::Notification)
        {
            self.ask(waiting).await?;
        }
        let mut answer = Answer::default();
        for loaded in hooks {
            if event == HookEvent::PreToolUse && loaded.standing.get() == Standing::Changed {
                let reason = t!("hooks.waits", hook = loaded.hook.name());
                answer.permission = Some(Permission::Ask(reason));
            }
        }
        Ok(answer)
    }

    /// Runs those of these hooks that are trusted, side by side.
    pub async fn run(&self, hooks: &[Rc<Loaded>], payload: &Payload<'_>) -> Answer {
        let json = serde_json::json!(payload).to_string() + "\n";
        let input: Rc<str> = self.runner.settings.secrets.hide(&json).into();
        let mut answer = Answer::default();
        let place = self.copy.as_ref().unwrap_or(&self.runner.settings);
        let mut runs = Vec::new();
        for loaded in hooks.iter().filter(|loaded| loaded.standing.get() == Standing::Trusted) {
            let hook = &loaded.hook;
            if self.copy.as_ref().is_some_and(|copy| !self.has_same_scripts(hook, copy)) {
                let message = t!("hooks.other_scripts", hook = hook.name());
                self.runner.ui.notify_once(Notice::new("untrusted", message.clone()));
                if hook.event == HookEvent::PreToolUse {
                    answer.permission = Some(Permission::Ask(message));
                }
            } else if hook.is_background {
                self.runner.start(loaded.clone(), input.clone(), place.clone());
            } else {
                runs.push(self.runner.run(loaded, &input, place));
            }
        }
        for said in join_all(runs).await {
            answer.merge(said);
        }
        answer
    }
}

impl Loaded {
    /// It may run, or it could until its script was changed.
    fn is_live(&self) -> bool {
        match self.standing.get() {
            Standing::Trusted => true,
            Standing::Changed => self.was_in_force.get(),
            Standing::Declined | Standing::Unknown => false,
        }
    }
}

impl Runner {
    async fn run(&self, loaded: &Loaded, input: &str, place: &Settings) -> Answer {
        let hook = &loaded.hook;
        let started = Instant::now();
        let (answer, faults) = match process::run(hook, input, place).await {
            Ok(exited) => Answer::read(hook.event, &exited),
            Err(cause) => (Answer::default(), vec![cause]),
        };
        for fault in &faults {
            let message = t!("hooks.failed", hook = hook.name(), cause = fault.trim_end());
            self.ui.notify_once(Notice::new("hook_failed", message));
        }
        let result = match answer.objection() {
            Some(objection) => t!("hooks.objected", reason = objection),
            None if faults.is_empty() => t!("hooks.ran"),
            None => faults.join("\n"),
        };
        let time = text::duration(started.elapsed().as_millis() as u64);
        loaded.last_result.replace(Some(format!("{time} · {result}")));
        answer
    }

    fn start(self: &Rc<Self>, loaded: Rc<Loaded>, input: Rc<str>, place: Arc<Settings>) {
        if self.in_background.get() == MOST_IN_BACKGROUND {
            let message = t!("hooks.crowded", hook = loaded.hook.name(), most = MOST_IN_BACKGROUND);
            return self.ui.notify_once(Notice::new("hook_failed", message));
        }
        let runner = self.clone();
        runner.in_background.update(|count| count + 1);
        tokio::task::spawn_local(async move {
            for message in runner.run(&loaded, &input, &place).await.messages {
                runner.ui.notify("hook", t!("hooks.says", message = message));
            }
            runner.in_background.update(|count| count - 1);
        });
    }
}

fn question(hooks: &[&(Rc<Loaded>, Examined)]) -> Question {
    let mut question = Question::new(t!("trust.hooks_title"));
    let mut file = None;
    for (loaded, examined) in hooks {
        let hook = &loaded.hook;
        if file.replace(&hook.file) != Some(&hook.file) {
            question.details.push(Detail::Text(t!("trust.hooks", path = hook.file.display())));
        }
        question.details.push(Detail::Command(format!("{}: {}", hook.when(), hook.line())));
        let scripts = text::listed(examined.scripts.keys().map(|path| path.display().to_string()));
        if examined.standing == Standing::Changed {
            question.details.push(Detail::Warning(t!("trust.hook_changed", scripts = scripts)));
        } else if !scripts.is_empty() {
            question.details.push(Detail::Text(t!("trust.hook_scripts", scripts = scripts)));
        }
    }
    question
}
