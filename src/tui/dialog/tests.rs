//! Keys, and how a dialog reacts to the last of them.

use std::time::Instant;

use super::state::{Dialog, Reaction};
use crate::protocol::{Answer, ENTER, Question};
use crate::tui::testing::{answer, approval, keys, needs_line, picker, question};

#[track_caller]
fn check(question: Question, script: &str, expected: Reaction) {
    let mut dialog = Dialog::new(question, Instant::now());
    let mut reaction = Reaction::Used;
    for key in keys(script) {
        assert_eq!(reaction, Reaction::Used, "before the end of {script:?}");
        reaction = dialog.key(key);
    }
    assert_eq!(reaction, expected, "after {script:?}");
}

fn answers(key: char, rows: &[usize], text: &str) -> Reaction {
    Reaction::Answer(answer(key, rows, text))
}

fn dismissed() -> Reaction {
    Reaction::Answer(Answer::default())
}

fn checklist() -> Question {
    let mut question = picker();
    for (index, row) in question.rows.iter_mut().enumerate() {
        row.ticked = Some(index == 0);
    }
    question
}

#[test]
fn only_its_own_letter_makes_a_choice() {
    check(approval(), "y", answers('y', &[], ""));
    check(approval(), "Y", answers('y', &[], ""));
    check(approval(), "x", Reaction::Unused);
    check(approval(), "<enter>", Reaction::Unused);
    check(approval(), "<C-y>", Reaction::Unused);
    check(approval(), "<A-y>", Reaction::Unused);
}

#[test]
fn escape_and_ctrl_c_dismiss() {
    check(approval(), "<esc>", dismissed());
    check(approval(), "<C-c>", dismissed());
    check(picker(), "ban<esc>", dismissed());
}

#[test]
fn a_choice_can_take_a_line() {
    check(approval(), "n<enter>", answers('n', &[], ""));
    check(approval(), "nuse pytest<enter>", answers('n', &[], "use pytest"));
    check(approval(), "no, use pytest<enter>", answers('n', &[], "no, use pytest"));
    check(approval(), "nwhy<esc>y", answers('y', &[], ""));
}

#[test]
fn a_choice_can_open_the_editor() {
    let text = "ls".to_owned();
    let file_name = "command.sh".to_owned();
    check(approval(), "e", Reaction::Edit { answer: answer('e', &[], ""), text, file_name });
}

#[test]
fn a_question_for_a_line_takes_text_at_once() {
    let input = || question(&[(ENTER, needs_line())], Vec::new());
    check(input(), "namx<bs>e<enter>", answers(ENTER, &[], "name"));
    check(input(), "name<esc>", dismissed());
}

#[test]
fn the_highlight_stays_within_the_list() {
    check(picker(), "<up><enter>", answers(ENTER, &[0], ""));
    check(picker(), "<down><enter>", answers(ENTER, &[1], ""));
    check(picker(), "<pgdn><enter>", answers(ENTER, &[2], ""));
    check(picker(), "<end><down><up><enter>", answers(ENTER, &[1], ""));
    check(picker(), "<end><home><enter>", answers(ENTER, &[0], ""));
    check(Question { current: 2, ..picker() }, "<enter>", answers(ENTER, &[2], ""));
}

#[test]
fn letters_filter_a_list_so_choices_take_ctrl() {
    check(picker(), "red<down><enter>", answers(ENTER, &[2], "red"));
    check(picker(), "RED ch<enter>", answers(ENTER, &[2], "RED ch"));
    check(picker(), "kiwi<enter>", answers(ENTER, &[], "kiwi"));
    check(picker(), "b梨<bs><enter>", answers(ENTER, &[1], "b"));
    check(picker(), "<down><C-d>", answers('d', &[1], ""));
}

#[test]
fn space_ticks_rows() {
    check(checklist(), "<enter>", answers(ENTER, &[0], ""));
    check(checklist(), " <enter>", answers(ENTER, &[], ""));
    check(checklist(), "<end> d", answers('d', &[0, 2], ""));
}
