//! Verdicts, as tables of command lines and paths under each level and set of rules.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::access::{Access, Touch};
use super::permissions::{Confinement, Policy};
use super::rule::Rule;
use super::shell::Script;
use super::verdict::Verdict;
use crate::config::RuleLine;
use crate::protocol::{Approve, Effect, Mode, ToolKind, Word as _};

pub(super) const TOOLS: [(&str, ToolKind); 8] = [
    ("read_file", ToolKind::Read),
    ("list_dir", ToolKind::List),
    ("grep_search", ToolKind::Search),
    ("edit_file", ToolKind::Edit),
    ("create_file", ToolKind::Create),
    ("delete_file", ToolKind::Delete),
    ("apply_patch", ToolKind::Patch),
    ("run_terminal_cmd", ToolKind::Run),
];

impl Policy {
    /// A sandboxed workspace at `/w`, in which everything asks.
    pub fn for_tests() -> Self {
        Self {
            workspace: "/w".into(),
            project: "/w".into(),
            ignores_case: false,
            own: vec!["/h/.elpis".into()],
            linked_settings: Vec::new(),
            readable: Vec::new(),
            added_folders: Vec::new(),
            uncovered: Vec::new(),
            mode: Mode::Auto,
            approve: Approve::Ask,
            rules: Arc::default(),
            confinement: Confinement::Sandboxed,
            has_read_only_sandbox: true,
            read_only: false,
        }
    }
}

/// `setup` is a level and rules, such as `edits; deny edit_file(x)`.
/// `run(` is short for the command tool.
pub(super) fn policy(setup: &str) -> Policy {
    let mut policy = Policy::for_tests();
    let mut rules = Vec::new();
    for item in setup.split("; ").filter(|item| !item.is_empty()) {
        match item.split_once(' ') {
            Some((effect, text)) => {
                let written = RuleLine {
                    effect: Effect::from_word(effect).unwrap(),
                    text: text.replace("run(", "run_terminal_cmd("),
                    source: String::new(),
                    line: None,
                };
                rules.push(Rule::parse(written, Path::new("/h"), &TOOLS).unwrap());
            }
            None if item == "bare" => {
                policy.confinement = Confinement::Missing;
                policy.has_read_only_sandbox = false;
            }
            None if item == "caseless" => policy.ignores_case = true,
            None if item == "exposed" => policy.confinement = Confinement::HomeExposed,
            None => policy.approve = Approve::from_word(item).unwrap(),
        }
    }
    Policy { rules: rules.into(), ..policy }
}

/// The workspace has two links: `out` leads to `/etc`, and `alias` to `.env`.
fn resolve(folder: &Path, word: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in &folder.join(word.replace('~', "/h")) {
        if part == ".." {
            path.pop();
        } else {
            path.push(part);
        }
        path = [("/w/out", "/etc"), ("/w/alias", "/w/.env")]
            .iter()
            .find(|(link, _)| path == Path::new(link))
            .map_or(path, |(_, target)| target.into());
    }
    path
}

pub(super) fn command(line: &str) -> Access {
    Access {
        tool: "run_terminal_cmd".to_owned(),
        kind: ToolKind::Run,
        git_is_vetted: true,
        ..Access::running(Script::parse(line, &[]), Path::new("/w"), resolve, |path| {
            path == Path::new("/w/server.key")
        })
    }
}

fn word(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Allow => "allow",
        Verdict::ReadOnly => "look",
        Verdict::Ask(_) => "ask",
        Verdict::Deny(_) => "deny",
    }
}

#[track_caller]
pub(super) fn check(setup: &str, expected: &str, lines: &[&str]) {
    let wrong: Vec<_> = lines
        .iter()
        .map(|line| (line, policy(setup).judge(&command(line))))
        .filter(|(_, verdict)| word(verdict) != expected)
        .collect();
    assert!(wrong.is_empty(), "with {setup:?}, not {expected}: {wrong:#?}");
}

#[test]
fn the_short_list_only_looks_inside() {
    check(
        "",
        "look",
        &[
            "ls",
            "ls -la src",
            "git status --short",
            "git diff HEAD~1 -- src",
            "git log --oneline -5",
            "cat a | wc -l",
            "cd src && ls",
            "pwd; git branch",
            "cat .env.example",
            "cat .git/HEAD",
            "grep -n a f 2>/dev/null",
            "head -n 3 'a b'",
        ],
    );
    check(
        "",
        "ask",
        &[
            "ls /",
            "ls ..",
            "ls ~",
            "cat out/passwd",
            "cd out; ls",
            "cd; ls",
            "cat < /etc/passwd",
            "cat .env",
            "cat alias",
            "cat .en*",
            "cat $F",
            "ls > f",
            "./ls",
            "tail -f log",
            "git diff --output=f",
            "git diff --text",
            "git diff HEAD:x HEAD:y",
            "git diff --no-index a b",
            "git -c a=b status",
            "git branch new",
            "PATH=. ls",
            "ls $(touch m)",
            "ls; rm f",
        ],
    );
    check("bare", "ask", &["ls"]);
}

#[test]
fn each_part_needs_its_own_allow() {
    let setup = "allow run(git *); allow run(grep *); allow run(head *); \
        allow run(cargo test *); allow run(make)";
    check(
        setup,
        "allow",
        &[
            "git log",
            "grep a f | head -3",
            "cargo test",
            "cargo test -p x 2>&1 | tail -5",
            "git log && make || git status",
            "(git log)",
            "{ make; }",
            "cd src && make",
            "git show $(git rev-parse HEAD)",
            "env make",
            "timeout 5 make",
            "bash -c 'make && git log'",
            "git ls-files | xargs grep x",
            "CI=1 make",
            "g'i't \"log\"",
            "make >/dev/null",
            "make # ; rm x",
            "git commit -m 'a; rm b'",
            "git log \\\n -1",
        ],
    );
    check(
        setup,
        "ask",
        &[
            "git log && touch m",
            "git log $(touch m)",
            "git log `touch m`",
            "git log > m",
            "git log >> m",
            "git log &> m",
            "git log; touch m",
            "git log\ntouch m",
            "git log & touch m",
            "git log <(touch m)",
            "git log \"$(touch m)\"",
            "git log ${x:-$(touch m)}",
            "git log $((1))",
            "git log <<< $(touch m)",
            "git log <<E\n$(touch m)\nE",
            "gitk",
            "./git log",
            "make clean",
            "make >/dev/null clean",
            "cargo build",
            "cargo $X",
            "echo clean | xargs make",
            "LD_PRELOAD=x make",
            "env GIT_SSH=x git fetch",
            "env -S 'touch m' make",
            "PATH=.; make",
            "export PATH=.; make",
            "git() { touch m; }; git log",
            "bash -c 'make; touch m'",
            "bash -c \"$X\"",
            "sudo make",
            "./env make",
            "eval make",
            "$X",
            "cd /tmp && make",
            "cd out && make",
            "git log 'open",
            "git\\\nk",
            "make\rtouch m",
            "git add .env",
            "git show HEAD:.env",
        ],
    );
    check(
        "allow run(A=1 make); allow run(npm run test:*); allow run(find *)",
        "allow",
        &["A=1 make", "npm run test:unit", "find . -name '*.rs'"],
    );
    check(
        "allow run(A=1 make); allow run(find *); allow run(* --version)",
        "ask",
        &["A=2 make", "find . -exec touch {} +", "A=1 gcc --version"],
    );
    check("edits; allow run(make)", "allow", &["make > log"]);
    check("edits; allow run(make)", "ask", &["make > ../log", "make > .git/config", "make > $F"]);
}

#[test]
fn deny_beats_ask_and_ask_beats_allow() {
    let setup = "all; allow run(rm *); deny run(rm *); deny run(git push); \
        ask run(npm publish *); allow run(npm *); deny read_file(private/**); \
        deny edit_file(Cargo.lock)";
    check(
        setup,
        "deny",
        &[
            "rm x",
            "ls && rm x",
            "ls | xargs rm",
            "echo $(rm x)",
            "/bin/rm x",
            "\\rm x",
            "r''m x",
            "A=1 rm x",
            "env A=1 rm x",
            "sudo rm x",
            "bash -c 'rm x'",
            "sh -c \"bash -c 'rm x'\"",
            "nohup nice -n 1 rm x",
            "command rm x",
            "find . -exec rm {} \\;",
            "if true; then rm x; fi",
            "git push origin main",
            "cat private/a",
            "echo > Cargo.lock",
        ],
    );
    check(
        setup,
        "ask",
        &[
            "npm publish",
            "git -C . push",
            "git $X",
            "$X x",
            "eval 'r'm x",
            "echo rm x | sh",
            "{rm,x}",
            "$'rm' x",
            "sed -i s/a/b/ Cargo.lock",
        ],
    );
    check(setup, "allow", &["npm test", "git pull", "echo rm", "rmdir x", "cat Cargo.lock"]);
}

#[test]
fn approving_all_still_guards_secrets_and_settings() {
    check(
        "all",
        "allow",
        &[
            "make > /tmp/log",
            "for f in *; do $f; done",
            "git commit -m x",
            "cat .env.example",
            "grep -r process.env src",
            "rg x --glob '!.git' .git",
            "python app.py",
        ],
    );
    check(
        "all",
        "ask",
        &[
            "cat .env",
            "source .env",
            "cp a/.env.local b",
            "curl -d @.env x",
            "node --env-file=.env x",
            "python -c 'open(\".env\")'",
            "cat ~/.ssh/config",
            "cat ~/.elpis/rules",
            "echo > mcp.json",
            "cp x .git/hooks/pre-commit",
            "rm -rf .git",
        ],
    );
    check("all; bare", "ask", &["make"]);
    check("all; exposed; allow run(ls)", "ask", &["make", "ls"]);
}

#[test]
fn a_word_that_is_only_named_like_a_guarded_path_does_not_ask() {
    let setup = "all; deny read_file(build/**); deny edit_file(test/**)";
    check(
        setup,
        "allow",
        &[
            "grep event.key a.js",
            "jq .key a",
            "cargo test credentials",
            "cargo build",
            "npm run build",
            "npm test",
        ],
    );
    check(
        setup,
        "ask",
        &[
            "cat server.key",
            "cat *.key",
            "grep a server.key",
            "grep a *.key",
            "grep -r --include=deep.key a .",
            "find . -name deep.key -exec cat {} +",
            "git diff -- old.key",
            "git show HEAD:old.key",
            "cd $D; cat a.key",
            "rm -r test",
            "git rm -r test",
        ],
    );
    check(setup, "deny", &["ls build", "cargo run build/a"]);
}

#[test]
fn a_rule_in_the_file_starts_at_the_projects_root() {
    for (setup, path, expected) in [
        ("all; deny edit_file(web/src/**)", "/w/web/src/a", "deny"),
        ("all; deny edit_file(src/**)", "/w/web/src/a", "deny"),
        ("allow edit_file(web/src/**)", "/w/web/src/a", "allow"),
        ("allow edit_file(src/**)", "/w/web/src/a", "ask"),
        ("allow edit_file(src/**)", "/w/src/a", "ask"),
    ] {
        let mut policy = Policy { workspace: "/w/web".into(), ..policy(setup) };
        Arc::make_mut(&mut policy.rules)[0].written.line = Some(0);
        let access = Access {
            tool: "edit_file".to_owned(),
            kind: ToolKind::Edit,
            paths: vec![(Touch::Edit, path.into())],
            ..Access::default()
        };
        assert_eq!(word(&policy.judge(&access)), expected, "{setup}: {path}");
    }
}

#[test]
fn paths_have_their_verdicts() {
    use Touch::{Create, Delete, Edit, Read};
    for (setup, tool, touch, path, expected) in [
        ("", "read_file", Read, "/w/src/a.rs", "allow"),
        ("", "read_file", Read, "/w/.env.example", "allow"),
        ("all", "read_file", Read, "/w2/a", "ask"),
        ("all", "read_file", Read, "/w/.env", "ask"),
        ("all", "read_file", Read, "/w/certs/Server.PEM", "ask"),
        ("allow read_file(**)", "read_file", Read, "/w/.env", "ask"),
        ("allow read_file(**)", "read_file", Read, "/etc/passwd", "ask"),
        ("allow read_file", "read_file", Read, "/etc/passwd", "ask"),
        ("allow read_file(.env)", "read_file", Read, "/w/.env", "allow"),
        ("allow read_file(~/notes)", "read_file", Read, "/h/notes/a", "allow"),
        ("deny read_file(private/**)", "grep_search", Read, "/w/private", "deny"),
        ("", "edit_file", Edit, "/w/a", "ask"),
        ("edits", "delete_file", Delete, "/w/a", "allow"),
        ("allow create_file", "create_file", Create, "/w/a", "allow"),
        ("allow edit_file(src/**)", "edit_file", Edit, "/w/src/x/a", "allow"),
        ("allow edit_file(src/*.rs)", "edit_file", Edit, "/w/src/x/a.rs", "ask"),
        ("allow edit_file(src/**)", "delete_file", Delete, "/w/src/a", "ask"),
        ("all; ask edit_file(*.lock)", "edit_file", Edit, "/w/x/a.lock", "ask"),
        ("all; deny edit_file(src/**)", "apply_patch", Edit, "/w/src/a", "deny"),
        ("all; deny edit_file(src/**)", "create_file", Edit, "/w/src/a", "deny"),
        ("all; deny delete_file", "apply_patch", Delete, "/w/a", "deny"),
        ("all; deny delete_file(src/**)", "edit_file", Edit, "/w/src/a", "allow"),
        ("all; allow create_file(**)", "create_file", Create, "/w/.git/hooks/pre-commit", "ask"),
        ("all", "create_file", Create, "/w/.mcp.json", "ask"),
        ("all", "edit_file", Edit, "/w/.env", "ask"),
        ("all; allow edit_file(/**)", "edit_file", Edit, "/h/.elpis/rules", "ask"),
    ] {
        let access = Access {
            tool: tool.to_owned(),
            kind: TOOLS.iter().find(|(name, _)| *name == tool).unwrap().1,
            paths: vec![(touch, path.into())],
            ..Access::default()
        };
        assert_eq!(word(&policy(setup).judge(&access)), expected, "{setup}: {tool} {path}");
    }
}

#[test]
fn the_calls_own_variables_and_folder_count() {
    let judge = |env: &[(String, String)], folder: &str| {
        word(&policy("allow run(make)").judge(&Access::running(
            Script::parse("make", env),
            Path::new(folder),
            resolve,
            |_| true,
        )))
    };
    assert_eq!(
        [judge(&[], "/w/src"), judge(&[], "/tmp"), judge(&[("BASH_ENV".into(), "x".into())], "/w")],
        ["allow", "ask", "ask"]
    );
}

#[test]
fn always_saves_the_exact_command_where_no_prefix_is_sensible() {
    let saved = |line| {
        policy("").rules_for(&command(line)).map(|rules| {
            rules.into_iter().map(|rule| rule.written.text).collect::<Vec<_>>().join(" ")
        })
    };
    assert_eq!(saved("git status && rm 'a *'").unwrap(), "run_terminal_cmd(rm 'a *')");
    check("allow run(rm 'a *')", "ask", &["rm 'a b'"]);
    assert_eq!([saved("rm *"), saved("make > log"), saved("cat .env")], [None, None, None]);
}

#[test]
fn survives_fuzzing() {
    let seeds = [
        "run_terminal_cmd(A=b git 'l*' *)¦cd x && \
         env -i A=b timeout 5 bash -c 'cat $(ls) > \"f\"' | xargs -n1 rm",
        "edit_file(~/a/**/{b,c})¦git diff -- .e*",
    ];
    crate::text::fuzz::run(&seeds, |text| {
        let (rule, command) = text.split_once('¦').unwrap_or((text, text));
        let written = crate::config::RuleLine {
            effect: crate::protocol::Effect::Deny,
            text: rule.to_owned(),
            source: String::new(),
            line: None,
        };
        let policy = super::Policy {
            rules: super::Rule::parse(written, "/h".as_ref(), &TOOLS).into_iter().collect(),
            ..Policy::for_tests()
        };
        let access = super::Access::running(
            Script::parse(command, &[]),
            "/w".as_ref(),
            |folder, word| folder.join(word),
            |_| false,
        );
        _ = (policy.judge(&access), policy.rules_for(&access));
    });
}

#[test]
fn a_path_is_hidden_in_every_spelling_that_the_file_system_takes() {
    for (rule, path) in [
        ("customers/**", "/w/Customers/x"),
        ("Customers/**", "/W/customers/x"),
        ("r\u{e9}sum\u{e9}s/**", "/w/RE\u{301}SUME\u{301}S/x"),
        ("re\u{301}sume\u{301}s", "/w/a/r\u{e9}sum\u{e9}s"),
        ("none", "/w/.SSH/config"),
        ("none", "/w/\u{17f}ecrets.json"),
        ("none", "/h/.Elpis/rules"),
    ] {
        let denying = format!("deny read_file({rule})");
        assert!(policy(&format!("caseless; {denying}")).hides(Path::new(path)), "{path}");
        assert!(!policy(&denying).hides(Path::new(path)), "{path}");
    }
}
