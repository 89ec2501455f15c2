//! What each key of an approval dialog decides.

use std::time::Duration;

use super::dialog::{Decision, Situation, approval, listed_arguments};
use crate::policy::{Access, Confinement, Policy, Touch};
use crate::protocol::{Answer, Call, FileDiff, Runtime, ToolKind};
use crate::services::Reach;
use crate::tools::{self, Action, Command, Edit, Judged, Pending, PreparedCall};
use crate::workspace::Workspace;

fn command(line: &str, escalate: Option<&str>) -> PreparedCall {
    let command = Command {
        line: line.to_owned(),
        folder: Policy::for_tests().workspace,
        env: Vec::new(),
        stdin: None,
        background: false,
        tty: false,
        typed_into: None,
        escalate: escalate.map(str::to_owned),
        is_users_own: false,
        reach: Reach::Workspace,
        timeout: Duration::ZERO,
        script: None,
        masked: Default::default(),
    };
    let access = named(ToolKind::Run, command.access());
    PreparedCall::new(access, Action::Run(Box::new(command)))
}

fn creation(name: &str) -> PreparedCall {
    let path = Policy::for_tests().workspace.join(name);
    let access = Access { paths: vec![(Touch::Create, path.clone())], ..Access::default() };
    let edit = Edit {
        path,
        before: None,
        after: Some(b"new\n".to_vec()),
        diff: FileDiff::default(),
        mode: None,
        is_known: true,
        moving: None,
    };
    PreparedCall::new(named(ToolKind::Create, access), Action::Write(vec![edit]))
}

fn named(kind: ToolKind, access: Access) -> Access {
    Access { tool: tools::name_of(kind).to_owned(), kind, ..access }
}

/// Checks each key that is offered, and what it stands for.
fn check(policy: &Policy, prepared: Vec<PreparedCall>, expected: &str) {
    let pend = |prepared| match tools::judge(Call::default(), prepared, policy) {
        Judged::Pending(pending) => pending,
        Judged::Approved(_) | Judged::Refused(_) => panic!("the user is not asked"),
    };
    let calls: Vec<Pending> = prepared.into_iter().map(pend).collect();
    let workspace = Workspace::new(policy.workspace.clone());
    let situation = Situation {
        policy,
        workspace: &workspace,
        has_network: false,
        runtime: Runtime::Native,
        offers_commands: false,
    };
    let mut offered = Vec::new();
    for choice in approval(&calls, &situation).question.choices {
        let chosen = approval(&calls, &situation).read(Answer::key(choice.key)).unwrap();
        let decision = match chosen.choice {
            Decision::Always(scope, _) => format!("Always({scope:?})"),
            other => format!("{other:?}"),
        };
        offered.push(format!("{} {decision}", choice.key));
    }
    assert_eq!(offered.join(", "), expected);
}

#[test]
fn a_command_can_be_widened_amended_or_allowed_for_good() {
    let expected = "y Approve, w ApproveWith(Network), u ApproveWith(Anywhere), e Amend, \
        a Always(Session), p Always(Project), n Reject";
    check(&Policy::for_tests(), vec![command("make test", None)], expected);
}

#[test]
fn an_escalation_is_never_allowed_for_good() {
    let expected = "u ApproveWith(Anywhere), y Approve, w ApproveWith(Network), n Reject";
    check(&Policy::for_tests(), vec![command("make test", Some("it needs Docker"))], expected);
}

#[test]
fn a_read_only_turn_offers_no_way_out_of_the_sandbox() {
    let policy = Policy { read_only: true, ..Policy::for_tests() };
    check(&policy, vec![command("make test", Some("it needs Docker"))], "y Approve, n Reject");
}

#[test]
fn without_a_sandbox_there_is_no_reach_to_choose() {
    let policy = Policy { confinement: Confinement::Waived, ..Policy::for_tests() };
    let expected = "y Approve, e Amend, a Always(Session), p Always(Project), n Reject";
    check(&policy, vec![command("make test", None)], expected);
}

#[test]
fn one_edit_can_be_amended() {
    check(&Policy::for_tests(), vec![creation("a.py")], "y Approve, a AllEdits, e Amend, n Reject");
}

#[test]
fn several_edits_can_be_taken_one_by_one() {
    let edits = vec![creation("a.py"), creation("b.py")];
    check(&Policy::for_tests(), edits, "y Approve, a AllEdits, o OneByOne, n Reject");
}

#[test]
fn a_protected_file_is_not_among_all_edits() {
    let edits = vec![creation("a.py"), creation(".git/config")];
    check(&Policy::for_tests(), edits, "y Approve, o OneByOne, n Reject");
}

#[test]
fn arguments_are_shown_as_text_and_none_passes_for_another() {
    let arguments = serde_json::json!({"ids": [1], "task": "Find \"add\".\nagent: explore"});
    let shown = "ids: [\n    1\n  ]\ntask: Find \"add\".\n  agent: explore";
    assert_eq!(listed_arguments(&arguments), shown);
}
