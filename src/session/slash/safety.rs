//! `/mode`, `/add-dir`, `/trust` and `/permissions`.

use std::path::Path;

use super::{lists, parse};
use crate::agent::Rules;
use crate::config::{RuleLine, Trust, expand_home, real_folder};
use crate::policy::Rule;
use crate::protocol::{
    Choice, Detail, Effect, Failure, Letters, Mode, Question, QuestionKind, Result, Role, Row, Word,
};
use crate::session::state::Session;
use crate::text::{self, t};
use crate::tools;
use crate::ui::Dialog;

pub async fn mode(session: &Session, wanted: &str) -> Result<()> {
    let agent = session.agent();
    let chosen = match wanted {
        "next" => agent.controls.mode().next(),
        "" => {
            let row =
                |word| Row::new(t!(&format!("mode.name_{word}")), t!(&format!("mode.{word}")));
            let present = Mode::ALL.iter().position(|(mode, _)| *mode == agent.controls.mode());
            let question =
                Question::expected(t!("mode.title")).rows(Mode::words().into_iter().map(row));
            let Some(at) = lists::pick(&session.ui, question, present).await else { return Ok(()) };
            Mode::ALL[at].0
        }
        word => parse::word(word)?,
    };
    agent.controls.set_mode(chosen);
    Ok(())
}

/// Without an argument, lists the folders that have been added.
pub async fn add_folder(session: &Session, path: &str) -> Result<()> {
    let controls = &session.agent().controls;
    let message = if !path.is_empty() {
        let given = expand_home(path.trim_matches(['"', '\'']));
        let folder = real_folder(&session.services.workspace.root.join(given))?;
        controls.add_folder(folder.clone());
        t!("folder.added", path = folder.display())
    } else if controls.added_folders().is_empty() {
        t!("folder.none")
    } else {
        let folders = controls.added_folders();
        t!("folder.list", paths = text::listed(folders.iter().map(|it| it.to_string_lossy())))
    };
    session.ui.notify("added_folders", message);
    Ok(())
}

pub async fn trust(session: &Session, _: &str) -> Result<()> {
    Trust::forget_refusals(&session.services.settings.home);
    session.ui.notify("trust", t!("trust.forgotten"));
    Ok(())
}

enum Action {
    Add,
    Delete,
    NextLevel,
}

/// With an argument such as `allow edit_file(src/**)`, adds that rule for the project.
pub async fn permissions(session: &Session, argument: &str) -> Result<()> {
    let controls = session.agent().controls.clone();
    let ui = &session.ui;
    if !argument.is_empty() {
        add_rule(&controls.rules, argument)?;
        let path = controls.rules.file.path.display();
        ui.notify("rule_added", t!("rules.added", rule = argument, path = path));
        return Ok(());
    }
    loop {
        controls.rules.reload()?;
        let rules = controls.rules.all();
        let Some(chosen) = ui.ask(permissions_panel(session, &rules)).await else {
            return Ok(());
        };
        match chosen.choice {
            Action::Add => ui.show_failure(add_rule(&controls.rules, &chosen.text)),
            Action::Delete => {
                if let Some(rule) = chosen.pick(&rules) {
                    ui.show_failure(controls.rules.remove(&rule.written));
                }
            }
            Action::NextLevel => {
                controls.approve_next();
                session.controls_changed().await;
            }
        }
    }
}

fn permissions_panel(session: &Session, rules: &[Rule]) -> Dialog<Action> {
    let controls = &session.agent().controls;
    let level = t!(&format!("approve.{}", controls.approve().word()));
    let intro = t!("rules.intro", level = level, path = controls.rules.file.path.display());
    let mut question = Question::expected(t!("rules.title")).detail(Detail::Text(intro));
    question.letters = Letters::Choose;
    for Rule { written, .. } in rules {
        let effect = t!(&format!("rules.effect_{}", written.effect.word()));
        let row =
            Row::new(format!("{effect} {}", written.text), short_source(session, &written.source));
        question.rows.push(Row { preview: written.source.clone(), ..row });
    }
    let mut dialog = Dialog::new(QuestionKind::Panel, question);
    let add = Choice::new('a', Role::Other, t!("choice.add"));
    dialog.offer(Action::Add, add.with_line(t!("rules.example")));
    dialog.offer(Action::NextLevel, Choice::new('t', Role::Other, t!("rules.next_level")));
    if !rules.is_empty() {
        dialog.offer(Action::Delete, Choice::new('d', Role::Other, t!("choice.delete")));
    }
    dialog
}

/// A file by its path in the workspace, or else by its folder and name. Any other source is short already.
fn short_source(session: &Session, source: &str) -> String {
    let path = Path::new(source);
    let in_workspace = path.strip_prefix(&session.services.workspace.root).ok();
    let last_two = path.ancestors().nth(2).and_then(|above| path.strip_prefix(above).ok());
    match in_workspace.or(last_two) {
        Some(short) if path.is_absolute() => short.display().to_string(),
        _ => source.to_owned(),
    }
}

fn add_rule(rules: &Rules, line: &str) -> Result<()> {
    let source = "/permissions".to_owned();
    let bad_line = || Failure::usage(t!("rules.bad_line", source = source));
    let (word, text) = line.trim().split_once(' ').ok_or_else(bad_line)?;
    let effect = Effect::from_word(word).ok_or_else(bad_line)?;
    let line = RuleLine { effect, text: text.trim().to_owned(), source, line: None };
    rules.add_for_project(&tools::parse_rule(line)?)
}
