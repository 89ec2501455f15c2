//! An external agent's process: starting it, and saying why it failed.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use tokio::sync::mpsc;

use super::acp::Acp;
use super::adapter::{Adapter, NEEDS_LOGIN, Update, unsupported};
use super::codex::Codex;
use super::preset::Preset;
use crate::config::{Settings, VENDORS};
use crate::protocol::{Failure, FailureKind, Result, Runtime, Word};
use crate::sys::LogErr;
use crate::sys::process::{Child, Piped, Program};
use crate::sys::programs::PLAIN_SHELL;
use crate::text::{self, t};
use crate::wire::rpc::{self, Link, Request};

/// A running agent, and our line to it.
pub struct ExternalAgent {
    pub runtime: Runtime,
    pub adapter: Box<dyn Adapter>,
    pub link: Rc<Link>,
    /// Its requests and notifications. This ends when its output does.
    pub inbox: mpsc::UnboundedReceiver<Request>,
    /// The conversation that it has open.
    pub thread: Option<String>,
    pub child: Child,
    /// The end of what it wrote to standard error.
    stderr: Rc<RefCell<String>>,
}

impl ExternalAgent {
    pub async fn spawn(runtime: Runtime, settings: &Settings) -> Result<Self> {
        let stderr: Rc<RefCell<String>> = Rc::default();
        let Piped { child, input, output } = program(runtime, settings)?
            .spawn_piped(stderr.clone())
            .await
            .map_err(|error| Failure::io(&settings.workspace, error))?;
        // Agents print banners among their messages, which are passed over.
        let (link, inbox) = Link::connect(output, input, |_, _, _| {});
        let adapter: Box<dyn Adapter> =
            if runtime == Runtime::Codex { Box::<Codex>::default() } else { Box::<Acp>::default() };
        Ok(Self { runtime, adapter, link, inbox, thread: None, child, stderr })
    }

    /// What a message from the inbox means. A request that we cannot use is refused here.
    pub fn translate(&mut self, request: &Request, workspace: &Path) -> Vec<Update> {
        let translated = self.adapter.translate(request, workspace);
        if let Err(error) = &translated {
            self.link.refuse(request, error.clone());
        }
        translated.log_err().unwrap_or_default()
    }

    /// What came between turns is the replay of a thread, or belongs to a turn that is over.
    pub fn discard_inbox(&mut self) {
        while let Ok(stale) = self.inbox.try_recv() {
            self.link.refuse(&stale, unsupported());
        }
    }

    /// An error of the agent's, in words for the user.
    pub async fn explain(&mut self, error: rpc::Error) -> Failure {
        let name = self.runtime.word();
        if error.code == NEEDS_LOGIN
            && let Some(Preset { login, .. }) = Preset::of(self.runtime)
        {
            let message = t!("runtime.login", name = name, command = login, cause = error.message);
            return Failure::new(FailureKind::NotLoggedIn, message);
        }
        let cause = if error.code == rpc::Error::CLOSED {
            let exit_reason = self.child.exit_reason(name).await.unwrap_or_default();
            format!("{exit_reason}\n{}", text::tail(&self.stderr.borrow(), 600))
        } else if let Some(data) = error.data {
            format!("{} {data}", error.message)
        } else {
            error.message
        };
        let message = t!("runtime.failed", name = name, cause = text::head(cause.trim(), 2000));
        Failure::new(FailureKind::Runtime, message)
    }
}

fn program(runtime: Runtime, settings: &Settings) -> Result<Program> {
    let mut arguments = Vec::new();
    let mut env: &[(&str, &str)] = &[];
    if let Some(preset) = Preset::of(runtime) {
        if !preset.is_installed() {
            let message = t!("runtime.missing", program = preset.program, package = preset.package);
            return Err(Failure::new(FailureKind::NotInstalled, message));
        }
        arguments.push(preset.program);
        arguments.extend(preset.arguments);
        env = preset.env;
    } else if let Some(command) = &settings.runtime_command {
        arguments.extend([PLAIN_SHELL, "-c", command]);
    } else {
        return Err(Failure::settings(t!("runtime.no_command")));
    }
    // A vendor's variable may be how the user logs in to that vendor's agent.
    let is_vendors =
        |name: &str| VENDORS.iter().any(|vendor| vendor.variables.all().any(|own| own == name));
    let unset = settings.secrets.variables().into_iter().filter(|name| !is_vendors(name));
    Ok(Program {
        arguments: arguments.into_iter().map(str::to_owned).collect(),
        folder: settings.workspace.clone(),
        env: env.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect(),
        unset: unset.collect(),
        ..Program::default()
    })
}
