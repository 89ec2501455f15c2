//! The rules to offer, so that the user is not asked the same again.

use std::path::Path;

use super::access::Access;
use super::permissions::Policy;
use super::rule::Rule;
use super::shell::{ReadOnly, SimpleCommand, Word};
use super::verdict::Verdict;
use crate::config::RuleLine;
use crate::protocol::Effect;
use crate::text::{is_among, t};

/// Programs that are run again and again with other arguments, and are no way to run any command.
const TOOLS: &str = "black eslint flake8 gofmt golangci-lint isort jest mocha mypy phpunit \
    prettier pylint pyright pytest rspec rubocop ruff rustfmt tox tsc vitest";
/// The same for a program with a subcommand. Subcommands that publish or destroy are left out.
const SUBCOMMANDS: [(&str, &str); 9] = [
    ("cargo", "add bench build check clippy doc fmt nextest test tree"),
    ("go", "build fmt list test vet"),
    ("git", "add commit switch"),
    ("npm", "ci install test"),
    ("pnpm", "build install lint test"),
    ("yarn", "build install lint test"),
    ("pip", "install list show"),
    ("dotnet", "build test"),
    ("bun", "install test"),
];
/// What runs its input as code when it is given no file.
const INTERPRETERS: &str = "bash bun dash deno ksh lua node perl php python ruby sh zsh";

impl Policy {
    /// The rules under which this would not ask, if there are any.
    pub fn rules_for(&self, access: &Access) -> Option<Vec<Rule>> {
        let tools = [(access.tool.as_str(), access.kind)];
        let mut rules = Vec::new();
        for text in self.rule_texts(access)? {
            let written =
                RuleLine { effect: Effect::Allow, text, source: t!("source.session"), line: None };
            rules.push(Rule::parse(written, Path::new(""), &tools).ok()?);
        }
        // Some things ask whatever is allowed, so the rules are tried before they are offered.
        let with_rules = Self { rules: [&self.rules[..], &rules].concat().into(), ..self.clone() };
        (with_rules.judge(access) == Verdict::Allow).then_some(rules)
    }

    /// A rule for each command, or else for each path, or else for the tool. `None` if one of them
    /// cannot be written as a rule.
    fn rule_texts(&self, access: &Access) -> Option<Vec<String>> {
        let mut texts = Vec::new();
        if let Some(script) = &access.script {
            let only_reads = self.only_reads(access, script);
            for command in script.effective_commands() {
                let rides_along =
                    !only_reads && self.read_only_kind(access, command) == Some(ReadOnly::Harmless);
                if !self.allows_command(command) && !command.is_cd() && !rides_along {
                    texts.push(text_for_command(&access.tool, command)?);
                }
            }
        } else if access.paths.is_empty() {
            texts.push(access.tool.clone());
        } else {
            for (_, path) in &access.paths {
                texts.push(Rule::text_for_path(&access.tool, path)?);
            }
        }
        texts.dedup();
        Some(texts)
    }
}

/// A rule for the command's prefix where it has a sensible one, and else for the exact command.
fn text_for_command(tool: &str, command: &SimpleCommand) -> Option<String> {
    let words: Vec<&str> = command.words.iter().map_while(Word::literal).collect();
    let name = words.first()?.rsplit('/').next()?;
    let name = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let names_no_code = words[1..].iter().all(|word| word.starts_with('-')) || words.contains(&"-");
    if is_among(INTERPRETERS, name) && names_no_code {
        return None;
    }
    let Some(length) = prefix_length(&words) else { return Rule::text_for(tool, command) };
    let prefix = SimpleCommand { words: command.words[..length].to_vec(), ..command.clone() };
    let exact = Rule::text_for(tool, &prefix)?;
    Some(format!("{} *)", exact.strip_suffix(')')?))
}

/// How many words say what a command does, whatever follows them.
fn prefix_length(words: &[&str]) -> Option<usize> {
    let is_task = |word: &str| word.starts_with(char::is_alphabetic) && !word.contains(['=', '.']);
    match words {
        ["npx", rest @ ..] => Some(1 + prefix_length(rest)?),
        ["uv" | "poetry", "run", rest @ ..] | ["bundle" | "pnpm", "exec", rest @ ..] => {
            Some(2 + prefix_length(rest)?)
        }
        ["npm" | "pnpm" | "yarn" | "mise", "run", task, ..] => {
            let may_run_anything = is_among(INTERPRETERS, task) || *task == "rm";
            (is_task(task) && !may_run_anything).then_some(3)
        }
        ["make" | "just", task, ..] => is_task(task).then_some(2),
        [program, rest @ ..] => {
            let name = program.rsplit('/').next()?;
            if is_among(TOOLS, name) {
                return Some(1);
            }
            let (_, subcommands) = SUBCOMMANDS.iter().find(|(known, _)| *known == name)?;
            is_among(subcommands, rest.first()?).then_some(2)
        }
        [] => None,
    }
}
