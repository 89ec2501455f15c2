//! Shortcuts on layouts that are not Latin, as the kitty keyboard protocol reports them.

use crate::support::*;

const CONTROL: u8 = 5;
const ALT: u8 = 3;

fn with(modifier: u8, letter: char) -> String {
    format!("\x1b[{};{modifier}u", u32::from(letter))
}

#[test]
fn editing_keys_go_by_their_place_and_letters_stay_as_typed() {
    let site = Site::new();
    let mut pty = site.ui(&[]);
    pty.keys("один два три").keys(&with(CONTROL, 'ц')).keys("четыре");
    pty.keys(&with(ALT, 'и')).keys("и ").keys(&with(CONTROL, 'α')).ask("ноль ", "Done.");
    has(site.server.last().text(), "ноль один два и четыре");
}

#[test]
fn control_c_stops_a_turn() {
    let site = Site::new();
    site.server.play([say("On and on").ending(Ending::Hang)]);
    let mut pty = site.ui(&["go on"]);
    pty.wait("On and on");
    pty.keys(&with(CONTROL, 'с')).settle("Interrupted");
}

#[test]
fn control_d_leaves_on_every_layout() {
    for letter in ['в', 'δ', 'ג', 'ي', 'ก', 'ㅇ'] {
        assert_eq!(Site::new().ui(&[]).keys(&with(CONTROL, letter)).exit_status(), 0, "{letter}");
    }
}
