//! Reading the command line, and choosing the language until the settings have been loaded.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{FromArgMatches, Parser};

use super::arguments::Arguments;
use super::subcommand::Subcommand;
use super::{help, usage};
use crate::config::{Flags, Layers};
use crate::protocol::{Failure, Result};
use crate::sys::console;
use crate::text::i18n;

/// `None` if all that was asked for, such as help, has been printed.
pub fn arguments() -> Result<Option<Arguments>> {
    let words: Vec<OsString> = std::env::args_os().collect();
    // Help is translated only if it is needed, since its language has to be read from files.
    let Ok(mut arguments) = Arguments::try_parse_from(&words) else {
        i18n::set_language(&language_of_unparsed(&words));
        return parse_with_help(&words);
    };
    if let Some(earlier) = before_subcommand(&words) {
        arguments.shared.add_rules(earlier.shared);
    }
    // An error in a settings file is reported in this language.
    let locale = arguments.shared.lang.clone().or_else(|| std::env::var("LANG").ok());
    if let Some(locale) = locale
        && let Some(language) = i18n::language_of(&locale)
    {
        i18n::set_language(&language);
    }
    Ok(Some(arguments))
}

fn parse_with_help(words: &[OsString]) -> Result<Option<Arguments>> {
    let matches = help::command().try_get_matches_from(words);
    match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) if error.use_stderr() => Err(Failure::usage(usage::explain(&error))),
        Err(help_or_version) => {
            console::print(&help_or_version.to_string())?;
            Ok(None)
        }
    }
}

/// What the words before the subcommand say. Of a flag on both sides, clap keeps only the later
/// values, and a rule must not be lost that way.
fn before_subcommand(words: &[OsString]) -> Option<Arguments> {
    if words.get(1).is_some_and(is_subcommand) {
        return None;
    }
    for (position, word) in words.iter().enumerate().skip(1) {
        // If they do not parse, the word was a flag's value that only looks like a subcommand.
        if is_subcommand(word)
            && let Ok(arguments) = Arguments::try_parse_from(&words[..position])
        {
            return Some(arguments);
        }
    }
    None
}

fn is_subcommand(word: &OsString) -> bool {
    word.to_str().is_some_and(<Subcommand as clap::Subcommand>::has_subcommand)
}

/// The user's language, going by the two flags that bear on it.
fn language_of_unparsed(words: &[OsString]) -> String {
    let env_file = value_of(&["--env-file", "--env_file"], words).map(PathBuf::from);
    let mut flags = Flags { env_file, ..Flags::default() };
    if let Some(locale) = value_of(&["--lang"], words) {
        flags.values.push(("LANG", locale));
    }
    match Layers::load(flags) {
        Ok(layers) => layers.language(),
        Err(_) => "en".to_owned(),
    }
}

/// The value in `--name value` or `--name=value`, for a flag that has these names.
fn value_of(names: &[&str], words: &[OsString]) -> Option<String> {
    let mut pieces = Vec::new();
    for word in words {
        pieces.extend(word.to_string_lossy().splitn(2, '=').map(str::to_owned));
    }
    let position = pieces.iter().position(|piece| names.contains(&piece.as_str()))?;
    pieces.get(position + 1).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn a_value_follows_a_space_or_an_equals_sign() {
        let check = |line, expected: Option<&str>| {
            assert_eq!(value_of(&["--lang"], &words(line)).as_deref(), expected, "{line}");
        };
        check("elpis --lang zh --help", Some("zh"));
        check("elpis --lang=zh --help", Some("zh"));
        check("elpis --lang", None);
        check("elpis zh", None);
    }

    #[test]
    fn a_value_is_not_taken_for_the_subcommand() {
        let earlier = before_subcommand(&words("elpis -s index --deny a exec --deny b")).unwrap();
        let rules = earlier.shared.flags().rules;
        assert_eq!(rules, [(crate::protocol::Effect::Deny, "a".to_owned())]);
    }
}
