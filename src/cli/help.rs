//! Help and usage errors in the user's language.

use std::error::Error as _;

use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory, FromArgMatches, Parser};

use super::arguments::Arguments;
use crate::config::{Flags, Layers};
use crate::protocol::{Failure, Result};
use crate::sys::console;
use crate::text::{i18n, t};

/// `None` if all that was asked for, such as help, has been printed.
pub fn parse() -> Result<Option<Arguments>> {
    if let Ok(mut arguments) = Arguments::try_parse() {
        arguments.shared.add_rules_before_subcommand();
        // Until the files have been read, and for errors in them.
        let locale = arguments
            .shared
            .flags()
            .values
            .into_iter()
            .find(|(name, _)| *name == "LANG")
            .map(|(_, value)| value);
        locale
            .or(std::env::var("LANG").ok())
            .and_then(|locale| i18n::language_of(&locale))
            .inspect(|language| i18n::set_language(language));
        return Ok(Some(arguments));
    }
    i18n::set_language(&language());
    match command().try_get_matches().and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => Ok(Some(arguments)),
        Err(error) if !error.use_stderr() => console::print(&error.to_string()).map(|()| None),
        Err(error) => Err(Failure::usage(explain(&error))),
    }
}

/// The language to use for a command line that did not parse.
fn language() -> String {
    let words: Vec<String> = std::env::args_os()
        .flat_map(|word| {
            word.to_string_lossy().splitn(2, '=').map(str::to_owned).collect::<Vec<_>>()
        })
        .collect();
    let after = |names: &[&str]| {
        words.windows(2).find(|pair| names.contains(&pair[0].as_str())).map(|pair| pair[1].clone())
    };
    let values = after(&["--lang"]).map(|language| ("LANG", language)).into_iter().collect();
    let flags = Flags {
        env_file: after(&["--env-file", "--env_file"]).map(Into::into),
        values,
        ..Flags::default()
    };
    Layers::load(flags).map_or("en".to_owned(), |layers| layers.language())
}

pub fn command() -> Command {
    let switch =
        |name: &'static str, short, action| Arg::new(name).long(name).short(short).action(action);
    let own = [
        switch("help", 'h', ArgAction::Help).global(true),
        switch("version", 'V', ArgAction::Version),
    ];
    translate(
        Arguments::command().disable_help_flag(true).disable_version_flag(true).args(own),
        "elpis",
    )
}

fn translate(command: Command, key: &str) -> Command {
    let template = format!("{{about}}\n\n{} {{usage}}\n\n{{all-args}}", t!("help.usage"));
    let command = command
        .about(t!(&format!("about.{key}")))
        .help_template(template)
        .disable_help_subcommand(true)
        .subcommand_help_heading(t!("help.commands"));
    let command = command.mut_args(|argument| {
        let mut help = t!(&format!("flag.{}", argument.get_id()));
        let values: Vec<String> = argument
            .get_possible_values()
            .iter()
            .map(|value| value.get_name().to_owned())
            .collect();
        let takes_values = argument.get_action().takes_values();
        if takes_values && !values.is_empty() {
            help += &format!(" [{}]", values.join(", "));
        }
        let heading = match argument.is_positional() {
            true => t!("help.arguments"),
            false if argument.is_global_set() => t!("help.shared"),
            false => t!("help.options"),
        };
        argument
            .help(help)
            .help_heading(heading)
            .hide_possible_values(takes_values)
            .hide_default_value(takes_values)
    });
    command.mut_subcommands(|child| {
        let key = format!("{}_{}", key, child.get_name()).replace("elpis_", "");
        translate(child, &key)
    })
}

fn explain(error: &clap::Error) -> String {
    let part = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (argument, value) = (part(ContextKind::InvalidArg), part(ContextKind::InvalidValue));
    let cause = match error.kind() {
        ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            return format!("{}\n\n{error}", t!("usage.incomplete"));
        }
        ErrorKind::MissingSubcommand => t!("usage.incomplete"),
        ErrorKind::UnknownArgument => t!("usage.unknown", word = argument),
        ErrorKind::InvalidSubcommand => {
            t!("usage.unknown", word = part(ContextKind::InvalidSubcommand))
        }
        ErrorKind::MissingRequiredArgument => t!("usage.missing", argument = argument),
        ErrorKind::ArgumentConflict => {
            t!("usage.conflict", argument = argument, other = part(ContextKind::PriorArg))
        }
        ErrorKind::InvalidUtf8 => t!("usage.not_utf8"),
        _ if value.is_empty() => t!("usage.needs_value", argument = argument),
        _ => t!("usage.bad_value", argument = argument, value = value),
    };
    let valid = [ContextKind::ValidValue, ContextKind::ValidSubcommand].map(part).concat();
    let similar = [ContextKind::SuggestedArg, ContextKind::SuggestedSubcommand].map(part).concat();
    let sentences = [
        Some(cause),
        // Only our own parser speaks the user's language.
        error.source().filter(|_| argument.starts_with("--lang")).map(ToString::to_string),
        (!valid.is_empty()).then(|| t!("slash.expected", values = valid)),
        (!similar.is_empty()).then(|| t!("usage.similar", word = similar)),
        Some(t!("usage.see_help")),
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &Command) {
        let texts = command
            .get_arguments()
            .filter(|argument| !argument.is_hide_set())
            .map(Arg::get_help)
            .chain([command.get_about()]);
        for text in texts.map(|text| text.unwrap().to_string()) {
            assert!(
                !text.contains("flag.") && !text.contains("about."),
                "{text} is not in locales/"
            );
        }
        command.get_subcommands().for_each(check);
    }

    #[test]
    fn every_command_and_flag_has_help() {
        command().debug_assert();
        check(&command());
    }
}
