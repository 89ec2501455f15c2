//! `sed`, `awk` and `jq`, whose programs can write, run commands or print the environment. Only
//! what is plainly free of that counts as reading.

use std::sync::LazyLock;

use regex::Regex;

use super::script::Word;

/// Addresses, each with a command that prints, deletes, quits or substitutes.
static SED_PROGRAM: LazyLock<Option<Regex>> = LazyLock::new(|| {
    // In brackets, some versions of sed take a delimiter for an ordinary character.
    let pattern = |end: char| {
        let bracket = format!(r"\[\^?(?:\[:[a-z]+:\]|[^\[\]{end}\n\\])+\]");
        format!(r"(?:[^{end}\\\[\n]|\\.|{bracket})*")
    };
    let substitutions = ['/', '#', '|']
        .map(|end| format!(r"s[{end}]{}[{end}](?:[^{end}\\\n]|\\.)*[{end}]", pattern(end)));
    let address = format!(r"(?:[0-9]+(?:~[0-9]+)?|\$|\+[0-9]+|/{}/I?)", pattern('/'));
    let action = format!("(?:[pdqnNPDl=]|(?:{})[gpiI0-9]*)", substitutions.join("|"));
    let range = format!("(?:{address}(?:, *{address})?)? *!? *");
    Regex::new(&format!(r"^(?:[ ;}}\n]|{range}\{{|{range}{action} *(?:[;}}\n]|$))*$")).ok()
});

pub fn sed_only_reads(arguments: &[Word]) -> bool {
    let mut programs = Vec::new();
    let mut operands = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.literal() {
            Some("-e" | "-ne") => programs.extend(words.next()),
            Some("-n" | "-E" | "-r" | "-nE" | "-En" | "-nr" | "-s" | "--quiet") => {}
            Some(option) if option.starts_with('-') => return false,
            _ => operands.push(word),
        }
    }
    if programs.is_empty() {
        programs.extend(operands.first());
    }
    let Some(shape) = SED_PROGRAM.as_ref() else { return false };
    programs.iter().all(|program| program.literal().is_some_and(|text| shape.is_match(text)))
}

pub fn awk_only_reads(arguments: &[Word]) -> bool {
    let mut words = arguments.iter().map(Word::literal);
    while let Some(Some(word)) = words.next() {
        if matches!(word, "-F" | "-v") {
            if words.next().flatten().is_none() {
                return false;
            }
        } else if !word.starts_with("-F") {
            let has_option = words.flatten().any(|word| word.starts_with('-'));
            return !word.starts_with('-') && !has_option && awk_program_only_reads(word);
        }
    }
    false
}

fn awk_program_only_reads(program: &str) -> bool {
    let reaches_out = ["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "@", "\\\n"];
    if reaches_out.iter().any(|word| program.contains(word)) {
        return false;
    }
    // Only after a `print` can `>` or `|` redirect. Before it, they compare or are in a pattern.
    let printing = program.split_once("print").map_or("", |(_, rest)| rest);
    !printing.replace("||", "").contains(['>', '|'])
}

pub fn jq_only_reads(arguments: &[Word]) -> bool {
    let reaches_out = |text: &str| {
        // `.env` is a field, and `env` is the environment.
        let mut names = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
        names.any(|name| matches!(name, "env" | "ENV" | "import" | "include"))
            || text.contains("env.")
            || text.contains("ENV.")
    };
    let is_plain_option = |option: &str| {
        option[1..].chars().all(|c| "rcesSnjRM".contains(c))
            || matches!(option, "--arg" | "--argjson" | "--raw-output" | "--slurp" | "--tab")
    };
    // A glob in the filter's place could be any filter.
    let filter =
        arguments.iter().find(|word| !word.literal().is_some_and(|it| it.starts_with('-')));
    filter.is_none_or(|word| word.literal().is_some())
        && arguments.iter().filter_map(Word::literal).all(|text| {
            if text.starts_with('-') { is_plain_option(text) } else { !reaches_out(text) }
        })
}
