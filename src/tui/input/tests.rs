//! Keys, and the draft and effects that they leave.

use std::time::{Duration, Instant};

use crossterm::event::Event as Input;

use crate::config::Secrets;
use crate::protocol::{Answer, Command, Event, Outcome, Page, Question, SlashCommand, Status};
use crate::tui::app::{App, Effect, Switches};
use crate::tui::history::History;
use crate::tui::testing::{answer, approval, keys, picker};

/// Something that happens to the UI.
enum Step {
    /// Keys in quick succession.
    Keys(&'static str),
    Paste(&'static str),
    /// Long enough for any wait to end.
    Pause,
    Session(Box<Event>),
    /// The editor closes with this text.
    Edited(&'static str),
}

use Step::{Edited, Keys, Paste, Pause};

#[track_caller]
fn check<const N: usize>(steps: [Step; N], draft: &str, effects: &[Effect]) {
    let home = tempfile::tempdir().unwrap();
    let mut app = App::new(Switches::default(), History::new(home.path(), Secrets::default()));
    app.composer.layout(80);
    let mut now = Instant::now();
    for step in steps {
        match step {
            Keys(script) => {
                for key in keys(script) {
                    now += Duration::from_millis(50);
                    app.input(Input::Key(key), now);
                }
            }
            Paste(text) => app.input(Input::Paste(text.to_owned()), now),
            Pause => {
                now += Duration::from_secs(5);
                app.tick(now);
            }
            Step::Session(event) => app.event(*event, now),
            Edited(text) => app.edited(Ok(text.to_owned())),
        }
    }
    assert_eq!(app.composer.text(), draft);
    assert_eq!(app.effects, effects);
}

fn event(event: Event) -> Step {
    Step::Session(Box::new(event))
}

fn busy() -> Step {
    event(Event::Started)
}

fn asked(question: Question) -> Step {
    event(Event::Ask(question))
}

fn submits(text: &str) -> Effect {
    Effect::Send(Command::Submit(text.to_owned().into()))
}

fn answers(key: char, text: &str) -> Effect {
    Effect::Send(Command::Answer(0, answer(key, &[], text)))
}

fn edits(text: &str, file_name: &str) -> Effect {
    Effect::Edit { text: text.to_owned(), file_name: file_name.to_owned() }
}

const INTERRUPT: Effect = Effect::Send(Command::Interrupt);
const QUIT: Effect = Effect::Quit(None);

#[test]
fn enter_sends_and_other_keys_start_a_line() {
    check([Keys("hi<enter>")], "", &[submits("hi")]);
    check([Keys(" <enter>")], " ", &[]);
    check([Keys("a<C-j>b<S-enter>c\\<enter>")], "a\nb\nc\n", &[]);
    check([Paste("a\rb\r")], "a\nb\n", &[]);
}

#[test]
fn in_multi_line_mode_enter_sends_only_commands() {
    let multi = || event(Event::Status(Status { multi_mode: true, ..Status::default() }));
    check([multi(), Keys("a<enter>b")], "a\nb", &[]);
    check([multi(), Keys("a<enter>b<A-enter>")], "", &[submits("a\nb")]);
    check([multi(), Keys("a<C-d>")], "", &[submits("a")]);
    check([multi(), Keys("/help<enter>")], "", &[submits("/help")]);
}

#[test]
fn a_prompt_can_wait_for_the_turn_and_be_taken_back() {
    let queued = Effect::Send(Command::Queue("next".to_owned().into()));
    check([busy(), Keys("next<tab>")], "", &[queued]);
    check([Keys("next<tab>")], "next", &[]);
    let status = Status { waiting: vec!["next".to_owned()], ..Status::default() };
    check([event(Event::Status(status)), Keys("<up>")], "", &[Effect::Send(Command::Withdraw)]);
    check([Keys("new"), event(Event::Returned("next".to_owned()))], "new\nnext", &[]);
}

#[test]
fn escape_stops_a_turn_and_twice_rewinds() {
    check([busy(), Keys("draft<esc>")], "draft", &[INTERRUPT]);
    check([Keys("<esc><esc>")], "", &[submits("/rewind")]);
    check([Keys("<A-esc>")], "", &[submits("/rewind")]);
    check([Keys("<esc>"), Pause, Keys("<esc>")], "", &[]);
    check([Keys("draft<esc><esc>")], "draft", &[]);
    let ended = event(Event::Finished(Outcome::Interrupted));
    check([busy(), Keys("<esc>"), ended, Keys("<esc>")], "", &[INTERRUPT]);
    check([busy(), Keys("?<esc>")], "", &[]);
}

#[test]
fn quitting_never_loses_a_draft() {
    check([Keys("<C-d>")], "", &[QUIT]);
    check([Keys("exit<enter>")], "", &[QUIT]);
    check([Keys("<C-c><C-c>")], "", &[QUIT]);
    check([Keys("<C-c>"), Pause, Keys("<C-c>")], "", &[]);
    check([Keys("draft<C-d>")], "draft", &[]);
    check([Keys("draft<C-c>")], "", &[]);
    check([Keys("draft<C-c><up>")], "draft", &[]);
    check([busy(), Keys("draft<C-c><C-c>")], "draft", &[INTERRUPT, INTERRUPT]);
}

#[test]
fn some_keys_and_commands_are_shortcuts() {
    check([Keys("<backtab>")], "", &[Effect::Send(Command::CycleMode)]);
    check([asked(picker()), Keys("<C-z><C-l>")], "", &[Effect::Suspend, Effect::Repaint]);
    check([Keys("a<C-g>"), Edited("b\n")], "b", &[edits("a", "prompt.md")]);
    check([Keys("/mouse<enter>")], "", &[Effect::Mouse(true)]);
    check([Keys("/copy<enter>")], "", &[]);
}

#[test]
fn earlier_prompts_come_back() {
    let earlier = || Keys("one<C-c>two<C-c>bone<C-c>");
    check([earlier(), Keys("<up><up>")], "two", &[]);
    check([earlier(), Keys("<up><up><up><up>")], "one", &[]);
    check([earlier(), Keys("<C-r>ONE<enter>!")], "bone!", &[]);
    check([earlier(), Keys("<C-r>one<C-r><C-r>")], "one", &[]);
    check([earlier(), Keys("<C-r>one<up><down>")], "bone", &[]);
    check([earlier(), Keys("<up><up><down>")], "bone", &[]);
    check([earlier(), Keys("x<up><down>")], "x", &[]);
}

#[test]
fn a_search_loads_all_older_history_and_scrolling_one_page() {
    let page = || Page { more: true, ..Page::default() };
    let older = || Effect::Send(Command::Older);
    let start = || event(Event::History(page()));
    check([start(), Keys("<C-s>x"), event(Event::Older(page()))], "", &[older(), older()]);
    check([start(), Keys("<pgup><pgup>"), event(Event::Older(page()))], "", &[older()]);
}

#[test]
fn commands_are_suggested() {
    let command = |name: &str| SlashCommand { name: name.to_owned(), description: String::new() };
    let known = || event(Event::Commands(vec![command("remodel"), command("model")]));
    check([known(), Keys("/mod<tab>")], "/model ", &[]);
    check([known(), Keys("/mod<down><tab>")], "/remodel ", &[]);
    check([known(), Keys("/mod<enter>")], "", &[submits("/model ")]);
    check([known(), Keys("/mod<esc><enter>")], "", &[submits("/mod")]);
}

#[test]
fn files_are_suggested() {
    let looks_up = || [Effect::Send(Command::Complete("a".to_owned()))];
    let found = |query: &str| {
        event(Event::Completions { query: query.to_owned(), paths: vec!["a b.rs".to_owned()] })
    };
    check([Paste("@a:3"), found("a"), Keys("<enter>")], "@\"a b.rs\":3 ", &looks_up());
    check([Paste("@a"), found("stale"), Keys("<tab>")], "@a", &looks_up());
    check([Keys("me@a")], "me@a", &[]);
}

#[test]
fn a_letter_on_its_own_answers_a_dialog() {
    check([asked(approval()), Pause, Keys("y")], "", &[]);
    check([asked(approval()), Pause, Keys("y"), Pause], "", &[answers('y', "")]);
    check([asked(approval()), Pause, Keys("y<enter>")], "", &[answers('y', "")]);
    check([asked(approval()), Pause, Keys("y<bs>"), Pause], "", &[]);
}

#[test]
fn typing_never_answers_a_dialog() {
    check([asked(approval()), Keys("y"), Pause], "y", &[]);
    check([Keys("sa"), asked(approval()), Keys("y yes"), Pause], "say yes", &[]);
    check([asked(approval()), Pause, Keys("you"), Pause], "you", &[]);
    check([asked(approval()), Pause, Paste("y"), Pause], "y", &[]);
    check([Keys("hi"), asked(approval()), Pause, Keys("<enter>")], "hi", &[]);
}

#[test]
fn a_dialog_that_was_asked_for_takes_keys_at_once() {
    let dismissal = Effect::Send(Command::Answer(0, Answer::default()));
    check([asked(picker()), Keys("x<C-g><esc>y")], "y", &[dismissal]);
}

#[test]
fn the_editor_approves_only_a_changed_text() {
    let editing = |text| [asked(approval()), Pause, Keys("e"), Pause, Edited(text)];
    check(editing("ls\n"), "", &[edits("ls", "command.sh")]);
    check(editing("ls -l"), "", &[edits("ls", "command.sh"), answers('e', "ls -l")]);
}
