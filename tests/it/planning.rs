//! The offer that ends a plan.

use crate::support::*;

const OFFER: &str = "Carry out this plan?";

fn planned(site: &Site, then: impl IntoIterator<Item = Step>) -> Pty {
    site.server.play([say("1. Make add add.")].into_iter().chain(then));
    let mut pty = site.ui(&["--mode", "plan"]);
    pty.line("plan it").dialog(OFFER);
    pty
}

fn the_edit() -> [Step; 2] {
    [edit("calc.py", "a - b", "a + b"), say("Carried out.")]
}

#[test]
fn a_plain_yes_leaves_plan_mode_and_still_asks() {
    let site = Site::new();
    planned(&site, the_edit()).line("y").dialog("Edit calc.py");
    has(site.read("calc.py"), "a - b");
}

#[test]
fn a_yes_can_accept_the_edits_too() {
    let site = Site::new();
    planned(&site, the_edit()).ask("a", "Carried out.");
    has(site.read("calc.py"), "a + b");
}

#[test]
fn the_model_gets_the_plan_as_it_was_edited() {
    let mut site = Site::new();
    site.set("EDITOR", "sed -i s/Make/Let/");
    let mut pty = planned(&site, [say("Carried out.")]);
    pty.line("e").dialog("1. Let add add.");
    has_all(pty.ask("y", "Carried out."), &["as I have edited it", "1. Let add add."]);
}

#[test]
fn a_new_prompt_goes_on_planning() {
    let site = Site::new();
    let mut pty = planned(&site, [say("2. Test it.")]);
    pty.line("and tests?").wait("2. Test it.");
    has(pty.dialog(OFFER), "plan: only reads");
}
