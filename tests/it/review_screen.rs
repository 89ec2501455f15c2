//! `/diff`.

use crate::support::*;

const RIGHT: &str = "\x1b[C";

/// The first turn changes two places of `a.txt`, and the second changes `b.txt`.
fn two_turns(site: &Site) -> Pty {
    let numbered: String = (1..=200).map(|number| format!("line {number}\n")).collect();
    site.write("a.txt", numbered);
    site.write("b.txt", "before\n");
    site.server.play([
        shell("sed -i -e '1,30s/line/top/' -e '150,190s/line/low/' a.txt"),
        say("First."),
        edit("b.txt", "before", "after"),
        say("Second."),
    ]);
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("one", "First.");
    pty.ask("two", "Second.");
    pty.line("/diff").dialog("Changes of this session");
    pty
}

#[test]
fn it_lists_the_files_with_their_counts() {
    let site = Site::new();
    let screen = two_turns(&site).screen();
    has_all(screen, &["session  +72 −72", "› a.txt  +71 −71", "b.txt  +1 −1", "1/2 a.txt"]);
}

#[test]
fn it_jumps_from_hunk_to_hunk_and_on_to_the_next_file() {
    let site = Site::new();
    let mut pty = two_turns(&site);
    pty.keys("n").dialog("− line 150");
    has(pty.keys("n").dialog("2/2 b.txt"), "+ after");
    pty.keys("p").dialog("− line 150");
}

#[test]
fn it_shows_the_last_turn_alone() {
    let site = Site::new();
    has(two_turns(&site).keys("t").dialog("last turn  +1 −1"), "1/1 b.txt");
}

#[test]
fn one_file_is_reverted_and_can_be_redone() {
    let site = Site::new();
    let mut pty = two_turns(&site);
    pty.keys("r").dialog("Revert a.txt?");
    pty.keys("y").dialog("1/1 b.txt");
    lacks(site.read("a.txt"), "top");
    assert_eq!(site.read("b.txt"), "after\n");
    pty.keys(ESC).settle("a.txt");
    pty.line("/redo").dialog("a.txt");
    pty.keys("y");
    assert!(eventually(|| site.read("a.txt").starts_with("top 1")));
}

#[test]
fn the_turn_of_a_reverted_file_can_still_be_undone() {
    let site = Site::new();
    let mut pty = two_turns(&site);
    pty.keys(RIGHT).keys("r").dialog("Revert b.txt?");
    pty.keys("y").dialog("1/1 a.txt");
    pty.keys(ESC).settle("b.txt");
    pty.line("/undo").dialog("a.txt");
    pty.keys("y");
    assert!(eventually(|| site.read("a.txt").starts_with("line 1")));
    assert_eq!(site.read("b.txt"), "before\n");
}

#[test]
fn a_renamed_file_is_one_row_and_is_reverted_whole() {
    let site = Site::new();
    site.server.play([shell("mv calc.py sums.py"), say("Moved.")]);
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("go", "Moved.");
    has(pty.line("/diff").dialog("1/1 calc.py → sums.py"), "session  +0 −0");
    pty.keys("r").dialog("Revert calc.py → sums.py?");
    pty.keys("y").settle("changed no file");
    assert!(site.exists("calc.py") && !site.exists("sums.py"));
}

#[test]
fn a_file_that_was_renamed_and_edited_shows_only_the_edit() {
    let site = Site::new();
    site.sh("seq 1000 1100 > old.txt");
    site.server.play([shell("mv old.txt new.txt; echo more >> new.txt"), say("Moved.")]);
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("go", "Moved.");
    has_all(pty.line("/diff").dialog("1/1 old.txt → new.txt"), &["+1 −0 · renamed", "+ more"]);
}

#[test]
fn unlike_files_are_not_taken_for_a_rename() {
    let site = Site::new();
    site.server.play([shell("rm calc.py; echo other > notes.txt"), say("Swapped.")]);
    let mut pty = site.ui(&["--approve", "all", "--sandbox", "off"]);
    pty.ask("go", "Swapped.");
    has_all(pty.line("/diff").dialog("1/2 calc.py"), &["+0 −2 · deleted", "+1 −0 · new"]);
}
