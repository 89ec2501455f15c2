//! Help and completions in the user's language. A command's text is in `locales/` under a key such
//! as `about.sessions_list`, and a flag's under one such as `flag.json`.

use clap::{Arg, ArgAction, Command, CommandFactory};
use clap_complete::Shell;

use super::arguments::Arguments;
use crate::protocol::Result;
use crate::sys::console;
use crate::text::{self, t};

/// The whole command line, with its help.
pub fn command() -> Command {
    // clap adds its own two flags too late for them to be translated.
    let help = Arg::new("help").long("help").short('h').action(ArgAction::Help).global(true);
    let version = Arg::new("version").long("version").short('V').action(ArgAction::Version);
    let command = Arguments::command().disable_help_flag(true).disable_version_flag(true);
    translate(command.args([help, version]), "elpis")
}

pub fn print_completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "elpis", &mut script);
    console::print(&String::from_utf8_lossy(&script))
}

fn translate(command: Command, key: &str) -> Command {
    let template = format!("{{about}}\n\n{} {{usage}}\n\n{{all-args}}", t!("help.usage"));
    let prefix = if key == "elpis" { String::new() } else { format!("{key}_") };
    command
        .about(t!(&format!("about.{key}")))
        .help_template(template)
        .disable_help_subcommand(true)
        .subcommand_help_heading(t!("help.commands"))
        .mut_args(translate_argument)
        .mut_subcommands(|child| {
            let key = format!("{prefix}{}", child.get_name());
            translate(child, &key)
        })
}

/// clap's own lists of values and defaults are hidden, since they have English labels.
fn translate_argument(argument: Arg) -> Arg {
    let mut help = t!(&format!("flag.{}", argument.get_id()));
    let takes_values = argument.get_action().takes_values();
    let values = argument.get_possible_values();
    if takes_values && !values.is_empty() {
        let names: Vec<&str> = values.iter().map(|value| value.get_name()).collect();
        help += &format!(" [{}]", names.join(&text::separator()));
    }
    let heading = if argument.is_positional() {
        t!("help.arguments")
    } else if argument.is_global_set() {
        t!("help.shared")
    } else {
        t!("help.options")
    };
    argument
        .help(help)
        .help_heading(heading)
        .hide_possible_values(takes_values)
        .hide_default_value(takes_values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(command: &Command) {
        let about = command.get_about().unwrap().to_string();
        assert!(!about.contains("about."), "{about} is not in locales/");
        for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
            let help = argument.get_help().unwrap().to_string();
            assert!(!help.contains("flag."), "{help} is not in locales/");
        }
        for subcommand in command.get_subcommands() {
            check(subcommand);
        }
    }

    #[test]
    fn every_command_and_flag_has_help() {
        command().debug_assert();
        check(&command());
    }
}
