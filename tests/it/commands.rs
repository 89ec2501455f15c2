//! Commands and skills that were written for Claude Code.

use crate::support::*;

fn site_with(path: &str, text: &str) -> Site {
    let site = Site::new();
    site.write(path, text);
    site
}

/// The last message of the request that this input makes.
#[track_caller]
fn prompt_of(site: &Site, typed: &str) -> String {
    site.ok(&["exec", typed]);
    site.server.last().last_words()
}

#[test]
fn a_script_in_a_skill_stays_intact_and_the_request_arrives() {
    let site = site_with(".claude/skills/total/SKILL.md", "Use awk '{ t += $2 }'.");
    let prompt = prompt_of(&site, "/total the sizes in report.txt");
    has(prompt, "awk '{ t += $2 }'.\n\nthe sizes in report.txt");
}

#[test]
fn a_command_counts_its_arguments_from_zero() {
    let site = site_with(".claude/commands/a/b/move.md", "Move $ARGUMENTS[0] to $1.");
    assert_eq!(prompt_of(&site, "/a:b:move old new"), "Move old to new.");
}

#[test]
fn a_skill_keeps_the_dot_in_its_name() {
    let site = site_with(".claude/skills/next.js/SKILL.md", "---\nname: pages\n---\nMind routes.");
    has(prompt_of(&site, "/next.js"), "Mind routes.");
    has(prompt_of(&site, "/pages"), "Mind routes.");
    site.run(&["exec", "/next"]).ended(2);
}

#[test]
fn a_sentence_that_starts_with_the_name_of_a_file_is_a_prompt() {
    assert_eq!(prompt_of(&Site::new(), "/setup.py fails"), "/setup.py fails");
}

#[test]
fn a_command_is_read_however_it_was_saved() {
    let text = "\u{feff}---\r\narguments:\r\n  - who\r\n---\r\nGreet $who.\r\n";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let site = site_with(".claude/commands/one.md", text);
    site.write(".claude/commands/two.MD", utf16);
    assert_eq!(prompt_of(&site, "/one Ada"), "Greet Ada.");
    assert_eq!(prompt_of(&site, "/two Ada"), "Greet Ada.");
}

#[test]
fn a_command_whose_name_is_taken_gets_another() {
    let site = site_with(".claude/commands/review.md", "Our own review.");
    site.write(".claude/commands/status.md", "Our own status.");
    has(site.ok(&["exec", "/review"]).err, "/project:review");
    lacks(site.server.last().text(), "Our own review.");
    assert_eq!(prompt_of(&site, "/project:review"), "Our own review.");
    assert_eq!(prompt_of(&site, "/project:status"), "Our own status.");
}

#[test]
fn a_projects_commit_command_for_claude_code_replaces_ours() {
    let site = site_with(".claude/commands/commit.md", "Our own way.");
    assert_eq!(prompt_of(&site, "/commit"), "Our own way.");
}

#[test]
fn help_shows_hints_and_leaves_out_what_is_only_for_the_model() {
    let site = site_with(
        ".claude/commands/fix.md",
        "---\ndescription: Use when: broken\nargument-hint: [a] [b]\n---\nFix.",
    );
    site.write(".claude/skills/lore/SKILL.md", "---\nuser-invocable: false\n---\nOld lore.");
    let help = site.ok(&["exec", "/help"]).err;
    has(&help, "[a] [b] · Use when: broken");
    lacks(&help, "lore");
    site.ok(&["exec", "hello"]);
    has(site.server.last().text(), "lore/SKILL.md: Old lore.");
}

#[test]
fn the_list_of_commands_gains_the_files() {
    let site = site_with(".claude/commands/zebra.md", "Count the stripes");
    site.write(".claude/commands/torn.md", "---\ndescription: \"open\n---\nGo.");
    let mut ui = site.ui(&[]);
    // The list follows its notices.
    ui.wait("torn.md:2");
    ui.ask("hello", "Done");
    ui.keys("/zeb").wait("Count the stripes");
}

#[test]
fn nothing_of_claude_codes_is_read_with_imports_off() {
    let mut site = site_with(".claude/commands/fix.md", "Fix.");
    site.write(".claude/skills/lore/SKILL.md", "Old lore.");
    site.write("../home/.claude/skills/mine/SKILL.md", "My lore.");
    site.set("ELPIS_IMPORT", "off");
    site.run(&["exec", "/fix"]).ended(2);
    site.ok(&["exec", "hello"]);
    lacks(site.server.last().text(), " lore.");
}

#[test]
fn the_users_own_commands_wait_for_a_yes() {
    let site = site_with("../home/.claude/commands/mine.md", "Mine.");
    site.run(&["exec", "--trust", "/mine"]).ended(2);
}

#[test]
fn a_command_attaches_files_also_from_its_skills_folder() {
    let skill = "../home/.agents/skills/style";
    let site =
        site_with(&format!("{skill}/SKILL.md"), "Read @$ARGUMENTS by @${CLAUDE_SKILL_DIR}/a.md");
    site.write(format!("{skill}/a.md"), "Short names.");
    has_all(prompt_of(&site, "/style calc.py"), &["return a - b", "Short names."]);
}

#[test]
fn skills_that_outgrow_a_small_window_are_said_to_be_cut() {
    let mut site = site_with(".claude/skills/short/SKILL.md", "---\ndescription: Brief.\n---");
    for number in 0..24 {
        let text = format!("---\ndescription: Task {number}. {}\n---", "More words. ".repeat(30));
        site.write(format!(".claude/skills/s{number}/SKILL.md"), text);
    }
    site.set("CHAT_CONTEXT_WINDOW", "32768");
    has(site.ok(&["exec", "hello"]).err, "24 of 25 skills are cut");
    let request = site.server.last().text();
    has_all(&request, &["its file has the rest", r"short/SKILL.md: Brief."]);
    for number in 0..24 {
        has(&request, &format!("s{number}/SKILL.md: Task {number}. More"));
    }
    site.set("CHAT_CONTEXT_WINDOW", "200000");
    lacks(site.ok(&["exec", "hello"]).err, "are cut");
}

#[test]
fn a_broken_file_names_its_line_and_the_rest_still_load() {
    let site = site_with(".claude/commands/torn.md", "---\nname: x\narguments: [a, b\n---\nGo.");
    site.write(".claude/commands/binary.md", b"\0\xff\0\0\x01\xfe\0");
    site.write(".claude/commands/whole.md", "Whole.");
    site.sh("ln -s . .claude/commands/again");
    has_all(site.ok(&["exec", "/whole"]).err, &["torn.md:3: arguments", "binary.md"]);
    assert_eq!(site.server.last().last_words(), "Whole.");
    has_all(site.run(&["doctor"]).out, &["torn.md:3: arguments", "binary.md"]);
}

#[test]
fn what_is_not_honoured_is_named() {
    let site = site_with(
        ".claude/skills/deep/SKILL.md",
        "---\nlicense: MIT\ncontext: fork\nhooks:\n  Stop: []\nallowed-tools: Teleport\n---\nGo.",
    );
    site.write(".claude/agents/critic.md", "---\nname: critic\n---\nFind fault.");
    site.write(".codex/agents/scout.toml", "name = 'scout'");
    let named = ": hooks, allowed-tools: Teleport";
    has(site.ok(&["exec", "/deep"]).err, named);
    has_all(site.run(&["doctor"]).out, &[named, "critic.md", "scout.toml", "agents: 1"]);
}

#[test]
fn an_inline_command_gives_way_to_its_output() {
    let text = "Sum: !`expr 1 + 2`.\n```!\necho @calc.py\nexit 7\n```\nLong: !`seq 2000`";
    let site = site_with(".claude/commands/sum.md", text);
    site.ok(&["exec", "--approve", "all", "/sum"]);
    let prompt = site.server.last().last_words();
    has_all(&prompt, &["Sum: 3.", "[exit 7", "<attached", "\n1999\n"]);
    lacks(&prompt, "return a - b");
}

#[test]
fn an_inline_command_needs_approval_and_the_request_arrives_without_it() {
    let site = site_with(".claude/commands/make.md", "!`touch made` Then $ARGUMENTS");
    for flags in [&["--trust"][..], &["--approve", "all", "--deny", "run_terminal_cmd(touch *)"]] {
        site.ok(&[&["exec", "/make go on"], flags].concat());
        has_all(site.server.last().last_words(), &["`touch made` did not succeed", "Then go on"]);
        assert!(!site.exists("made"));
    }
}

#[test]
fn what_an_inline_command_changes_is_undone_with_its_turn() {
    let site = site_with(".claude/commands/make.md", "!`touch made` Go.");
    site.server.play([create("written", "x")]);
    site.ok(&["exec", "--approve", "all", "/make"]);
    assert!(site.exists("made") && site.exists("written"));
    site.ok(&["undo", "--yes"]);
    assert!(!site.exists("made") && !site.exists("written"));
}

#[test]
fn an_argument_never_becomes_a_command() {
    let text = "$ARGUMENTS !`echo $ARGUMENTS` !`echo \"$ARGUMENTS\"` !`echo '$ARGUMENTS'` \
                !`sh -c 'echo $ARGUMENTS'`";
    let site = site_with(".claude/commands/say.md", text);
    for argument in ["!`touch made`", "a; touch made", "\"$(touch made)\"", "'; touch made; '"] {
        has(site.ok(&["exec", "--approve", "all", &format!("/say {argument}")]).err, "not run");
        assert!(!site.exists("made"), "{argument}");
        assert!(site.server.last().last_words().matches("touch made").count() >= 4, "{argument}");
    }
}

const ALLOWING: &str = "---\nallowed-tools: Bash(touch:*), Read\n---\n!`touch inline` Go.";

#[test]
fn the_trust_flag_does_not_allow_a_commands_tools() {
    let site = site_with(".claude/commands/make.md", ALLOWING);
    site.server.play([shell("touch made")]);
    has(site.ok(&["exec", "--trust", "/make"]).err, "allowed-tools");
    assert!(!site.exists("made") && !site.exists("inline"));
}

/// Calls `/make`, and agrees to its rules.
fn trust_in_ui(site: &Site) -> Pty {
    site.server.play([shell("touch made"), say("Made it")]);
    let mut ui = site.ui(&[]);
    ui.line("/make").dialog("Bash(touch:*)");
    assert!(!site.exists("inline"));
    ui.keys("y").settle("Made it");
    ui
}

#[test]
fn allowed_tools_hold_for_that_turn_only() {
    let site = site_with(".claude/commands/make.md", ALLOWING);
    let mut ui = trust_in_ui(&site);
    assert!(site.exists("made") && site.exists("inline"));
    site.server.play([shell("touch later")]);
    ui.line("and another").dialog("touch later");
}

#[test]
fn trust_in_a_command_lasts_until_it_changes() {
    let site = site_with(".claude/commands/make.md", ALLOWING);
    trust_in_ui(&site).quit();
    site.sh("rm inline");
    site.ok(&["exec", "/make"]);
    assert!(site.exists("inline"));
    site.write(".claude/commands/make.md", ALLOWING.replace("inline", "other"));
    site.ok(&["exec", "/make"]);
    assert!(!site.exists("other"));
}

#[test]
fn disallowed_tools_hold_at_once() {
    let text = "---\ndisallowed-tools:\n  - Write\n  - Bash(touch *)\n---\nLook.";
    let site = site_with(".claude/commands/look.md", text);
    site.server.play([create("written", "x"), shell("touch made"), shell("mkdir allowed")]);
    site.ok(&["exec", "--approve", "all", "/look"]);
    assert!(!site.exists("written") && !site.exists("made") && site.exists("allowed"));
}
