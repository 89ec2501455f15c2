//! What the user is shown before a plan runs: exactly what it will do.

use super::Pending;
use crate::policy::{Confinement, Rule, Why};
use crate::protocol::{Detail, FileDiff, Needs, Question};
use crate::runtime::Host;
use crate::text::{self, t};
use crate::tools::{Action, Edit, Run};

pub const APPROVE: char = 'y';
pub const SESSION: char = 'a';
pub const PROJECT: char = 'p';
pub const NETWORK: char = 'w';
pub const OUTSIDE: char = 'u';
const SANDBOXED: char = 's';
pub const EDIT: char = 'e';
pub const SINGLY: char = 'o';
pub const REJECT: char = 'n';

pub fn warning(why: &Why) -> Option<String> {
    Some(match why {
        Why::Edit | Why::Command | Why::Escalation => return None,
        Why::External => t!("why.external"),
        Why::Opaque => t!("why.opaque"),
        Why::Lasting => t!("why.lasting"),
        Why::Outside => t!("why.outside"),
        Why::Unconfined => t!("why.unconfined"),
        Why::Unclear => t!("why.unclear"),
        Why::Rule(rule) => t!("why.rule", rule = rule),
        Why::Secret => t!("why.secret"),
        Why::Protected => t!("why.protected"),
    })
}

/// `rules` are what "always" would save.
pub fn question(host: &Host, pending: &[Pending], rules: Option<&[Rule]>) -> Question {
    let Pending { call, plan, .. } = &pending[0];
    let mut question = match &plan.action {
        Action::Write(_) => for_edits(pending),
        Action::Run(run) => for_command(host, run),
        Action::Hosted(details) => {
            let deed = format!(
                "{} {}",
                crate::protocol::verb(&call.name),
                if plan.act.script.is_some() { String::new() } else { call.target() }
            );
            let mut question = Question::new(t!(
                "gate.hosted",
                name = crate::protocol::Word::word(host.runtime()),
                deed = deed.trim()
            ));
            question.details.extend(
                (plan.act.script.is_some() && pending[0].why != Why::Unconfined)
                    .then(|| Detail::Warning(t!("gate.hosted_command"))),
            );
            question.details.extend_from_slice(details);
            question = question.choice(APPROVE, t!("choice.approve"));
            if pending[0].why == Why::Edit {
                question.choice(SESSION, t!("choice.all_edits"))
            } else {
                question
            }
        }
        _ => {
            let target = plan
                .act
                .paths
                .first()
                .map_or_else(|| call.target(), |(_, path)| host.toolbox.workspace.show(path));
            Question::new(format!("{} {target}", crate::protocol::verb(&call.name)))
                .detail(Detail::Command(format!("{:#}", call.object())))
                .choice(APPROVE, t!("choice.approve"))
        }
    };
    let mut warnings: Vec<Detail> =
        pending.iter().filter_map(|pending| warning(&pending.why)).map(Detail::Warning).collect();
    warnings.dedup();
    question.details.splice(..0, warnings);
    question.calls = pending.iter().map(|pending| pending.call.id.clone()).collect();
    if let Some(rules) = rules {
        let texts: Vec<&str> = rules.iter().map(|rule| rule.written.text.as_str()).collect();
        question = question
            .detail(Detail::Text(t!("gate.always_saves", rules = texts.join("\n  "))))
            .choice(SESSION, t!("choice.always_session"))
            .choice(PROJECT, t!("choice.always_project"));
    }
    question.choice_with(REJECT, t!("choice.reject"), Needs::line(t!("gate.reason")))
}

fn for_edits(pending: &[Pending]) -> Question {
    let edits: Vec<&Edit> =
        pending
            .iter()
            .flat_map(|pending| {
                if let Action::Write(edits) = &pending.plan.action { &edits[..] } else { &[] }
            })
            .collect();
    let diffs: Vec<FileDiff> = edits.iter().map(|edit| edit.diff.clone()).collect();
    let title = match edits[..] {
        [Edit { before: None, diff, .. }] => t!("gate.create", path = diff.path),
        [Edit { after: None, diff, .. }] => t!("gate.delete", path = diff.path),
        [Edit { diff, .. }] => t!("gate.edit", path = diff.path),
        _ => t!("gate.edits", count = edits.len()),
    };
    let mut question = Question::new(format!("{title}  {}", FileDiff::stat(&diffs)))
        .choice(APPROVE, t!("choice.approve"));
    for (edit, diff) in edits.iter().zip(diffs) {
        question.details.extend(
            (edits.len() > 1 && edit.after.is_none())
                .then(|| Detail::Warning(t!("gate.delete", path = diff.path))),
        );
        question.details.push(Detail::Diff(diff));
    }
    if pending.iter().all(|pending| pending.why == Why::Edit) {
        question = question.choice(SESSION, t!("choice.all_edits"));
    }
    match edits[..] {
        [only] if let Some(text) = only.proposal() => {
            let file_name =
                only.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            question.choice_with(EDIT, t!("choice.edit"), Needs::Editor { text, file_name })
        }
        _ if pending.len() > 1 => question.choice(SINGLY, t!("choice.singly")),
        _ => question,
    }
}

fn for_command(host: &Host, run: &Run) -> Question {
    let sandboxed = !matches!(
        host.toolbox.policy.borrow().confinement,
        Confinement::Waived | Confinement::Missing
    );
    let mut question = match &run.escalate {
        Some(reason) => Question::new(t!("gate.escalate"))
            .detail(Detail::Warning(t!("gate.escalate_reason", reason = reason)))
            .choice(APPROVE, t!("choice.outside")),
        None => Question::new(if sandboxed { t!("gate.run") } else { t!("gate.run_bare") })
            .choice(APPROVE, t!("choice.approve")),
    };
    question.details.push(Detail::Command(run.command.clone()));
    let variables: Vec<String> =
        run.env.iter().map(|(name, value)| format!("{name}={}", text::shell_word(value))).collect();
    let circumstances = [
        (run.folder != host.toolbox.workspace.root)
            .then(|| t!("gate.in_folder", folder = host.toolbox.workspace.show(&run.folder))),
        (!variables.is_empty()).then(|| t!("gate.with_env", variables = variables.join(" "))),
        run.background.then(|| t!("gate.in_background")),
        run.stdin.as_ref().map(|_| t!("gate.with_input")),
    ];
    question.details.extend(
        circumstances
            .into_iter()
            .flatten()
            .map(Detail::Text)
            .chain(run.stdin.clone().map(Detail::Command)),
    );
    if sandboxed {
        if !host.settings.borrow().network {
            question = question.choice(NETWORK, t!("choice.network"));
        }
        question = if run.escalate.is_some() {
            question.choice(SANDBOXED, t!("choice.sandboxed"))
        } else {
            question.choice(OUTSIDE, t!("choice.outside"))
        };
    }
    if run.escalate.is_some() || run.script.is_some() {
        question
    } else {
        question.choice_with(
            EDIT,
            t!("choice.edit"),
            Needs::Editor { text: run.command.clone(), file_name: "command.sh".to_owned() },
        )
    }
}
