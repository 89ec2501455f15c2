//! What the UI's tests share: keys written as text, and questions to answer.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::protocol::{Answer, Choice, ENTER, Needs, Question, Role, Row};

/// Reads keys such as `hi<left><C-w><enter>`. `C-` is Ctrl, `A-` is Alt and `S-` is Shift.
pub fn keys(script: &str) -> Vec<KeyEvent> {
    let mut keys = Vec::new();
    let mut letters = script.chars();
    while let Some(letter) = letters.next() {
        if letter == '<' {
            let name: String = letters.by_ref().take_while(|letter| *letter != '>').collect();
            keys.push(named_key(&name));
        } else {
            keys.push(KeyCode::Char(letter).into());
        }
    }
    keys
}

fn named_key(name: &str) -> KeyEvent {
    let (modifiers, name) = match name.split_once('-') {
        Some(("C", name)) => (KeyModifiers::CONTROL, name),
        Some(("A", name)) => (KeyModifiers::ALT, name),
        Some(("S", name)) => (KeyModifiers::SHIFT, name),
        _ => (KeyModifiers::NONE, name),
    };
    let code = match name {
        "enter" => KeyCode::Enter,
        "esc" => KeyCode::Esc,
        "tab" => KeyCode::Tab,
        "backtab" => KeyCode::BackTab,
        "bs" => KeyCode::Backspace,
        "del" => KeyCode::Delete,
        "left" => KeyCode::Left,
        "right" => KeyCode::Right,
        "up" => KeyCode::Up,
        "down" => KeyCode::Down,
        "home" => KeyCode::Home,
        "end" => KeyCode::End,
        "pgup" => KeyCode::PageUp,
        "pgdn" => KeyCode::PageDown,
        letter => KeyCode::Char(letter.parse().unwrap()),
    };
    KeyEvent::new(code, modifiers)
}

/// The one place where these tests build a question.
pub fn question(choices: &[(char, Needs)], rows: Vec<Row>) -> Question {
    let mut question = Question { rows, ..Question::default() };
    for (key, needs) in choices.iter().cloned() {
        question.choices.push(Choice::new(key, Role::Other, "label".to_owned()).needing(needs));
    }
    question
}

pub fn needs_line() -> Needs {
    Needs::Line { prompt: "text".to_owned(), masked: false }
}

/// Comes unasked. `y` agrees, `n` takes a reason, and `e` edits the command `ls`.
pub fn approval() -> Question {
    let editor = Needs::Editor { text: "ls".to_owned(), file_name: "command.sh".to_owned() };
    question(&[('y', Needs::Nothing), ('n', needs_line()), ('e', editor)], Vec::new())
}

/// A list of three fruits that the user asked for. Enter picks, and `d` is another choice.
pub fn picker() -> Question {
    let rows = vec![Row::new("apple", "red"), Row::new("banana", ""), Row::new("cherry", "red")];
    let choices = [(ENTER, Needs::Nothing), ('d', Needs::Nothing)];
    Question { expected: true, ..question(&choices, rows) }
}

pub fn answer(key: char, rows: &[usize], text: &str) -> Answer {
    Answer { key: Some(key), rows: rows.to_vec(), text: text.to_owned() }
}
