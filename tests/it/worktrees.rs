//! A project is its repository: what its worktrees share, and which session a folder continues.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::support::*;

const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/project.db");
/// The session `kept` of that database.
const KEPT_ID: &str = "zbspeby5qs70to64";

/// A repository in `work`, with the linked worktree `linked` beside it.
fn repository() -> Site {
    let site = Site::new();
    site.sh("git init -q && git add . && git commit -qm first && git worktree add -q ../linked");
    site
}

/// Runs the later commands in this folder, which is relative to the site's root.
fn enter(site: &mut Site, folder: &str) {
    site.work = site.root.join(folder);
    fs::create_dir_all(&site.work).unwrap();
}

fn sha256(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sessions(site: &Site) -> Vec<Value> {
    site.ok(&["sessions", "list", "--json"]).lines()[0].as_array().unwrap().clone()
}

fn session_names(site: &Site) -> Vec<String> {
    let sessions = sessions(site);
    let mut names: Vec<_> = sessions.iter().map(|s| s["name"].as_str().unwrap().into()).collect();
    names.sort();
    names
}

fn memories(site: &Site) -> String {
    site.ok(&["memory", "list"]).out
}

fn start_session(site: &mut Site, folder: &str, name: &str) {
    enter(site, folder);
    site.ok(&["exec", "-s", name, &format!("the topic is {name}")]);
}

/// What the model is sent by `--continue` in this folder.
fn continued(site: &mut Site, folder: &str) -> String {
    enter(site, folder);
    site.ok(&["exec", "--continue", "go on"]);
    site.server.last().text()
}

/// Whether a memory added in one folder is listed in the other.
fn shares_memories(site: &mut Site, first: &str, second: &str) -> bool {
    enter(site, first);
    site.ok(&["memory", "add", "Indent with tabs."]);
    enter(site, second);
    memories(site).contains("Indent with tabs.")
}

#[test]
fn memories_hold_in_every_worktree() {
    assert!(shares_memories(&mut repository(), "linked", "work"));
}

#[test]
fn sessions_outlive_their_worktree() {
    let mut site = repository();
    start_session(&mut site, "linked", "feature");
    enter(&mut site, "work");
    site.sh("git worktree remove ../linked");
    assert_eq!(session_names(&site), ["feature"]);
}

#[test]
fn a_store_in_the_workspace_is_in_the_main_checkout() {
    let mut site = repository();
    site.set("ELPIS_STORE", "workspace");
    assert!(shares_memories(&mut site, "linked", "work"));
    assert!(site.exists(".elpis/memory.db"));
    assert!(!site.exists("../linked/.elpis/memory.db"));
}

#[test]
fn the_worktrees_of_a_bare_repository_are_one_project() {
    let mut site = repository();
    site.sh("git clone -q --bare . ../bare.git && cd ../bare.git
        git worktree add -q ../one && git worktree add -q ../two");
    assert!(shares_memories(&mut site, "one", "two"));
}

#[test]
fn a_worktree_with_relative_links_belongs_to_its_repository() {
    let mut site = repository();
    site.write("../linked/.git", "gitdir: ../work/.git/worktrees/linked\n");
    site.write(".git/worktrees/linked/gitdir", "../../../../linked/.git\n");
    assert!(shares_memories(&mut site, "work", "linked"));
}

fn with_submodule() -> Site {
    let site = repository();
    site.sh("git clone -q . ../library
        git -c protocol.file.allow=always submodule -q add ../library library");
    site
}

#[test]
fn a_submodule_is_a_project_of_its_own() {
    assert!(!shares_memories(&mut with_submodule(), "work", "work/library"));
}

#[test]
fn a_worktree_of_a_submodule_belongs_to_the_submodule() {
    let mut site = with_submodule();
    site.sh("git -C library worktree add -q ../../other");
    assert!(shares_memories(&mut site, "work/library", "other"));
}

#[test]
fn a_copy_of_a_worktrees_git_file_does_not_join_the_repository() {
    let mut site = repository();
    site.sh("mkdir ../stranger && cp ../linked/.git ../stranger/");
    assert!(!shares_memories(&mut site, "work", "stranger"));
}

#[test]
fn a_link_to_a_worktrees_git_file_does_not_join_the_repository() {
    let mut site = repository();
    site.sh("mkdir ../stranger && ln -s ../linked/.git ../stranger/.git");
    assert!(!shares_memories(&mut site, "work", "stranger"));
}

#[test]
fn a_folder_that_poses_as_a_worktrees_record_does_not_join_the_repository() {
    let mut site = repository();
    site.write("worktrees/stranger/.git", "gitdir: .\n");
    site.write("worktrees/stranger/gitdir", ".git\n");
    assert!(!shares_memories(&mut site, "work", "work/worktrees/stranger"));
}

/// Whether a rule in the section for one folder holds in another.
fn rule_holds(section: &str, folder: &str) -> bool {
    let mut site = repository();
    let rules = format!("[{}]\ndeny read_file(calc.py)\n", site.root.join(section).display());
    site.write("../home/.elpis/rules", rules);
    enter(&mut site, folder);
    !site.act([read("calc.py")])[0].contains("a - b")
}

#[test]
fn a_repositorys_rules_hold_in_its_worktrees() {
    assert!(rule_holds("work", "linked"));
}

#[test]
fn a_section_that_names_a_worktree_holds_only_there() {
    assert!(rule_holds("linked", "linked"));
    assert!(!rule_holds("linked", "work"));
}

/// Gives both checkouts the same `.env`, and stores a yes to it for one, as elpis 0.1 did.
fn with_trusted_env(answered_in: &str) -> Site {
    let site = repository();
    site.write(".env", "ELPIS_MAX_STEPS=9\nSYSTEM_PROMPT=Be a pirate.\n");
    site.sh("cp .env ../linked/");
    let subject = sha256(&format!("env\0{}", site.root.join(answered_in).join(".env").display()));
    let content = sha256(r#"[["ELPIS_MAX_STEPS","9"],["SYSTEM_PROMPT","Be a pirate."]]"#);
    site.write(format!("../home/.elpis/trust/{subject}"), format!("{content} yes\n"));
    site
}

#[test]
fn trust_holds_in_a_worktree() {
    has(continued(&mut with_trusted_env("work"), "linked"), "Be a pirate.");
}

#[test]
fn trust_does_not_cover_a_worktrees_other_content() {
    let mut site = with_trusted_env("work");
    site.write("../linked/.env", "ELPIS_MAX_STEPS=9\nSYSTEM_PROMPT=Be a parrot.\n");
    assert!(!continued(&mut site, "linked").contains("Be a parrot."));
}

#[test]
fn a_worktree_keeps_its_own_answers() {
    has(continued(&mut with_trusted_env("linked"), "linked"), "Be a pirate.");
}

#[test]
fn continue_takes_this_folders_latest_session() {
    let mut site = repository();
    start_session(&mut site, "work/billing", "invoices");
    start_session(&mut site, "work/storefront", "baskets");
    has(continued(&mut site, "work/billing"), "the topic is invoices");
}

#[test]
fn a_folder_without_sessions_continues_its_checkouts_latest() {
    let mut site = repository();
    start_session(&mut site, "work/billing", "invoices");
    start_session(&mut site, "linked", "feature");
    has(continued(&mut site, "work"), "the topic is invoices");
}

#[test]
fn continue_never_takes_another_worktrees_session() {
    let mut site = repository();
    site.sh("git worktree add -q nested");
    start_session(&mut site, "linked", "feature");
    start_session(&mut site, "work/nested", "fix");
    assert!(!continued(&mut site, "work").contains("the topic is"));
}

#[test]
fn continue_takes_a_session_whose_folder_is_gone() {
    let mut site = repository();
    start_session(&mut site, "linked", "feature");
    site.sh("cd ../work && git worktree remove ../linked");
    has(continued(&mut site, "work"), "the topic is feature");
}

#[test]
fn a_resumed_session_belongs_to_the_folder_that_resumed_it() {
    let mut site = repository();
    start_session(&mut site, "work", "feature");
    start_session(&mut site, "linked", "feature");
    assert!(!continued(&mut site, "work").contains("the topic is"));
    has(continued(&mut site, "linked"), "the topic is feature");
}

#[test]
fn a_fork_keeps_its_sessions_folder() {
    let mut site = repository();
    start_session(&mut site, "linked", "feature");
    enter(&mut site, "work");
    site.ok(&["sessions", "fork", "feature", "copy"]);
    assert!(!continued(&mut site, "work").contains("the topic is"));
}

fn put_format_1(database: &Path) {
    fs::create_dir_all(database.parent().unwrap()).unwrap();
    fs::write(database, fs::read(FORMAT_1).unwrap()).unwrap();
}

fn execute(database: &Path, sql: &str) {
    Connection::open(database).unwrap().execute_batch(sql).unwrap();
}

/// Opens the format-1 database after running `sql` on it, and returns its session's folder.
fn folder_after_upgrade(sql: &str) -> String {
    let mut site = Site::new();
    site.set("ELPIS_STORE", "workspace");
    let database = site.work.join(".elpis/memory.db");
    put_format_1(&database);
    execute(&database, sql);
    site.ok(&["sessions", "export", "kept"]);
    let select = "SELECT CAST(folder AS TEXT) FROM sessions WHERE name = 'kept'";
    Connection::open(database).unwrap().query_row(select, [], |row| row.get(0)).unwrap()
}

#[test]
fn a_session_of_format_1_gets_the_folder_of_its_system_prompt() {
    assert_eq!(folder_after_upgrade(""), "/tmp/.tmpuJ7MdF/work");
}

#[test]
fn a_damaged_database_of_format_1_is_rebuilt_with_folders() {
    let damage = "PRAGMA writable_schema = ON; DELETE FROM sqlite_schema WHERE name = 'entry_tree'";
    assert_eq!(folder_after_upgrade(damage), "/tmp/.tmpuJ7MdF/work");
}

/// Gives the worktree `linked` the database that elpis 0.1 would have, and returns its path.
fn give_own_database(site: &Site) -> PathBuf {
    let hash = sha256(&site.root.join("linked").display().to_string());
    let database = site.home.join(format!(".elpis/projects/linked-{}/memory.db", &hash[..12]));
    put_format_1(&database);
    database
}

#[test]
fn a_worktrees_own_database_is_merged_whole() {
    let site = repository();
    let database = give_own_database(&site);
    let recorded = site.read(Path::new(FORMAT_1).with_file_name("contents.json"));
    let recorded: Value = serde_json::from_str(&recorded).unwrap();
    assert_eq!(Value::from(sessions(&site)), recorded["sessions"][0]);
    let entries = site.ok(&["sessions", "export", "kept", "--format", "jsonl"]).lines();
    assert!(crate::release::holds(&entries.into(), &recorded["entries"]));
    has(memories(&site), "Indent with spaces.");
    assert!(!database.exists());
}

#[test]
fn a_merged_session_can_be_undone_in_its_worktree() {
    let mut site = repository();
    give_own_database(&site);
    enter(&mut site, "linked");
    site.write("calc.py", "def add(a, b):\n    return a + b\n");
    site.ok(&["undo", "--yes"]);
    has(site.read("calc.py"), "a - b");
}

#[test]
fn a_merged_session_stays_its_worktrees() {
    let mut site = repository();
    give_own_database(&site);
    assert!(!continued(&mut site, "work").contains("a sound add"));
}

#[test]
fn a_database_in_a_worktrees_workspace_is_merged() {
    let mut site = repository();
    site.set("ELPIS_STORE", "workspace");
    put_format_1(&site.root.join("linked/.elpis/memory.db"));
    enter(&mut site, "linked");
    assert_eq!(session_names(&site), ["kept"]);
    assert!(!site.exists("../linked/.elpis/memory.db"));
}

#[test]
fn a_database_in_a_worktree_that_elpis_never_ran_in_is_left_alone() {
    let mut site = repository();
    site.set("ELPIS_STORE", "workspace");
    put_format_1(&site.root.join("linked/.elpis/memory.db"));
    assert!(sessions(&site).is_empty());
    assert!(site.exists("../linked/.elpis/memory.db"));
}

#[test]
fn a_worktrees_link_to_the_repositorys_database_is_left_alone() {
    let mut site = repository();
    site.set("ELPIS_STORE", "workspace");
    put_format_1(&site.work.join(".elpis/memory.db"));
    site.sh("ln -s ../work/.elpis ../linked/.elpis");
    enter(&mut site, "linked");
    assert_eq!(site.ok(&["sessions", "list"]).err, "");
    assert_eq!(session_names(&site), ["kept"]);
}

#[test]
fn a_merge_numbers_a_clashing_name_and_says_so() {
    let mut site = repository();
    start_session(&mut site, "work", "kept");
    give_own_database(&site);
    has(site.ok(&["sessions", "list"]).err, "kept-2");
    let sessions = sessions(&site);
    let merged = sessions.iter().find(|session| session["id"] == KEPT_ID).unwrap();
    assert_eq!(merged["name"], "kept-2");
}

#[test]
fn a_merge_that_was_cut_short_before_deleting_copies_nothing_twice() {
    let site = repository();
    give_own_database(&site);
    let before = memories(&site);
    give_own_database(&site);
    assert_eq!(session_names(&site), ["kept"]);
    assert_eq!(memories(&site), before);
}

#[test]
fn a_merge_keeps_both_of_two_copies_that_went_different_ways() {
    let site = repository();
    give_own_database(&site);
    sessions(&site);
    execute(
        &give_own_database(&site),
        "UPDATE entries SET body = replace(body, 'mend it', 'break it');
         UPDATE memories SET body = replace(body, 'spaces', 'tabs')",
    );
    assert_eq!(session_names(&site), ["kept", "kept-2"]);
    has(memories(&site), "Indent with spaces.");
    has(memories(&site), "Indent with tabs.");
}

#[test]
fn processes_that_start_together_merge_once() {
    let site = repository();
    give_own_database(&site);
    let children: Vec<_> = (0..4).map(|_| site.spawn(&["sessions", "list"])).collect();
    for child in children {
        let ran = Ran::of(child).ended(0);
        assert_eq!(ran.err, "");
        assert_eq!(ran.out.lines().count(), 1);
    }
}

#[test]
fn a_session_that_is_open_elsewhere_is_merged_later() {
    let site = repository();
    let locks = give_own_database(&site).with_file_name("locks");
    fs::create_dir(&locks).unwrap();
    let lock = File::create(locks.join(&sha256(KEPT_ID)[..12])).unwrap();
    lock.lock().unwrap();
    assert!(sessions(&site).is_empty());
    lock.unlock().unwrap();
    assert_eq!(session_names(&site), ["kept"]);
}

#[test]
fn a_database_that_cannot_be_merged_is_kept_and_named() {
    let site = repository();
    let database = give_own_database(&site);
    execute(&database, "PRAGMA user_version = 99");
    has(site.ok(&["sessions", "list"]).err, "newer elpis");
    assert!(database.exists());
}
