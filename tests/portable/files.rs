//! The file tools, undo and the store.

use serde_json::json;

use crate::site::Site;
use crate::support::checks::{eventually, has, has_all, has_each, lacks};
use crate::support::step::{Ending, call, create, edit, read, say, shell};

const WRONG: &str = "def add(a, b):\r\n    return a - b\r\n";
const RIGHT: &str = "def add(a, b):\r\n    return a + b\r\n";

#[test]
fn a_session_reads_edits_runs_is_killed_resumes_by_name_and_undoes() {
    let site = Site::new();
    site.write("src/calc.py", WRONG);
    site.server.play([
        read("src/calc.py"),
        edit("src/calc.py", "b):\n    return a - b", "b):\n    return a + b"),
        shell("echo made-$((6 * 7)) > note.txt"),
        say("And now").ending(Ending::Hang),
    ]);
    let mut elpis =
        site.command(&["exec", "--approve", "all", "-s", "fix", "mend add"]).spawn().unwrap();
    site.server.await_requests(4);
    elpis.kill().unwrap();
    elpis.wait().unwrap();
    assert_eq!(site.read("src/calc.py"), RIGHT);
    assert_eq!(site.read("note.txt"), "made-42\n");

    site.turn(&["-s", "fix"], [say("Done.")]);
    has_all(site.server.last().text(), &["mend add", "return a - b", "note.txt"]);

    site.ok(&["undo", "--yes", "-s", "fix"]);
    assert_eq!(site.read("src/calc.py"), WRONG);
    assert!(!site.work.join("note.txt").exists());
}

#[test]
fn a_path_may_be_written_the_systems_way_and_is_shown_with_slashes() {
    let site = Site::new();
    site.write("src/deep/calc.py", WRONG);
    let whole = site.work.join("src").join("deep").join("calc.py").display().to_string();
    let results = site.turn(
        &["-s", "paths"],
        [
            read(&whole),
            edit(&whole, "a - b", "a + b"),
            call("grep_search", json!({"query": "def add"})),
            call("file_search", json!({"query": "calc"})),
            call("codebase_search", json!({"query": "add"})),
        ],
    );
    assert_eq!(site.read("src/deep/calc.py"), RIGHT);
    for result in &results[1..] {
        has(result, "src/deep/calc.py");
    }
    let log = site.ok(&["sessions", "export", "paths", "--format", "jsonl"]);
    has(log, r#""path":"src/deep/calc.py""#);
}

#[test]
fn a_file_that_is_open_elsewhere_is_edited_and_restored() {
    let site = Site::new();
    site.write("calc.py", WRONG);
    let mut options = std::fs::File::options();
    // As most programs open a file: others may read and write it, but not replace it.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 0b11);
    let _open = options.read(true).open(site.work.join("calc.py")).unwrap();
    site.turn(&[], [read("calc.py"), edit("calc.py", "a - b", "a + b")]);
    assert_eq!(site.read("calc.py"), RIGHT);
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("calc.py"), WRONG);
    assert_eq!(site.work.read_dir().unwrap().count(), 1);
}

#[test]
fn no_other_spelling_of_a_path_gets_past_a_rule_or_a_secrets_name() {
    let site = Site::new();
    site.write("customers/list.txt", "private-list");
    site.write(".env.local", "private-key");
    site.write("open.txt", "public");
    let spellings = [
        "Customers/LIST.txt",
        r"customers\list.txt",
        "customers./list.txt",
        ".ENV.local",
        ".env.local::$DATA",
    ];
    let mut steps = Vec::from(spellings.map(read));
    steps.extend([
        read("open.txt"),
        create("CUSTOMERS/new.txt", "x"),
        create("Reports/new.txt", "x"),
    ]);
    let rules = ["--deny", "read_file(customers/**)", "--deny", "edit_file(reports/**)"];
    let results = site.turn(&rules, steps);
    lacks(results.concat(), "private-");
    has_each(&results[5..6], &["public"]);
    assert_eq!(site.read("reports/new.txt"), "");
}

#[test]
fn a_session_that_another_elpis_holds_is_refused() {
    let site = Site::new();
    site.server.play([say("On and on").ending(Ending::Hang)]);
    let mut first = site.command(&["exec", "-s", "one", "go"]).spawn().unwrap();
    site.server.await_requests(1);
    let second = site.command(&["exec", "-s", "one", "go"]).output().unwrap();
    first.kill().unwrap();
    first.wait().unwrap();
    has(String::from_utf8_lossy(&second.stderr), "another elpis");
}

#[test]
fn undoing_a_rename_of_only_the_letter_case_loses_nothing() {
    let site = Site::new();
    site.write("button.tsx", "precious");
    site.server.play([shell("echo >started; until [ -e go ]; do :; done")]);
    let mut elpis = site.command(&["exec", "--approve", "all", "go"]).spawn().unwrap();
    // The test renames it while the command runs, since `mv` is no builtin.
    assert!(eventually(|| site.work.join("started").exists()));
    // Wine ignores a rename of only the case, so it takes two.
    std::fs::rename(site.work.join("button.tsx"), site.work.join("between")).unwrap();
    std::fs::rename(site.work.join("between"), site.work.join("Button.tsx")).unwrap();
    site.write("go", "");
    elpis.wait().unwrap();
    has(site.ok(&["undo", "--yes"]), "Button.tsx");
    assert_eq!(site.read("button.tsx"), "precious");
}

#[test]
fn undo_leaves_a_database_that_a_program_has_open() {
    let site = Site::new();
    site.write("app.db", "SQLite format 3\0before");
    site.turn(&[], [shell(r"printf 'SQLite format 3\0after' > app.db")]);
    let open = std::fs::File::open(site.work.join("app.db")).unwrap();
    site.command(&["undo", "--yes"]).output().unwrap();
    has(site.read("app.db"), "after");
    drop(open);
    site.ok(&["undo", "--yes"]);
    has(site.read("app.db"), "before");
}

#[test]
fn a_rule_holds_in_a_path_of_over_260_characters() {
    let site = Site::new();
    let deep = format!("customers/{}list.txt", "a-long-name-of-a-folder/".repeat(12));
    site.write(&deep, "private-list");
    has(&site.turn(&["--deny", "read_file(customers/**)"], [read(&deep)])[0], "customers/**");
}

#[test]
fn a_rule_on_an_absolute_path_holds_where_that_path_leads() {
    let site = Site::new();
    site.write("customers/list.txt", "private-list");
    // On Windows, as Git Bash writes it. Elsewhere, through a link.
    #[cfg(windows)]
    let way = format!("/{}", site.work.display()).replace(':', "");
    #[cfg(unix)]
    let way = {
        std::os::unix::fs::symlink(&site.work, site.home.join("link")).unwrap();
        site.home.join("link").display().to_string()
    };
    let rule = format!("read_file({way}/customers/**)");
    has(&site.turn(&["--deny", &rule], [read("customers/list.txt")])[0], &rule);
}
