//! A dialog as lines of text, and a typed line as its answer.

use crate::protocol::{Answer, Choice, Detail, ENTER, Needs, Question, Result, Role};
use crate::sys::console::{print, print_line};
use crate::text::t;

/// What is typed to list a dialog's other choices.
const MORE: &str = "?";
/// What is typed to dismiss any dialog.
const DISMISS: &str = "q";

pub fn print_question(question: &Question) -> Result<()> {
    print_line(&question.title)?;
    for detail in &question.details {
        match detail {
            Detail::Text(text) | Detail::Warning(text) | Detail::Command(text) => print_line(text)?,
            Detail::Diff(diff) => {
                print(&format!("{}\n{}", diff.path, diff.hunks.replace("\r\n", "\n")))?;
            }
            Detail::Chart(_) => {}
        }
    }
    for (at, row) in question.rows.iter().enumerate() {
        let tick = match row.ticked {
            Some(true) => "[x] ",
            Some(false) => "[ ] ",
            None => "",
        };
        print_line(&format!("{:>3}. {tick}{}  {}", at + 1, row.label, row.hint))?;
    }
    Ok(())
}

/// What can be typed, and then the prompt to type it. `typed` is the line that was no answer.
pub fn print_choices(question: &Question, typed: &str) -> Result<()> {
    let has_extras = typable_choices(question).any(|choice| choice.is_extra);
    let wants_extras = has_extras && typed.trim() == MORE;
    let mut listed = Vec::new();
    for choice in typable_choices(question).filter(|choice| choice.is_extra == wants_extras) {
        listed.push(format!("{}: {}", what_to_type(question, choice), choice.label));
    }
    if has_extras && !wants_extras {
        listed.push(format!("{MORE}: {}", t!("dialog.more")));
    }
    if question.has_ticks() {
        listed.push(t!("plain.ticks"));
    }
    listed.push(format!("{DISMISS}: {}", t!("choice.cancel")));
    print(&format!("{}\n? ", listed.join("; ")))
}

fn typable_choices(question: &Question) -> impl Iterator<Item = &Choice> {
    question.choices.iter().filter(|choice| !matches!(choice.needs, Needs::Editor { .. }))
}

fn needs_one_row(question: &Question) -> bool {
    !question.rows.is_empty() && !question.has_ticks()
}

fn what_to_type(question: &Question, choice: &Choice) -> String {
    let mut parts = Vec::new();
    if choice.key != ENTER {
        parts.push(choice.key.to_string());
    }
    if needs_one_row(question) {
        parts.push(t!("plain.number"));
    }
    if let Needs::Line { prompt, .. } = &choice.needs {
        parts.push(format!("[{prompt}]"));
    }
    if parts.is_empty() { "Enter".to_owned() } else { parts.join(" ") }
}

/// Reads a choice's letter, then row numbers, then any text. `None` if the line is no answer.
pub fn read_answer(question: &Question, line: &str) -> Option<Answer> {
    let line = line.trim();
    let (first, after) = split_word(line);
    if first == DISMISS {
        return Some(Answer::default());
    }
    let (choice, rest) = match choice_named(question, first) {
        Some(choice) => (choice, after),
        None => (question.choices.iter().find(|choice| choice.key == ENTER)?, line),
    };
    let mut answer = Answer { text: rest.to_owned(), ..Answer::key(choice.key) };
    if question.has_ticks() {
        answer.rows = ticked_after_toggling(question, rest)?;
    } else if needs_one_row(question) {
        let (number, text) = split_word(rest);
        answer.rows = vec![row_numbered(question, number)?];
        answer.text = text.to_owned();
    }
    Some(answer)
}

fn split_word(line: &str) -> (&str, &str) {
    line.split_once(' ').unwrap_or((line, ""))
}

fn choice_named<'a>(question: &'a Question, word: &str) -> Option<&'a Choice> {
    let mut choices = typable_choices(question);
    match word.to_lowercase().as_str() {
        "yes" => choices.find(|choice| choice.role == Role::Accept && choice.key != ENTER),
        "no" => choices.find(|choice| choice.role == Role::Reject),
        letter => choices.find(|choice| letter.parse() == Ok(choice.key)),
    }
}

/// Rows are shown numbered from 1.
fn row_numbered(question: &Question, number: &str) -> Option<usize> {
    let at = number.parse::<usize>().ok()?.checked_sub(1)?;
    (at < question.rows.len()).then_some(at)
}

fn ticked_after_toggling(question: &Question, numbers: &str) -> Option<Vec<usize>> {
    let mut toggled = Vec::new();
    for number in numbers.split_whitespace() {
        toggled.push(row_numbered(question, number)?);
    }
    let mut ticked = Vec::new();
    for (at, row) in question.rows.iter().enumerate() {
        let was_ticked = row.ticked == Some(true);
        if was_ticked != toggled.contains(&at) {
            ticked.push(at);
        }
    }
    Some(ticked)
}
