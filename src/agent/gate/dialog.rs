//! What the user is shown before a call runs, which is exactly what it will do, and what they can
//! answer.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::policy::{Confinement, Policy, Rule, Why};
use crate::protocol::{
    Choice, Detail, FileDiff, Needs, Question, QuestionKind, Role, Runtime, ToolKind, Word, verb,
};
use crate::services::Reach;
use crate::text::{self, t};
use crate::tools::{Action, Command, Edit, Moving, Pending};
use crate::ui::Dialog;
use crate::workspace::Workspace;

const LONGEST_RULES_IN_LABEL: usize = 120;

/// What the user can decide about a call.
#[derive(Debug)]
pub enum Decision {
    Approve,
    /// Run the command with another reach than the usual one.
    ApproveWith(Reach),
    /// Approve, and keep these rules so that the like is not asked about again.
    Always(Scope, Vec<Rule>),
    /// Approve, and stop asking about ordinary edits.
    AllEdits,
    /// Approve, and let sandboxed commands run unasked.
    AllCommands(Scope),
    /// Approve the user's own version.
    Amend,
    /// Ask about each of the edits by itself.
    OneByOne,
    Reject,
}

/// How long a choice lasts.
#[derive(Clone, Copy, Debug)]
pub enum Scope {
    Session,
    Project,
}

/// What a dialog depends on, beside its calls.
pub struct Situation<'a> {
    pub policy: &'a Policy,
    pub workspace: &'a Workspace,
    /// Every command has the network already.
    pub has_network: bool,
    pub runtime: Runtime,
    pub offers_commands: bool,
}

/// Whether `--approve commands` would spare the user dialogs like this one.
pub fn could_offer_commands(pending: &Pending, policy: &Policy) -> bool {
    pending.why == Why::Command
        && matches!(pending.action(), Action::Run(_))
        && policy.confinement == Confinement::Sandboxed
        && !policy.read_only
}

/// The dialog for one call, or for several edits.
pub fn approval(calls: &[Pending], situation: &Situation) -> Dialog<Decision> {
    let first = &calls[0];
    let mut dialog = match first.action() {
        Action::Write(_) => for_edits(calls),
        Action::Run(command) => for_command(command, situation),
        Action::Permit(details) => for_external_call(first, details, situation.runtime),
        Action::Answer(_) | Action::Read(_) | Action::Task(_) => for_other(first, situation),
    };
    let mut reasons = BTreeSet::new();
    for call in calls {
        reasons.insert(call.why.clone());
        reasons.extend(situation.policy.reasons_to_ask(call.access()));
    }
    let warnings = reasons.iter().rev().filter_map(warning).map(Detail::Warning);
    dialog.question.details.splice(..0, warnings);
    dialog.question.calls = calls.iter().map(|pending| pending.call.id.clone()).collect();

    if situation.offers_commands {
        offer_commands(&mut dialog);
    }
    if let [only] = calls
        && !matches!(only.why, Why::Edit | Why::Hook(_))
        && let Some(rules) = situation.policy.rules_for(only.access())
    {
        offer_always(&mut dialog, rules, situation.offers_commands);
    }
    let reject = Choice::new('n', Role::Reject, t!("choice.reject"));
    dialog.offer(Decision::Reject, reject.with_line(t!("gate.reason")));
    fold_extra_choices(&mut dialog.question.choices);
    dialog
}

/// Leaves in view the first choice, the last, which rejects, and the two between them that spare
/// the most questions. The keys of the others work all the same.
fn fold_extra_choices(choices: &mut [Choice]) {
    let [_, between @ .., _] = choices else { return };
    let mut between: Vec<&mut Choice> = between.iter_mut().collect();
    between.sort_by_key(|choice| choice.role != Role::AcceptAlways);
    for choice in between.into_iter().skip(2) {
        choice.is_extra = true;
    }
}

fn offer_commands(dialog: &mut Dialog<Decision>) {
    dialog.question.details.push(Detail::Text(t!("gate.commands_offer")));
    let for_session = Choice::new('c', Role::AcceptAlways, t!("choice.commands_session"));
    dialog.offer(Decision::AllCommands(Scope::Session), for_session);
    let for_project = Choice::new('j', Role::AcceptAlways, t!("choice.commands_project"));
    dialog.offer(Decision::AllCommands(Scope::Project), for_project);
}

/// What the user should know about the reason for asking, where it is not plain.
pub fn warning(why: &Why) -> Option<String> {
    Some(match why {
        Why::Edit | Why::Command | Why::Escalation => return None,
        Why::Irreversible => t!("why.irreversible"),
        Why::External => t!("why.external"),
        Why::Opaque => t!("why.opaque"),
        Why::Hosted(runtime) => t!("why.hosted", name = runtime.word()),
        Why::Lasting => t!("why.lasting"),
        Why::Outside => t!("why.outside"),
        Why::Unconfined => t!("why.unconfined"),
        Why::Unclear => t!("why.unclear"),
        Why::Rule(rule) => t!("why.rule", rule = rule),
        Why::Secret => t!("why.secret"),
        Why::Protected => t!("why.protected"),
        Why::Hook(reason) => t!("why.hook", reason = reason).trim_end().to_owned(),
    })
}

/// A dialog whose first choice approves.
fn approvable(question: Question) -> Dialog<Decision> {
    let mut dialog = Dialog::new(QuestionKind::Approval, question);
    dialog.offer(Decision::Approve, Choice::new('y', Role::Accept, t!("choice.approve")));
    dialog
}

/// Choices that are folded away name their rules themselves, unless those are too long for a label.
fn offer_always(dialog: &mut Dialog<Decision>, rules: Vec<Rule>, is_folded: bool) {
    let texts: Vec<&str> = rules.iter().map(|rule| rule.written.text.as_str()).collect();
    let listed = texts.join(&text::separator());
    let mut for_session = t!("choice.always_session");
    let mut for_project = t!("choice.always_project");
    if is_folded && listed.len() <= LONGEST_RULES_IN_LABEL {
        for_session = t!("choice.saving", choice = for_session, rules = listed);
        for_project = t!("choice.saving", choice = for_project, rules = listed);
    } else {
        let key = if is_folded { "gate.folded_always_saves" } else { "gate.always_saves" };
        dialog.question.details.push(Detail::Text(t!(key, rules = texts.join("\n  "))));
    }
    let for_session = Choice::new('a', Role::AcceptAlways, for_session);
    dialog.offer(Decision::Always(Scope::Session, rules.clone()), for_session);
    let for_project = Choice::new('p', Role::AcceptAlways, for_project);
    dialog.offer(Decision::Always(Scope::Project, rules), for_project);
}

fn offer_all_edits(dialog: &mut Dialog<Decision>) {
    dialog.offer(Decision::AllEdits, Choice::new('a', Role::AcceptAlways, t!("choice.all_edits")));
}

fn offer_amending(dialog: &mut Dialog<Decision>, text: String, file_name: String) {
    let edit = Choice::new('e', Role::Other, t!("choice.edit"));
    dialog.offer(Decision::Amend, edit.needing(Needs::Editor { text, file_name }));
}

fn for_edits(calls: &[Pending]) -> Dialog<Decision> {
    let mut edits: Vec<&Edit> = Vec::new();
    for call in calls {
        if let Action::Write(own) = call.action() {
            edits.extend(own);
        }
    }
    let mut shown = edits.clone();
    shown.retain(|edit| edit.moving != Some(Moving::Leaves));
    let title = match shown[..] {
        [Edit { moving: Some(Moving::Arrives(from)), diff, .. }] => {
            t!("gate.move", from = from, to = diff.path)
        }
        [Edit { before: None, diff, .. }] => t!("gate.create", path = diff.path),
        [Edit { after: None, diff, .. }] => t!("gate.delete", path = diff.path),
        [Edit { diff, .. }] => t!("gate.edit", path = diff.path),
        _ => t!("gate.edits", count = shown.len()),
    };
    let diffs: Vec<FileDiff> = shown.iter().map(|edit| edit.diff.clone()).collect();
    let mut question = Question::new(format!("{title}  {}", FileDiff::stat(&diffs)));
    for (edit, diff) in shown.iter().zip(diffs) {
        if shown.len() > 1 && edit.after.is_none() {
            question.details.push(Detail::Warning(t!("gate.delete", path = diff.path)));
        }
        question.details.push(Detail::Diff(diff));
    }

    let mut dialog = approvable(question);
    if calls.iter().all(|call| call.why == Why::Edit) {
        offer_all_edits(&mut dialog);
    }
    if let [only] = edits[..]
        && let Some(text) = only.proposal()
    {
        let file_name = only.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        offer_amending(&mut dialog, text, file_name);
    } else if calls.len() > 1 {
        dialog.offer(Decision::OneByOne, Choice::new('o', Role::Other, t!("choice.singly")));
    }
    dialog
}

fn for_command(command: &Command, situation: &Situation) -> Dialog<Decision> {
    let policy = situation.policy;
    let is_sandboxed = match policy.confinement {
        Confinement::Sandboxed | Confinement::HomeExposed => true,
        Confinement::Waived | Confinement::Missing => false,
    };
    // In a read-only turn every command stays in the read-only sandbox.
    let escalation = if policy.read_only { None } else { command.escalate.as_ref() };
    let outside = Decision::ApproveWith(Reach::Anywhere);
    let mut dialog = match escalation {
        Some(reason) => {
            let reason = Detail::Warning(t!("gate.escalate_reason", reason = reason));
            let question = Question::new(t!("gate.escalate")).detail(reason);
            let mut dialog = Dialog::new(QuestionKind::Approval, question);
            dialog.offer(outside, Choice::new('u', Role::Accept, t!("choice.outside")));
            dialog
        }
        None if is_sandboxed => approvable(Question::new(t!("gate.run"))),
        None => approvable(Question::new(t!("gate.run_bare"))),
    };
    dialog.question.details.extend(describe(command, situation.workspace));

    if is_sandboxed && !policy.read_only && command.typed_into.is_none() {
        if escalation.is_some() {
            dialog.offer(Decision::Approve, Choice::new('y', Role::Accept, t!("choice.sandboxed")));
        }
        if !situation.has_network {
            let network = Choice::new('w', Role::Accept, t!("choice.network"));
            dialog.offer(Decision::ApproveWith(Reach::Network), network);
        }
        if escalation.is_none() {
            let outside = Choice::new('u', Role::Accept, t!("choice.outside"));
            dialog.offer(Decision::ApproveWith(Reach::Anywhere), outside);
        }
    }
    if command.escalate.is_none() && command.script.is_none() && command.typed_into.is_none() {
        offer_amending(&mut dialog, command.line.clone(), "command.sh".to_owned());
    }
    dialog
}

/// The command line, and whatever is unusual about how it will run.
fn describe(command: &Command, workspace: &Workspace) -> Vec<Detail> {
    let mut details = vec![Detail::Command(command.line.clone())];
    if command.folder != workspace.root {
        details.push(Detail::Text(t!("gate.in_folder", folder = workspace.show(&command.folder))));
    }
    if !command.env.is_empty() {
        let assign =
            |(name, value): &(String, String)| format!("{name}={}", text::shell_word(value));
        let variables: Vec<String> = command.env.iter().map(assign).collect();
        details.push(Detail::Text(t!("gate.with_env", variables = variables.join(" "))));
    }
    if let Some(id) = command.typed_into {
        details.push(Detail::Text(t!("gate.typed_into", id = id)));
    }
    if command.background {
        details.push(Detail::Text(t!("gate.in_background")));
    }
    if let Some(input) = &command.stdin {
        details.push(Detail::Text(t!("gate.with_input")));
        details.push(Detail::Command(input.clone()));
    }
    details
}

fn for_external_call(pending: &Pending, details: &[Detail], runtime: Runtime) -> Dialog<Decision> {
    let call = &pending.call;
    let is_command = pending.access().script.is_some();
    let target = if is_command { "" } else { &call.summary.target };
    let deed = format!("{} {target}", verb(&call.name));
    let mut question = Question::new(t!("gate.hosted", name = runtime.word(), deed = deed.trim()));
    if is_command && pending.why != Why::Unconfined {
        question.details.push(Detail::Warning(t!("gate.hosted_command")));
    }
    question.details.extend_from_slice(details);
    let mut dialog = approvable(question);
    if pending.why == Why::Edit {
        offer_all_edits(&mut dialog);
    }
    dialog
}

fn for_other(pending: &Pending, situation: &Situation) -> Dialog<Decision> {
    let call = &pending.call;
    let target = match pending.access().paths.first() {
        Some((_, path)) => situation.workspace.show(path),
        None => call.summary.target.clone(),
    };
    let mut question = Question::new(format!("{} {target}", verb(&call.name)));
    if call.summary.kind == ToolKind::Delegate && pending.why == Why::Edit {
        question.details.push(Detail::Warning(t!("gate.isolated")));
    }
    if pending.access().paths.is_empty() || !matches!(pending.action(), Action::Read(_)) {
        let arguments = listed_arguments(&call.object());
        if !arguments.is_empty() {
            question.details.push(Detail::Command(arguments));
        }
        return approvable(question);
    }
    // The title may be cut. A read is told by where it looks, and by what it looks for.
    for (_, path) in &pending.access().paths {
        question.details.push(Detail::Command(situation.workspace.show(path)));
    }
    if matches!(call.summary.kind, ToolKind::Search | ToolKind::Find) {
        question.details.push(Detail::Text(t!("gate.looks_for", query = call.summary.target)));
    }
    approvable(question)
}

/// Each argument after its name, with text as it reads. A value's further lines are indented, so
/// that none passes for another argument.
pub(super) fn listed_arguments(arguments: &Value) -> String {
    let mut lines = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        let line = match value {
            Value::String(text) => format!("{name}: {text}"),
            other => format!("{name}: {other:#}"),
        };
        lines.push(line.replace('\n', "\n  "));
    }
    lines.join("\n")
}
