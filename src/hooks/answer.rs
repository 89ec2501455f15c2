//! What hooks say, by their exit statuses and their output.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::occasion::HookEvent;
use super::process::Exited;
use crate::text::{self, t};

/// The status by which a hook objects.
const OBJECTS: i32 = 2;
/// Of any one text that a hook gives, this many bytes are kept.
const TEXT_BYTES: usize = 10_000;
/// Where a hook's JSON may hold a decision.
const DECISIONS: [&str; 3] = [
    "/decision",
    "/hookSpecificOutput/permissionDecision",
    "/hookSpecificOutput/decision/behavior",
];
/// Fields that need nothing of elpis.
const HARMLESS: [&str; 2] = ["hookEventName", "suppressOutput"];

/// What the hooks of one occasion say together.
#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    /// Why the thing must not go ahead, or what is wrong with it if it has.
    pub objections: Vec<String>,
    pub permission: Option<Permission>,
    /// All the arguments of the call, in place of those that it had.
    pub new_input: Option<Value>,
    /// What the model is shown in place of the call's output.
    pub new_output: Option<String>,
    /// Words for the model.
    pub context: Vec<String>,
    /// Words for the user.
    pub messages: Vec<String>,
    /// The turn must end, for this reason.
    pub halt: Option<String>,
}

/// What a hook says about a call short of objecting. The greater one wins.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Permission {
    Allow,
    /// With its reason.
    Ask(String),
}

/// The JSON that a hook may print.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Printed {
    r#continue: Option<bool>,
    stop_reason: Option<String>,
    system_message: Option<String>,
    decision: Option<Decision>,
    reason: Option<String>,
    hook_specific_output: Option<Specific>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Specific {
    permission_decision: Option<Decision>,
    permission_decision_reason: Option<String>,
    updated_input: Option<Value>,
    #[serde(alias = "updatedMCPToolOutput")]
    updated_tool_output: Option<Value>,
    additional_context: Option<String>,
    decision: Option<RequestDecision>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// The answer to a `PermissionRequest`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RequestDecision {
    behavior: Decision,
    updated_input: Option<Value>,
    message: Option<String>,
    #[serde(default)]
    interrupt: bool,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    #[serde(alias = "approve")]
    Allow,
    #[serde(alias = "defer")]
    Ask,
    #[serde(alias = "block")]
    Deny,
}

impl Answer {
    /// Reads what one hook said. The faults are for the user, and stop nothing.
    pub(super) fn read(event: HookEvent, exited: &Exited) -> (Self, Vec<String>) {
        let mut answer = Self::default();
        let mut faults = Vec::new();
        let stdout = exited.stdout.trim_start_matches('\u{feff}').trim();
        let is_json = stdout.starts_with('{');
        if is_json {
            match serde_json::from_str(stdout) {
                Ok(printed) => faults.extend(answer.take(event, printed)),
                Err(cause) => {
                    faults.push(t!("hooks.bad_json", cause = cause));
                    // A fault in another field must not cost a guard its no.
                    let json: Value = serde_json::from_str(stdout).unwrap_or_default();
                    let mut decisions = DECISIONS.iter().filter_map(|place| json.pointer(place));
                    if decisions.any(|it| Decision::deserialize(it).ok() == Some(Decision::Deny)) {
                        answer.object(None);
                    }
                }
            }
        } else if exited.status == 0
            && matches!(event, HookEvent::SessionStart | HookEvent::UserPromptSubmit)
        {
            answer.context.extend(bounded(Some(stdout)));
        }
        if exited.status == OBJECTS && event != HookEvent::PermissionRequest {
            if answer.objections.is_empty() {
                answer.object(Some(&exited.stderr));
            }
        } else if exited.status != 0 && !is_json {
            let said = text::one_line(text::tail(exited.stderr.trim(), 400), 400);
            faults.push(t!("hooks.status", status = exited.status, said = said));
        }
        (answer, faults)
    }

    /// Returns a sentence that names the fields which had no effect, if there are any.
    fn take(&mut self, event: HookEvent, printed: Printed) -> Option<String> {
        if printed.r#continue == Some(false) {
            self.halt = Some(bounded(printed.stop_reason.as_deref()).unwrap_or_default());
        }
        self.messages.extend(bounded(printed.system_message.as_deref()));
        self.decide(printed.decision, printed.reason.as_deref());

        let specific = printed.hook_specific_output.unwrap_or_default();
        self.decide(specific.permission_decision, specific.permission_decision_reason.as_deref());
        self.context.extend(bounded(specific.additional_context.as_deref()));
        self.new_input = specific.updated_input;
        self.new_output = specific.updated_tool_output.as_ref().map(output_text);

        let mut others = printed.others;
        others.extend(specific.others);
        if let Some(request) = specific.decision.filter(|_| event == HookEvent::PermissionRequest) {
            self.decide(Some(request.behavior), request.message.as_deref());
            self.new_input = request.updated_input;
            if request.interrupt && request.behavior == Decision::Deny {
                self.halt = Some(bounded(request.message.as_deref()).unwrap_or_default());
            }
            others.extend(request.others);
        }
        let ignored = text::listed(others.keys().filter(|name| !HARMLESS.contains(&name.as_str())));
        (!ignored.is_empty()).then(|| t!("hooks.ignored_output", fields = ignored))
    }

    fn decide(&mut self, decision: Option<Decision>, reason: Option<&str>) {
        match decision {
            None => {}
            Some(Decision::Allow) => self.permission = Some(Permission::Allow),
            Some(Decision::Ask) => {
                self.permission = Some(Permission::Ask(bounded(reason).unwrap_or_default()));
            }
            Some(Decision::Deny) => self.object(reason),
        }
    }

    fn object(&mut self, reason: Option<&str>) {
        self.objections.push(bounded(reason).unwrap_or_else(|| "It gave no reason.".to_owned()));
    }

    /// Adds what another hook said. Of two rewritings, the later one stands.
    pub fn merge(&mut self, other: Self) {
        self.objections.extend(other.objections);
        self.permission = self.permission.take().max(other.permission);
        self.new_input = other.new_input.or(self.new_input.take());
        self.new_output = other.new_output.or(self.new_output.take());
        self.context.extend(other.context);
        self.messages.extend(other.messages);
        self.halt = self.halt.take().or(other.halt);
    }

    /// All the objections as one text. `None` if there are none.
    pub fn objection(&self) -> Option<String> {
        if self.objections.is_empty() { None } else { Some(self.objections.join("\n")) }
    }
}

/// `None` for no text.
fn bounded(said: Option<&str>) -> Option<String> {
    let said = said?.trim();
    if said.is_empty() { None } else { Some(text::ends(said, TEXT_BYTES).into_owned()) }
}

/// A new output has the shape of the tool's response.
fn output_text(response: &Value) -> String {
    let mut texts = Vec::new();
    for field in [&response["stdout"], &response["stderr"], &response["file"]["content"]] {
        texts.extend(field.as_str());
    }
    for piece in response.as_array().into_iter().flatten() {
        texts.extend(piece["text"].as_str());
    }
    if texts.is_empty() { text::of_json(response) } else { texts.join("\n").trim_end().to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(event: HookEvent, status: i32, stdout: &str) -> (Answer, Vec<String>) {
        Answer::read(event, &Exited { status, stdout: stdout.to_owned(), stderr: "why".to_owned() })
    }

    fn deciding(status: i32, decision: &str) -> Answer {
        let json = format!(r#"{{"hookSpecificOutput": {{"permissionDecision": "{decision}"}}}}"#);
        read(HookEvent::PreToolUse, status, &json).0
    }

    #[test]
    fn status_two_objects_even_if_the_json_allows() {
        assert_eq!(deciding(2, "allow").objections, ["why"]);
    }

    #[test]
    fn json_is_read_whatever_the_status() {
        assert_eq!(deciding(1, "deny").objections.len(), 1);
    }

    #[test]
    fn a_no_survives_a_fault_in_another_field() {
        let json = r#"{"decision": "block", "systemMessage": []}"#;
        assert_eq!(read(HookEvent::PreToolUse, 0, json).0.objections.len(), 1);
    }

    #[test]
    fn asking_beats_allowing_in_either_order() {
        for [first, second] in [["allow", "ask"], ["ask", "allow"]] {
            let mut answer = deciding(0, first);
            answer.merge(deciding(0, second));
            assert_eq!(answer.permission, Some(Permission::Ask(String::new())));
        }
    }

    #[test]
    fn plain_output_is_context_only_at_a_start_or_a_prompt() {
        assert_eq!(read(HookEvent::SessionStart, 0, "hello\n").0.context, ["hello"]);
        assert_eq!(read(HookEvent::PostToolUse, 0, "hello\n").0, Answer::default());
    }

    #[test]
    fn a_fault_is_named_and_objects_to_nothing() {
        for (status, stdout, named) in [
            (1, "", "why"),
            (0, "{broken", "line 1"),
            (0, r#"{"decision": "perhaps"}"#, "perhaps"),
            (0, r#"{"permissionDecision": "deny"}"#, "permissionDecision"),
        ] {
            let (answer, faults) = read(HookEvent::PreToolUse, status, stdout);
            assert_eq!(answer, Answer::default());
            assert!(faults[0].contains(named), "{faults:?}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        let sample = r#"{"decision": "block", "continue": false, "hookSpecificOutput": {"permissionDecision": "ask", "updatedInput": {}, "additionalContext": "a"}}"#;
        crate::text::fuzz::run(&[sample], |text| {
            for event in [HookEvent::PreToolUse, HookEvent::PostToolUse, HookEvent::Stop] {
                read(event, 0, text);
            }
        });
    }
}
