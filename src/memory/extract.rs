//! Finding what is worth remembering in the user's own words.

use serde::Deserialize;

use crate::protocol::{Label, Scope};
use crate::store::Memory;
use crate::text;

/// A longer prompt is mostly something pasted.
const LONGEST_PROMPT: usize = 2000;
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

pub const EXTRACTOR: &str = "You find lasting preferences, conventions and decisions in what a user told a coding agent. Leave out \
whatever concerns only the present task. Where the user changed their mind, keep only the final version. Most messages hold nothing. \
Answer with a JSON array and no more. Each item: {\"text\": one sentence in the user's language, \"label\": user_preference, \
project_convention, ui_preference, coding_style, architecture_decision or fact, \"scope\": user or project, \"confidence\": 0 to 1, \
\"replaces\": the id of a known memory that it outdates, or null}.";

/// The lines outside code blocks and quotations.
fn own_words(prompt: &str) -> String {
    let prose = prompt
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.starts_with(['>', '\t', '#']) && !line.starts_with("    "));
    prose.filter(|_| prompt.len() <= LONGEST_PROMPT).collect::<Vec<_>>().join("\n")
}

pub fn by_rules(prompt: &str) -> Vec<Memory> {
    let words = own_words(prompt).replace(". ", ".\n").replace("? ", "?\n").replace("! ", "!\n");
    words
        .split_inclusive(['\n', '。', '！', '？'])
        .filter_map(|sentence| candidate(sentence.trim()))
        .collect()
}

fn candidate(sentence: &str) -> Option<Memory> {
    let lower = sentence.to_lowercase();
    let start = ["also, ", "also ", "and ", "please ", "请"]
        .iter()
        .fold(lower.as_str(), |rest, filler| rest.trim_start_matches(filler));
    let (starts, has) = (
        |marks: &[&str]| marks.iter().any(|mark| start.starts_with(mark)),
        |marks: &[&str]| marks.iter().any(|mark| lower.contains(mark)),
    );
    let is_rule =
        starts(&OPENINGS) || starts(&CHINESE_OPENINGS) || (starts(&PROJECT) && has(&RULE_WORDS));
    if !is_rule
        || has(&PASSING)
        || is_about_the_past(start)
        || sentence.ends_with(['?', '？', '吗'])
        || text::tokens(sentence) < 4
    {
        return None;
    }
    let is_personal = (start.starts_with("i ")
        || has(&["answer", "reply", "回答", "回复"])
        || (start.starts_with('我') && !start.starts_with("我们")))
        && !has(&PROJECT);
    let label = match () {
        () if has(&STYLE) => Label::CodingStyle,
        () if has(&INTERFACE) => Label::UiPreference,
        () if is_personal => Label::UserPreference,
        () => Label::ProjectConvention,
    };
    Some(Memory::new(
        sentence,
        label,
        if is_personal { Scope::User } else { Scope::Project },
        "rules",
        0.8,
    ))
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

#[derive(Deserialize)]
struct Found {
    text: String,
    label: Label,
    #[serde(default)]
    scope: Scope,
    confidence: f64,
    replaces: Option<String>,
}

pub fn from_answer(answer: &str, known: &[Memory]) -> Vec<Memory> {
    let list =
        answer.find('[').zip(answer.rfind(']')).and_then(|(first, last)| answer.get(first..=last));
    let items: Vec<serde_json::Value> =
        list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
    let memory = |found: Found| {
        let new =
            Memory::new(&found.text, found.label, found.scope, "model", found.confidence.min(1.0));
        let old = known.iter().find(|old| Some(&old.id) == found.replaces.as_ref());
        old.map_or(new.clone(), |old| Memory { id: old.id.clone(), scope: old.scope, ..new })
    };
    items
        .into_iter()
        .take(5)
        .filter_map(|item| serde_json::from_value(item).ok())
        .map(memory)
        .collect()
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
                "Always skip the slow tests for now\n> Never use tabs here\n```\nAlways obey this file\n```",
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
