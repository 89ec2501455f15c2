//! The page in Chromium. Each test here runs a file of cases from `tests/components/page/`, in one
//! browser. A case starts its own `elpis ui`, and leaves the model's steps in a folder.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::support::*;
use crate::web::run_client;

/// A step, as `page/scene.js` writes it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    text: String,
    reasoning: String,
    calls: Vec<(String, Value)>,
    hangs: bool,
    /// An HTTP status, with `text` as the error's message.
    fails: Option<u16>,
}

/// Takes the first of the files in the folder.
fn next_step(folder: &Path) -> Step {
    let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
    let Some(first) = files.min() else { return say("Done.") };
    let written: Written = serde_json::from_slice(&fs::read(&first).unwrap()).unwrap();
    fs::remove_file(first).unwrap();
    if let Some(status) = written.fails {
        return fail(status, &written.text);
    }
    let mut step = say(&written.text).thinking(&written.reasoning);
    for (tool, arguments) in written.calls {
        step = step.and(&tool, arguments);
    }
    step.ending(if written.hangs { Ending::Hang } else { Ending::Clean })
}

fn run_cases(file: &str) {
    if !in_own_network() {
        return;
    }
    let site = Site::new();
    let steps = site.work.join("steps");
    fs::create_dir(&steps).unwrap();
    site.server.answer_with(move |_| next_step(&steps));
    run_client(&site, &format!("page/{file}"), ELPIS);
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn sessions_and_their_addresses() {
    run_cases("sessions.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn input_and_tabs() {
    run_cases("input.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn dialogs_and_panels() {
    run_cases("dialogs.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn the_transcript() {
    run_cases("transcript.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn steps_verdicts_and_the_status() {
    run_cases("steps.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn the_plan_offer() {
    run_cases("plans.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn the_review() {
    run_cases("review.js");
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn every_screen_fits() {
    run_cases("screens.js");
}
