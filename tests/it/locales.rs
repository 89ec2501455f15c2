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
