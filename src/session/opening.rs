//! Getting from a command line to an open log: trust, settings, and which session.

use std::rc::Rc;

use super::{Opening, Which, picker};
use crate::config::{Layers, ProjectEnv, Settings};
use crate::journal::{Desk, Journal};
use crate::mcp::Hub;
use crate::mcp::config::Config;
use crate::protocol::{Detail, Question, Result};
use crate::runtime::Host;
use crate::store::{SessionInfo, Store};
use crate::text::{i18n, t};

/// `None` if the user backed out.
pub async fn open(
    Opening { mut layers, which, editor, .. }: Opening,
    desk: &Rc<Desk>,
) -> Result<Option<Host>> {
    if let Some(project) = layers.untrusted.clone()
        && agree_to(&project, &layers, desk).await?
    {
        layers = layers.with_project(&project);
        i18n::set_language(&layers.language());
    }
    let mut settings = Settings::resolve(&layers)?;
    let will_chat = editor.is_some() || !matches!(which, Which::Existing(_));
    let is_hosted =
        settings.runtime.is_some_and(|runtime| runtime != crate::protocol::Runtime::Native);
    if settings.chat.is_none() && !is_hosted && desk.attended && will_chat && editor.is_none() {
        super::setup::run(&mut layers, desk).await?;
        settings = Settings::resolve(&layers)?;
    }
    let store = Rc::new(Store::open(&settings)?);
    let session = match which {
        Which::New => None,
        Which::Named(name) => Some(store.find_or_create(&name)?),
        Which::Latest => store.latest()?.or_else(|| {
            desk.tell("no_session", t!("session.none_to_continue"));
            None
        }),
        Which::Existing(name) => {
            let found =
                name.map_or_else(|| store.latest(), |name| store.session(&name).map(Some))?;
            let found = found.ok_or_else(|| {
                crate::protocol::Failure::new(
                    crate::protocol::FailureKind::NoSession,
                    t!("session.none"),
                )
            })?;
            store.lock(&found.id)?.ok_or_else(|| Store::in_use(&found))?;
            Some(found)
        }
        Which::Picked => picker::pick(&store, &settings, desk).await?,
    };
    let journal = match session {
        Some(session) => resume(store, desk, &session).await?,
        None => Some(Journal::with_id(
            store,
            desk.clone(),
            editor.as_ref().map_or_else(Store::new_id, |editor| editor.id.clone()),
        )),
    };
    let Some(journal) = journal else { return Ok(None) };
    journal.pass_on_notices();
    let given = editor.iter().flat_map(|editor| &editor.servers).filter_map(|(name, entry)| {
        let parsed = Config::parse(name, entry, &settings.workspace, |_| None);
        parsed
            .map_err(|cause| {
                desk.tell("mcp_config", t!("mcp.failed", server = name, cause = cause))
            })
            .ok()
    });
    let hub = if will_chat {
        Hub::load(&layers, &settings, desk, given.collect()).await?
    } else {
        Hub::none(&settings, desk)
    };
    let host = Host::new(journal, settings, Rc::new(hub))?;
    host.toolbox.hub.start();
    Ok(Some(host))
}

/// A session that is open elsewhere is offered as a fork.
pub async fn resume(
    store: Rc<Store>,
    desk: &Rc<Desk>,
    session: &SessionInfo,
) -> Result<Option<Journal>> {
    let mut session = session.clone();
    loop {
        if let Some(lock) = store.lock(&session.id)? {
            return Journal::resume(store, desk.clone(), &session.id, lock).map(Some);
        }
        if !desk.attended {
            return Err(Store::in_use(&session));
        }
        let question = Question::new(t!("session.in_use_title", name = session.name))
            .detail(Detail::Text(t!("session.offer_fork")));
        if desk
            .ask(question.choice('y', t!("choice.fork")).choice('n', t!("choice.cancel")))
            .await
            .key
            != Some('y')
        {
            return Ok(None);
        }
        session = store.fork(&session, None)?;
    }
}

async fn agree_to(project: &ProjectEnv, layers: &Layers, desk: &Desk) -> Result<bool> {
    let path = project.path.display();
    let mut question = Question::new(t!("trust.env_title"))
        .detail(Detail::Text(t!("trust.env", path = path)))
        .detail(Detail::Command(project.lines()));
    for model in project.models(layers) {
        question = question
            .detail(Detail::Warning(t!("trust.endpoint", address = model.endpoint.address())));
    }
    if !layers.flags.trust && !desk.agree(&project.trust(layers), question).await? {
        desk.tell("untrusted", t!("trust.env_unused", path = path));
        return Ok(false);
    }
    for (model, trust) in project.redirections(layers) {
        let Some(key) = model.redirected_key() else { continue };
        let warning = t!(
            "trust.key",
            key = key.variable,
            source = key.source,
            address = model.endpoint.address(),
            path = path
        );
        if !desk
            .agree(&trust, Question::new(t!("trust.key_title")).detail(Detail::Warning(warning)))
            .await?
        {
            desk.tell(
                "untrusted",
                t!(
                    "trust.key_unused",
                    path = path,
                    key = key.variable,
                    address = model.endpoint.address()
                ),
            );
            return Ok(false);
        }
    }
    Ok(true)
}
