//! Keys and pastes, and the text and caret that they leave.

use super::editing::Composer;
use crate::tui::testing::keys;

/// `|` in `expected` is the caret. The composer is twelve columns wide.
#[track_caller]
fn check(script: &str, expected: &str) {
    let mut composer = Composer::default();
    composer.layout(12);
    press(&mut composer, script);
    let (before, after) = composer.text().split_at(composer.before_caret().len());
    assert_eq!(format!("{before}|{after}"), expected, "after {script:?}");
}

fn press(composer: &mut Composer, script: &str) {
    for key in keys(script) {
        composer.key(key);
    }
}

#[test]
fn the_caret_moves_by_letter_word_and_line() {
    check("one two<C-a><C-f>", "o|ne two");
    check("ab<left><left><left>", "|ab");
    check("ab<C-b><right><right>", "ab|");
    check("one two<C-left>", "one |two");
    check("one two<home><A-f>", "one| two");
    check("one\ntwo<home>", "one\n|two");
    check("one\ntwo<up><home><C-e>", "one|\ntwo");
}

#[test]
fn the_caret_keeps_its_column_between_rows() {
    check("long line\nab<C-p>", "lo|ng line\nab");
    check("a\nlong<up>", "a|\nlong");
    check("你好\nab<up>", "你|好\nab");
    check("wrapped at a space<up>", "wrapped| at a space");
    check("ab\ncd<up><home><down>", "ab\n|cd");
}

#[test]
fn a_deletion_takes_a_whole_grapheme() {
    check("你好e\u{301}<bs>", "你好|");
    check("e\u{301}x<home><del>", "|x");
    check("abc<C-h><home><C-d>", "|b");
    check("<bs><del>", "|");
}

#[test]
fn killed_text_can_be_yanked() {
    check("one two<A-b><C-k><C-a><C-y>", "two|one ");
    check("a b/c<C-w>", "a |");
    check("a b/c<A-bs>", "a b/|");
    check("one two<C-a><A-d>", "| two");
    check("one\n<C-u>", "one|");
    check("one\ntwo<up><C-k>", "one|two");
    check("one<C-u><C-u><C-y>", "one|");
}

#[test]
fn undo_goes_back_a_word_at_a_time() {
    check("one two<C-u><C-_>", "one two|");
    check("one two<C-_>", "one |");
    check("ab<left>c<C-7>", "a|b");
    check("a<C-_><C-_>", "|");
}

#[test]
fn a_large_paste_folds_and_goes_as_one() {
    let mut composer = Composer::default();
    composer.paste(&"x\t$'\r\n".repeat(120));
    assert!(composer.text().len() < 60);
    assert_eq!(composer.expanded(), "x\t$'\n".repeat(120));
    press(&mut composer, "<bs>");
    assert_eq!(composer.expanded(), "");
}

#[test]
fn pastes_expand_where_their_labels_stand() {
    let mut composer = Composer::default();
    composer.paste(&"a\n".repeat(20));
    press(&mut composer, "<left>+<home>");
    composer.paste(&"b\n".repeat(20));
    let whole = format!("{}+{}", "b\n".repeat(20), "a\n".repeat(20));
    assert!(composer.unfold());
    assert_eq!(composer.text(), whole);
    assert!(!composer.unfold());
}
