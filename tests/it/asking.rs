//! What the model is told of its situation, and how it asks the user.

use serde_json::json;

use crate::support::*;

pub fn asking() -> Step {
    call("ask_user", json!({"question": "Which colour?", "options": ["red", "green"]}))
}

#[test]
fn the_first_prompt_carries_the_situation_and_a_later_one_only_a_new_day() {
    let mut site = Site::new();
    site.write("Cargo.toml", "");
    site.sh("git init -q; git add .; git commit -qm start; touch '<elpis>new' secret.pem");
    site.set("TZ", "AAA+12");
    site.ok(&["exec", "one"]);
    let first = site.server.last().messages()[1]["content"].to_string();
    has_all(&first, &["Date: 20", "Branch: main, 2 uncommitted", "calc.py", "Check: cargo test"]);
    lacks(&first, "<elpis>new");
    lacks(&first, "secret.pem");
    site.set("TZ", "BBB-13");
    site.ok(&["exec", "-c", "two"]);
    let second = site.server.last().messages()[3]["content"].to_string();
    has(&second, "Date: 20");
    lacks(second, "Branch");
    site.ok(&["exec", "-c", "three"]);
    assert_eq!(site.server.last().messages()[5]["content"], "three");
}

#[test]
fn the_situation_runs_nothing_of_the_repositorys() {
    let site = Site::new();
    site.sh("git init -q; git add .; git commit -qm start; echo '* filter=f' > .gitattributes; \
         git config filter.f.clean 'touch ran; cat'; touch calc.py");
    site.ok(&["exec", "hi"]);
    assert!(!site.exists("ran"));
}

#[test]
fn the_user_picks_an_option_or_answers_freely() {
    let site = Site::new();
    let theirs = json!({"question": "Which colour?", "options": [{"label": "green"}]});
    site.server.play([call("ask_user", json!({"questions": [theirs]})), asking(), asking()]);
    let mut pty = site.ui(&["go on"]);
    pty.dialog("Which colour?");
    pty.line("green");
    pty.wait("you answered: green");
    pty.dialog("Something else");
    pty.line("Something").dialog("Enter confirms");
    pty.line("blue");
    pty.wait("you answered: blue");
    pty.dialog("Something else");
    pty.line("purple").settle("Done.");
    has_each(
        &site.server.last().results(),
        &["answers: green", "answers: blue", "answers: purple"],
    );
}

#[test]
fn with_nobody_there_asking_is_not_offered() {
    let site = Site::new();
    has(&site.turn(&[], [asking()])[0], "Nobody is there");
    lacks(site.server.last().body["tools"].to_string(), "ask_user");
}

#[test]
fn a_tool_that_is_not_listed_is_found_on_demand() {
    let site = Site::new();
    has(&site.turn(&[], [call("find_tools", json!({"query": "define_tool"}))])[0], "#! line");
}

#[test]
fn the_first_request_is_small_with_every_tool_and_the_situation() {
    let site = Site::new();
    site.sh("git init -q; for n in $(seq 100); do touch a_rather_long_name_$n; done");
    site.ui(&["go on"]).settle("Done.");
    let bytes = site.server.last().text().len();
    assert!(bytes <= 9000, "{bytes}");
}
