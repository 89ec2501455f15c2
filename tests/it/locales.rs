//! The messages in each language, and how one is chosen.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use crate::support::*;

/// Each key of one file of `locales/`, with its message.
fn messages(file: &str) -> Vec<(String, String)> {
    let path = format!("{}/locales/{file}", env!("CARGO_MANIFEST_DIR"));
    let mut messages = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines().skip(1) {
        let (key, quoted) = line.split_once(": ").unwrap();
        messages.push((key.to_owned(), serde_json::from_str(quoted).unwrap()));
    }
    messages
}

/// For each language, each key and the names that its message takes.
fn locales() -> BTreeMap<String, BTreeMap<String, BTreeSet<String>>> {
    let placeholder = Regex::new(r"%\{(\w+)[|}]").unwrap();
    let read = |entry: std::fs::DirEntry| {
        let text = std::fs::read_to_string(entry.path()).unwrap();
        let messages = text.lines().filter_map(|line| line.split_once(": \""));
        let keys = messages.map(|(key, message)| {
            (
                key.to_owned(),
                placeholder.captures_iter(message).map(|name| name[1].to_owned()).collect(),
            )
        });
        (entry.file_name().into_string().unwrap(), keys.collect())
    };
    std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/locales"))
        .unwrap()
        .flatten()
        .map(read)
        .collect()
}

#[test]
fn every_language_matches_english() {
    let locales = locales();
    assert!(locales.contains_key("zh.yml"));
    assert!(locales["en.yml"].len() > 100, "the file was not understood");
    let english: BTreeSet<_> = locales["en.yml"].iter().collect();
    for (file, keys) in &locales {
        let own: BTreeSet<_> = keys.iter().collect();
        assert_eq!(own.symmetric_difference(&english).next(), None, "in {file}");
    }
}

#[test]
fn every_use_of_a_key_matches_its_message() {
    let english = &locales()["en.yml"];
    let usage = Regex::new(r#"\bt!\(\s*"([\w.]+)""#).unwrap();
    for (file, text) in
        crate::architecture::sources().iter().filter(|(file, _)| file != "text/i18n.rs")
    {
        for found in usage.captures_iter(text) {
            let names =
                english.get(&found[1]).unwrap_or_else(|| panic!("{file} uses {}", &found[1]));
            let statement = text[found.get(0).unwrap().end()..].split(";\n").next().unwrap();
            for name in names {
                assert!(
                    statement.contains(&format!("{name} =")),
                    "{file}: {} needs {name}",
                    &found[1]
                );
            }
        }
    }
}

#[test]
fn no_english_count_is_followed_by_a_fixed_plural() {
    // Limits that are constants, such as `most`, are never 1.
    const COUNTS: &str = "count all total files lines steps tokens requests";
    const NO_PLURALS: &str = "is was has as its this";
    let is_among = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let counted = Regex::new(r"%\{(\w+)\} (?:[A-Za-z]+ )??([a-z]+s)\b").unwrap();
    let mut wrong = Vec::new();
    for (key, message) in messages("en.yml") {
        for found in counted.captures_iter(&message) {
            let (name, noun) = (&found[1], &found[2]);
            if (is_among(COUNTS, name) || name == noun) && !is_among(NO_PLURALS, noun) {
                wrong.push(format!("{key}: {}", &found[0]));
            }
        }
        if message.contains("(s)") {
            wrong.push(key);
        }
    }
    assert!(wrong.is_empty(), "write %{{count|tool|tools}} in {wrong:#?}");
}

/// Products, keys, formats and units, which have no other name in Chinese.
const NAMES: &str = "elpis git npm pip uv cargo rustc gcloud readline opencode stdio Go Linux Unix macOS Windows Git Bash \
    Ubuntu Docker Landlock AppArmor ChatGPT OpenAI Anthropic Claude Code Codex Gemini Ollama Azure \
    Google Cloud Markdown Lines Schema WebP Agent Client Protocol MiB GiB Enter Esc Tab Ctrl \
    Alt Shift Home End PgUp PgDn English";
/// The messages that quote words of a file or a command line without marking them.
const QUOTING: &str = "expected.thinking flag.format flag.lang flag.protocol command.network \
    command.copy hooks.gave_up hooks.go_on imported.idle_path imported.no_permissions \
    imported.no_rule login.rival mcp.bad_port mcp.bad_transport rules.bad_line rules.example \
    runtime.missing setup.bedrock_region setup.vertex_project shortcoming.moves shortcoming.remedy \
    trust.command_unused worktree.in_editor";

/// The English words in a Chinese text, but for names and for what is typed as it stands.
pub fn english_words(text: &str) -> Vec<String> {
    let literals = [
        r"%?\{\w+\}",
        r#"`[^`]*`|"[^"]*""#,
        // Commands, flags and variables, each with what follows it.
        r"elpis( [a-z]+)+|(--|/)[a-z-]+( [a-z,]+\b(\([^)]*\))?)*",
        r"OAuth|[A-Z_]{2,}(=[a-z]+)?",
        // Rules, paths and addresses.
        r"[a-z_]+\([^)]*\)|[a-z]*[.:][/a-z][a-zA-Z0-9./_-]*",
    ];
    let token = Regex::new(&format!("{}|(?<word>[A-Za-z]{{2,}})", literals.join("|"))).unwrap();
    let words = token.captures_iter(text).filter_map(|found| Some(found.name("word")?.as_str()));
    words.filter(|word| NAMES.split(' ').all(|name| name != *word)).map(str::to_owned).collect()
}

#[test]
fn chinese_has_no_english_word_and_no_english_punctuation() {
    let punctuation = Regex::new(r"\p{Han}(, |[;:?!])|\}, ").unwrap();
    let mut wrong = Vec::new();
    for (key, message) in messages("zh.yml") {
        let words = english_words(&message);
        let is_quoting = QUOTING.split(' ').any(|quoting| quoting == key);
        if (!words.is_empty() && !is_quoting) || punctuation.is_match(&message) {
            wrong.push(format!("{key}: {words:?}"));
        }
    }
    assert!(wrong.is_empty(), "translate these, or put a literal in backticks: {wrong:#?}");
}

#[test]
fn help_follows_the_language() {
    let site = Site::new().without_model();
    has(site.ok(&["--help"]).out, "Usage:");
    let help = site.ok(&["sessions", "export", "--help", "--lang", "zh"]).out;
    has(&help, "用法：");
    lacks(&help, "Print");
}

#[test]
fn errors_follow_the_language() {
    let mut site = Site::new().without_model();
    site.set("LANG", "zh_CN.UTF-8");
    has(site.run(&["--approve", "maybe"]).ended(2).err, "有效值");
    has(site.run(&["exec", "hi"]).ended(2).err, "尚未设置模型");
}

#[test]
fn the_language_in_the_users_file_outranks_the_systems() {
    let mut site = Site::new().without_model();
    site.set("LANG", "zh_CN.UTF-8");
    site.write("../home/.elpis/.env", "LANG=en\n");
    has(site.run(&["exec", "hi"]).ended(2).err, "No model is set");
}
