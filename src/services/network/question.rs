//! What the user is asked about a host.

use crate::policy::{Endpoint, Host, Visitor, Why};
use crate::protocol::{Choice, Detail, Question, QuestionKind, Role};
use crate::text::t;
use crate::ui::Dialog;

/// For how long the user opens a host.
pub enum Decision {
    /// Until the command ends.
    Once,
    Session,
    Project,
    No,
}

/// `name` is the host that resolved to the endpoint, if one did.
pub fn dialog(
    endpoint: &Endpoint,
    name: Option<&Host>,
    why: &Why,
    visitor: Visitor,
    command: &str,
) -> Dialog<Decision> {
    let title = match endpoint.registry() {
        _ if visitor != Visitor::Command => t!("network.ask_page", host = endpoint),
        Some((registry, _)) => t!("network.ask_registry", registry = registry, host = endpoint),
        None if endpoint.host == Host::Localhost => t!("network.ask_local", host = endpoint),
        None => t!("network.ask", host = endpoint),
    };
    let mut question = Question::new(title);
    if let Some(name) = name {
        question.details.push(Detail::Warning(t!("network.private", name = name)));
    }
    question.details.push(Detail::Command(command.to_owned()));

    let mut dialog = Dialog::new(QuestionKind::Approval, question);
    dialog.offer(Decision::Once, Choice::new('y', Role::Accept, t!("choice.once")));
    if let Why::Rule(rule) = why {
        // An ask rule beats any that would be saved.
        dialog.question.details.push(Detail::Warning(t!("why.rule", rule = rule)));
    } else {
        let saves = t!("gate.always_saves", rules = endpoint.rules_to_allow(visitor).join("\n  "));
        dialog.question.details.push(Detail::Text(saves));
        let always = |key, label| Choice::new(key, Role::AcceptAlways, label);
        dialog.offer(Decision::Session, always('a', t!("choice.always_session")));
        dialog.offer(Decision::Project, always('p', t!("choice.always_project")));
    }
    dialog.offer(Decision::No, Choice::new('n', Role::Reject, t!("choice.decline")));
    dialog
}
