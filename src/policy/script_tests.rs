//! Verdicts on the command lines of everyday work, and on the rules that people write for them.

use std::path::Path;

use super::rule::Rule;
use super::tests::{TOOLS, check, command, policy};
use crate::config::RuleLine;
use crate::protocol::Effect;

const COMMIT: &str =
    "git add -A && git commit -m \"$(cat <<'EOF'\nFix `add`\n\nIt's $(so).\nEOF\n)\"";

#[test]
fn what_only_reads_runs_unasked() {
    let lines = [
        "rg -n 'fn main' src -g '*.rs'",
        "find . -name '*.py' | head",
        "find src -type f -exec grep -l a {} +",
        "find . -name '*.rs' | xargs wc -l | sort -rn | uniq -c",
        "git ls-files | xargs -I{} head -1 {}",
        "sed -n '10,20p;30q' a",
        "sed -n '/def a/,/return/p' a",
        "sed -E 's/[a-z]+/b/g' src/*.rs",
        "grep -rn /api/v1 . --include='*.ts'",
        "awk -F, '$2 > 1 {print $1}' a",
        "jq -r '.scripts | keys[]' package.json",
        "diff -ru a b",
        "python --version; which pytest; command -v rg",
        "node -v; python3 -V",
        "git show --stat HEAD~1",
        "git show HEAD:src/a.rs",
        "git blame -L 10,20 a",
        "git -C src log -p -3 --format='%h %s'",
        "git branch --list 'fix*'",
        "cd $PWD && ls \"$PWD/src\" *.md",
        "for f in src/*.rs; do echo \"$f\"; head -3 $f; done",
        "ls | while IFS= read -r f; do wc -l \"$f\"; done",
        "if [ -f a ]; then cat a; elif [ ! -d b ]; then ls; else echo none; fi",
        "cat <<'EOF' | wc -l\n$(a)\nEOF",
        "timeout 5 grep -r a .",
    ];
    check("", "look", &lines);
    check("deny run(git push *)", "look", &lines);
}

#[test]
fn a_reader_that_could_write_or_run_asks() {
    let lines = [
        "sed -i s/a/b/ a",
        "sed -n 'w b' a",
        "sed 's/a/b/w c' a",
        "sed 's/a/b/e' a",
        "sed '1e id' a",
        "sed -n p *",
        "sed -f s a",
        "awk '{print > \"b\"}' a",
        "awk '{print | \"sh\"}' a",
        "awk 'BEGIN{system(\"id\")}'",
        "awk -f p a",
        "sort -o b a",
        "sort --out=b a",
        "sort *",
        "uniq a b",
        "rg --pre ./x a",
        "find . -delete",
        "find . -exec rm {} +",
        "find . -fprint b",
        "ls | xargs sed -n p",
        "ls | xargs -I{} sh -c 'cat {}'",
        "git tag v1",
        "git branch -- new",
        "git stash",
        "git remote add a b",
        "git grep -O a",
        "printf -v a b",
        "printf %n PATH",
        "for PATH in .; do ls; done",
        "read PATH; ls",
        "[[ a -eq 1 ]]",
        "for f in a; do [ -f $f ]; done",
        "for f in a b; do cd ..; done; ls",
        "cat <<E\n$(touch m)\nE",
        "cat <<E\n`touch m`\nE",
        "cat <<E > f\na\nE",
        "cat <<E && touch m\na\nE",
        "cat <<E\na\nE\ntouch m",
        "./python --version",
    ];
    check("", "ask", &lines);
}

#[test]
fn a_reader_that_could_show_a_secret_asks() {
    let lines = [
        "echo $TOKEN",
        "for token in a; do :; done; echo $token",
        "cat <<E\n$TOKEN\nE",
        "env",
        "jq -n env",
        "jq -n '$ENV.A'",
        "awk 'BEGIN{print ENVIRON[\"A\"]}'",
        "for f in .env; do cat $f; done",
        "git show HEAD:.env",
        "git show :a",
        "git show --text",
        "git log -L1,2:a",
        "git log -S a",
        "git grep a HEAD",
        "git cat-file -p 0a1b2c3",
        "env -i git diff",
        "xxd .git/objects/0a/1b2c3",
    ];
    check("", "ask", &lines);
    check("deny read_file(private/**)", "deny", &["git show HEAD:private/a"]);
}

#[test]
fn a_reader_that_roams_does_not_ride_on_another_commands_rule() {
    check("allow run(make)", "allow", &["make | sed -n 1p | sort"]);
    let lines = ["make; grep -r a .", "make; cat *", "make; git log -p", "make; printf %s $A"];
    check("allow run(make)", "ask", &lines);
}

#[test]
fn one_deny_rule_does_not_bring_the_questions_back() {
    let lines = [
        COMMIT,
        "python3 - <<'EOF'\nprint(1)\nEOF",
        "cat > a.py <<EOF\nprint(1)\nEOF\npython3 a.py",
        "cat <<-EOF > a.py\n\tprint(1)\n\tEOF",
        "for f in a b; do make $f; done",
        "until make; do sleep 1; done",
        "cd $PWD && pytest -q 2>&1 | tail -20",
    ];
    check("all; deny run(git push *)", "allow", &lines);
}

#[test]
fn a_deny_rule_sees_through_wrappers_and_loops() {
    let lines = [
        "ionice git push",
        "ionice -c 3 git push",
        "taskset -c 0 git push",
        "chrt -i 0 git push",
        "for r in a; do git push $r; done",
        "cat <<E && git push\na\nE",
    ];
    check("all; deny run(git push *)", "deny", &lines);
    check("all; deny run(git push *)", "ask", &["bash <<E\ngit push\nE", "strace git push"]);
}

#[test]
fn always_offers_a_prefix_but_never_for_an_interpreter_or_rm() {
    for (line, expected) in [
        ("cd $PWD && pytest -q 2>&1 | tail -20", "pytest *"),
        ("npm run lint -- --fix", "npm run lint *"),
        ("npx mocha | tail", "npx mocha *"),
        ("cargo test -p a", "cargo test *"),
        (COMMIT, "git add *, git commit *"),
        ("git push origin", "git push origin"),
        ("python3 a.py", "python3 a.py"),
        ("uv run python a.py", "uv run python a.py"),
        ("bash a.sh", "bash a.sh"),
        ("rm -r a", "rm -r a"),
        ("python3 - <<'EOF'\nprint(1)\nEOF", ""),
    ] {
        let rules = policy("").rules_for(&command(line)).unwrap_or_default();
        let texts: Vec<_> = rules.into_iter().map(|rule| rule.written.text).collect();
        assert_eq!(texts.join(", ").replace("run_terminal_cmd(", "").replace(')', ""), expected);
    }
}

#[test]
fn a_rule_in_another_agents_spelling_holds() {
    check("all; deny run(git push:*)", "deny", &["git push", "git push origin main"]);
    check("all; deny read_file(/x/**)", "deny", &["cat x/a", "cat /x/a"]);
    check("all; deny read_file(/x/**)", "allow", &["cat a/x/a"]);
}

#[test]
fn a_rule_that_would_deny_nothing_is_refused_with_the_right_form() {
    for (text, right) in [
        ("read_file(\"x/**\")", "\nread_file(x/**)"),
        ("run_terminal_cmd('git push *')", "\nrun_terminal_cmd(git push *)"),
        ("read_file(a/**), edit_file(b)", "\nread_file(a/**)\nedit_file(b)"),
        ("read_file(a/**, b/**)", "\nread_file(a/**)\nread_file(b/**)"),
    ] {
        let line =
            RuleLine { effect: Effect::Deny, text: text.into(), source: String::new(), line: None };
        let failure = Rule::parse(line, Path::new("/h"), &TOOLS).unwrap_err();
        assert!(failure.message.ends_with(right), "{}", failure.message);
    }
}
