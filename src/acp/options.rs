//! A session's settings, as the editor's modes and menus.

use crate::config::Thinking;
use crate::protocol::{Approve, Command, EditorStatus, Mode, Setting, Status, Word};
use crate::text::t;
use crate::wire::acp::{ConfigOption, ConfigValue, Modes, SessionMode};

pub const MODE: &str = "mode";
const APPROVE: &str = "approve";
const MODEL: &str = "model";
const EFFORT: &str = "effort";
/// Stands in the menu of reasoning levels for as long as none is set.
const UNSET: &str = "default";

pub fn modes(current: Mode) -> Modes {
    let mut available_modes = Vec::new();
    for word in Mode::words() {
        let ConfigValue { value, name, description } = described(MODE, word);
        available_modes.push(SessionMode { id: value, name, description });
    }
    Modes { current_mode_id: current.word().to_owned(), available_modes }
}

/// There are none until the session has told its status.
pub fn menus(status: &Status) -> Vec<ConfigOption> {
    let Some(own) = &status.editor else { return Vec::new() };
    let mut menus = vec![
        ConfigOption {
            id: MODE,
            name: t!("mode.title"),
            category: Some("mode"),
            current_value: status.mode.word().to_owned(),
            options: Mode::words().into_iter().map(|word| described(MODE, word)).collect(),
        },
        ConfigOption {
            id: APPROVE,
            name: t!("acp.approvals"),
            category: None,
            current_value: status.approve.word().to_owned(),
            options: Approve::words().into_iter().map(|word| described(APPROVE, word)).collect(),
        },
    ];
    if !own.models.is_empty() {
        menus.push(model_menu(&status.model, own));
        menus.push(effort_menu(own));
    }
    menus
}

fn model_menu(current: &str, own: &EditorStatus) -> ConfigOption {
    ConfigOption {
        id: MODEL,
        name: t!("acp.model"),
        category: Some("model"),
        current_value: current.to_owned(),
        options: own.models.iter().map(|name| named(name, name.clone())).collect(),
    }
}

fn effort_menu(own: &EditorStatus) -> ConfigOption {
    let mut words: Vec<&str> = Thinking::words().collect();
    if own.effort.is_none() {
        words.insert(0, UNSET);
    }
    ConfigOption {
        id: EFFORT,
        name: t!("acp.effort"),
        category: Some("thought_level"),
        current_value: own.effort.as_deref().unwrap_or(UNSET).to_owned(),
        options: words.iter().map(|word| named(word, t!(&format!("effort.name_{word}")))).collect(),
    }
}

fn named(value: &str, name: String) -> ConfigValue {
    ConfigValue { value: value.to_owned(), name, description: None }
}

fn described(menu: &str, word: &str) -> ConfigValue {
    let description = Some(t!(&format!("{menu}.{word}")));
    ConfigValue { description, ..named(word, t!(&format!("{menu}.name_{word}"))) }
}

/// A choice that no menu offers.
pub struct NotOffered;

/// Puts a choice into the status, and returns the command that has the session follow, if any.
pub fn choose(status: &mut Status, menu: &str, value: &str) -> Result<Option<Command>, NotOffered> {
    if menu == MODE {
        status.mode = Mode::from_word(value).ok_or(NotOffered)?;
        return Ok(Some(Command::Mode(status.mode)));
    }
    let offered = menus(status).into_iter().find(|offered| offered.id == menu).ok_or(NotOffered)?;
    if offered.options.iter().all(|option| option.value != value) {
        return Err(NotOffered);
    }
    let setting = match (menu, &mut status.editor) {
        (APPROVE, _) => {
            status.approve = Approve::from_word(value).ok_or(NotOffered)?;
            Setting::Approve(status.approve)
        }
        (MODEL, _) => {
            value.clone_into(&mut status.model);
            Setting::Model(value.to_owned())
        }
        (EFFORT, Some(own)) if value != UNSET => {
            own.effort = Some(value.to_owned());
            Setting::Effort(value.to_owned())
        }
        _ => return Ok(None),
    };
    Ok(Some(Command::Set(setting)))
}
