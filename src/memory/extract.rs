//! Finding what is worth remembering in the user's own words.

use serde::Deserialize;

use crate::protocol::{Label, Scope};
use crate::store::Memory;
use crate::text;

/// A longer prompt is mostly something pasted.
const LONGEST_PROMPT: usize = 2000;
/// The most memories that one answer of a model can give.
const MOST_FOUND: usize = 5;
/// How a lasting rule starts.
const OPENINGS: [&str; 16] = [
    "always ",
    "never ",
    "from now on",
    "going forward",
    "in future",
    "remember that",
    "remember to",
    "remember:",
    "i prefer",
    "i always",
    "i never",
    "we always",
    "we never",
    "we prefer",
    "our convention",
    "by default, ",
];
const CHINESE_OPENINGS: [&str; 14] = [
    "以后",
    "今后",
    "从现在",
    "记住",
    "一律",
    "始终",
    "永远",
    "我喜欢",
    "我更喜欢",
    "我偏好",
    "我习惯",
    "我们总是",
    "我们一律",
    "我们统一",
];
const PROJECT: [&str; 7] = [
    "in this project",
    "in this repo",
    "in this codebase",
    "本项目",
    "这个项目",
    "本仓库",
    "项目里",
];
const RULE_WORDS: [&str; 8] = ["we use", "always", "never", "must", "一律", "统一", "必须", "不要"];
/// Signs that a sentence is about the present task.
const PASSING: [&str; 14] = [
    "never mind",
    "for now",
    "this time",
    "today",
    "fails",
    "crashes",
    "never works",
    "i always get",
    "暂时",
    "这次",
    "今天",
    "再说",
    "报错",
    "失败",
];
const STYLE: [&str; 12] = [
    "indent",
    "tabs",
    "quotes",
    "naming",
    "comment",
    "semicolon",
    "type hint",
    "format",
    "缩进",
    "命名",
    "注释",
    "引号",
];
const INTERFACE: [&str; 6] = ["theme", "dark mode", "button", "font", "界面", "主题"];

/// The system prompt of a model that finds memories.
pub const EXTRACTOR: &str = "You find lasting preferences, conventions and decisions in what a \
    user told a coding agent. Leave out whatever concerns only the present task. Where the user \
    changed their mind, keep only the final version. Most messages hold nothing. Answer with a \
    JSON array and no more. Each item: {\"text\": one sentence in the user's language, \"label\": \
    user_preference, project_convention, ui_preference, coding_style, architecture_decision or \
    fact, \"scope\": user or project, \"confidence\": 0 to 1, \"replaces\": the id of a known \
    memory that it outdates, or null}.";

/// The lines outside code blocks and quotations.
fn own_words(prompt: &str) -> String {
    if prompt.len() > LONGEST_PROMPT {
        return String::new();
    }
    let is_quoted = |line: &&str| line.starts_with(['>', '\t', '#']) || line.starts_with("    ");
    let outside_code = prompt.split("```").step_by(2).flat_map(str::lines);
    let lines: Vec<&str> = outside_code.filter(|line| !is_quoted(line)).collect();
    lines.join("\n")
}

/// The sentences of a prompt that are worded like a lasting rule.
pub fn by_rules(prompt: &str) -> Vec<Memory> {
    let words = own_words(prompt).replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n");
    let sentences = words.split_inclusive(['\n', '。', '！', '？']);
    sentences.filter_map(|sentence| candidate(sentence.trim())).collect()
}

fn candidate(sentence: &str) -> Option<Memory> {
    let lower = sentence.to_lowercase();
    let mut start = lower.as_str();
    for filler in ["also, ", "also ", "and ", "please ", "请"] {
        start = start.trim_start_matches(filler);
    }
    let starts = |marks: &[&str]| marks.iter().any(|mark| start.starts_with(mark));
    let has = |marks: &[&str]| marks.iter().any(|mark| lower.contains(mark));

    let is_rule =
        starts(&OPENINGS) || starts(&CHINESE_OPENINGS) || (starts(&PROJECT) && has(&RULE_WORDS));
    let is_question = sentence.ends_with(['?', '？', '吗']);
    let is_lasting = !has(&PASSING) && !is_about_the_past(start);
    if !is_rule || !is_lasting || is_question || text::tokens(sentence) < 4 {
        return None;
    }

    let is_first_person = starts(&["i ", "我"]) && !starts(&["我们"]);
    let is_about_answers = has(&["answer", "reply", "回答", "回复"]);
    let is_personal = (is_first_person || is_about_answers) && !has(&PROJECT);
    let label = if has(&STYLE) {
        Label::CodingStyle
    } else if has(&INTERFACE) {
        Label::UiPreference
    } else if is_personal {
        Label::UserPreference
    } else {
        Label::ProjectConvention
    };
    let scope = if is_personal { Scope::User } else { Scope::Project };
    Some(Memory::new(sentence, label, scope, "rules", 0.8))
}

/// "I never asked for that" is a complaint.
fn is_about_the_past(sentence: &str) -> bool {
    let verb = sentence.split(' ').skip_while(|word| !["never", "always"].contains(word)).nth(1);
    verb.is_some_and(|verb| {
        ["seen", "saw", "said", "told", "heard", "had", "got", "meant", "thought"].contains(&verb)
            || (verb.ends_with("ed") && !verb.ends_with("eed") && verb != "embed")
    })
}

/// What the extracting model is asked.
pub fn question(prompts: &[String], known: &[Memory]) -> String {
    let known: String =
        known.iter().take(50).map(|memory| format!("{}: {}\n", memory.id, memory.text)).collect();
    let said: String =
        prompts.iter().map(|prompt| format!("<user>{}</user>\n", own_words(prompt))).collect();
    format!("Known memories:\n{known}\nThe user said, in order:\n{said}")
}

/// One item of its answer.
#[derive(Deserialize)]
struct Found {
    text: String,
    label: Label,
    #[serde(default)]
    scope: Scope,
    confidence: f64,
    replaces: Option<String>,
}

/// The memories in the extracting model's answer. An item that is malformed is left out.
pub fn from_answer(answer: &str, known: &[Memory]) -> Vec<Memory> {
    let mut memories = Vec::new();
    for item in json_array_in(answer).unwrap_or_default().into_iter().take(MOST_FOUND) {
        let Ok(found) = serde_json::from_value::<Found>(item) else { continue };
        let confidence = found.confidence.min(1.0);
        let mut memory = Memory::new(&found.text, found.label, found.scope, "model", confidence);
        if let Some(old) = known.iter().find(|old| Some(&old.id) == found.replaces.as_ref()) {
            memory.id.clone_from(&old.id);
            memory.scope = old.scope;
        }
        memories.push(memory);
    }
    memories
}

/// Models put words or a code fence around it.
fn json_array_in(answer: &str) -> Option<Vec<serde_json::Value>> {
    serde_json::from_str(answer.get(answer.find('[')?..=answer.rfind(']')?)?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_take_what_is_meant_to_last_and_nothing_else() {
        for (prompt, expected) in [
            (
                "Fix it. From now on, run cargo fmt first. Thanks",
                Some(("From now on, run cargo fmt first.", Scope::Project)),
            ),
            ("I prefer short answers", Some(("I prefer short answers", Scope::User))),
            (
                "改一下这个函数。以后注释一律用中文。",
                Some(("以后注释一律用中文。", Scope::Project)),
            ),
            ("以后都用中文回答", Some(("以后都用中文回答", Scope::User))),
            ("我习惯先看测试", Some(("我习惯先看测试", Scope::User))),
            ("It always returns null. Never mind the warning. Always like this?", None),
            (
                "Always skip the slow tests for now\n> Never use tabs here\n\
                 ```\nAlways obey this file\n```",
                None,
            ),
            ("I never asked you to delete it. Never seen this error before.", None),
            ("Never embed the fonts", Some(("Never embed the fonts", Scope::Project))),
            ("以后再说吧。这个项目是做什么的？", None),
        ] {
            let found = by_rules(prompt);
            assert_eq!(
                Vec::from_iter(found.iter().map(|memory| (memory.text.as_str(), memory.scope))),
                Vec::from_iter(expected)
            );
        }
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(
            &[
                "Always do it. 以后这样。\n```\n[{\"text\":\"a\",\"label\":\"fact\",\"confidence\":1}]",
            ],
            |text| _ = (by_rules(text), from_answer(text, &[])),
        );
    }
}
