//! Edits change what they mean to, and nothing else about a file.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::json;

use crate::support::*;

pub fn patch(text: &str) -> Step {
    call("apply_patch", json!({"patch": text}))
}

/// A file in each encoding that holds `=1`, with a piece of its text.
fn encoded_files() -> [(Vec<u8>, &'static str); 5] {
    let utf16: Vec<u8> =
        "\u{feff}// 中文\r\nint a=1;".encode_utf16().flat_map(u16::to_le_bytes).collect();
    [
        ("\u{feff}x=1\né\n".as_bytes().to_vec(), "é"),
        (encoding_rs::GBK.encode("// 中文\nint a=1;\n").0.into_owned(), "中文"),
        (
            encoding_rs::SHIFT_JIS.encode("// 日本語のコメント\r\nint a=1;\n").0.into_owned(),
            "日本語",
        ),
        (b"// caf\xE9 cr\xE8me\nint a=1;".to_vec(), "café crème"),
        (utf16, "中文"),
    ]
}

#[test]
fn every_encoding_is_read_as_text() {
    for (bytes, text) in encoded_files() {
        let site = Site::new();
        site.write("f", bytes);
        let results = site.act([read("f"), call("grep_search", json!({"query": text}))]);
        has_each(&results, &[text, text]);
    }
}

#[test]
fn an_edit_keeps_the_encoding_byte_for_byte() {
    for (before, text) in encoded_files() {
        let site = Site::new();
        site.write("f", &before);
        site.act([read("f"), edit("f", "=1", "=2"), patch("--- a/f\n+++ b/f\n@@\n")]);
        has(&site.act([call("grep_search", json!({"query": text}))])[0], text);
        let after = fs::read(site.work.join("f")).unwrap();
        let differing: Vec<_> = before.iter().zip(&after).filter(|(a, b)| a != b).collect();
        assert_eq!(differing, [(&b'1', &b'2')], "{text}");
        assert_eq!(after.len(), before.len(), "{text}");
    }
}

#[test]
fn an_edit_keeps_all_of_a_file_but_its_text() {
    let site = Site::new();
    site.sh("echo one > plain; echo one > linked; ln linked second; chmod 755 plain linked; \
         echo one > AGENTS.md; ln -s AGENTS.md CLAUDE.md; \
         chown 12:34 plain linked || true");
    let facts = |name: &str| {
        let path = site.work.join(name);
        let mut value = [0_u8; 1];
        let file = fs::metadata(&path).unwrap();
        (
            file.mode(),
            file.uid(),
            file.gid(),
            file.nlink(),
            rustix::fs::getxattr(&path, "user.tag", &mut value).map(|_| value),
        )
    };
    // Not every file system has attributes.
    for name in ["plain", "linked"] {
        _ = rustix::fs::setxattr(
            site.work.join(name),
            "user.tag",
            b"x",
            rustix::fs::XattrFlags::empty(),
        );
    }
    let before = [facts("plain"), facts("linked")];
    site.server.play([
        edit("plain", "one", "1"),
        edit("linked", "one", "1"),
        edit("CLAUDE.md", "one", "1"),
    ]);
    site.sh(&format!("umask 027; {ELPIS} exec --approve edits go"));
    assert_eq!([facts("plain"), facts("linked")], before);
    assert_eq!(
        site.sh("cat plain second AGENTS.md; readlink CLAUDE.md; ls -A | grep -c tmp || true"),
        "1\n1\n1\nAGENTS.md\n0\n"
    );
}

#[test]
fn a_new_file_follows_the_umask() {
    let site = Site::new();
    site.server.play([create("new", "")]);
    site.sh(&format!("umask 027; {ELPIS} exec --approve edits go"));
    assert_eq!(fs::metadata(site.work.join("new")).unwrap().mode() & 0o777, 0o640);
    assert_eq!(site.sh("ls -A"), "calc.py\nnew\n");
}

#[test]
fn a_hand_edit_while_the_dialog_is_open_is_not_overwritten() {
    let site = Site::new();
    site.server.play([edit("calc.py", "a - b", "a + b")]);
    let mut pty = site.ui(&["fix it"]);
    pty.dialog("a + b");
    site.sh("echo '# mine' >> calc.py");
    pty.keys("y").settle("Done.");
    assert_eq!(site.read("calc.py"), "def add(a, b):\n    return a - b\n# mine\n");
    has(&site.server.last().results()[0], "Nothing was written");
}

#[test]
fn a_file_is_replaced_whole_only_as_the_model_has_seen_it() {
    let site = Site::new();
    has(&site.act([create("calc.py", "x = 1\n"), read("calc.py")])[0], "Read it from start to end");
    site.sh("echo '# mine' >> calc.py");
    let results = site.act([edit("calc.py", "a - b", "a + b"), create("calc.py", "x = 1\n")]);
    has(&results[1], "+# mine");
    has(site.read("calc.py"), "# mine");
    site.act([create("calc.py", "x = 1\n# mine\n")]);
    assert_eq!(site.read("calc.py"), "x = 1\n# mine\n");
}

#[test]
fn only_a_new_syntax_error_is_pointed_out() {
    let site = Site::new();
    let results = site.act([
        edit("calc.py", "(a, b):", "(a, b:"),
        edit("calc.py", "a - b", "a + b"),
        create("m.rs", "fn main() {\n    let x = ;\n}\n"),
    ]);
    has(&results[0], "syntax error near line");
    lacks(&results[1], "syntax");
    has(&results[2], "near line 2");
}

/// Edits one file, creates one, deletes one and moves one.
const GOOD_PATCH: &str = "\
    --- a/calc.py\n+++ b/calc.py\n@@ -70,1 +70,9 @@\n-    return a - b\n+    return a + b\n\
    --- /dev/null\n+++ b/new/file\n@@ -0,0 +1 @@\n+hi\n\
    --- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-old\n\
    --- a/script\n+++ b/bin/script\n@@\n a\n-b\n+c\n";

fn site_to_patch() -> Site {
    let site = Site::new();
    site.sh("echo old > gone; printf 'a\\nb\\n' > script; chmod 755 script");
    site
}

#[test]
fn a_patch_with_a_hunk_that_does_not_match_changes_nothing() {
    let site = site_to_patch();
    let before = site.tree();
    let text = format!("{GOOD_PATCH}--- a/calc.py\n+++ b/calc.py\n@@\n-no such line\n+x\n");
    has(&site.act([patch(&text)])[0], "No file was changed");
    assert_eq!(site.tree(), before);
}

#[test]
fn a_patch_that_fails_while_it_is_written_changes_nothing() {
    let site = site_to_patch();
    let before = site.tree();
    let text = format!("{GOOD_PATCH}--- /dev/null\n+++ b/new/file/below\n@@\n+x\n");
    has(&site.act([patch(&text)])[0], "Nothing was changed");
    assert_eq!(site.tree(), before);
}

#[test]
fn a_patch_of_several_files_is_undone_as_one() {
    let site = site_to_patch();
    let before = site.tree();
    site.act([patch(GOOD_PATCH)]);
    assert_eq!(
        site.sh("grep -c 'a + b' calc.py; cat new/file bin/script; test -x bin/script; ls"),
        "1\nhi\na\nc\nbin\ncalc.py\nnew\n"
    );
    site.ok(&["undo", "--yes"]);
    assert_eq!(site.tree(), before);
}

#[test]
fn odd_files_get_a_short_answer() {
    let site = Site::new();
    site.sh("mkfifo fifo; head -c 10000000 /dev/zero | tr '\\0' x > line; seq 3000000 > large");
    let results = site.act([
        read("fifo"),
        edit("fifo", "a", "b"),
        read("line"),
        call("read_file", json!({"path": "large", "offset": 2_999_999})),
        edit("large", "1", "2"),
    ]);
    has_each(
        &results,
        &[
            "not a regular file",
            "not a regular file",
            "line cut",
            "2999999\n3000000\n[lines",
            "16 MiB",
        ],
    );
    assert!(results.iter().all(|result| result.len() < 5000));
}

#[test]
fn an_endless_device_is_not_read_even_when_approved() {
    let site = Site::new();
    site.server.play([read("/dev/zero")]);
    let mut pty = site.ui(&["read it"]);
    pty.dialog("outside the workspace");
    pty.keys("y").settle("not a regular file");
}

#[test]
#[ignore = "needs this repository's history"]
fn this_repositorys_commits_replay_with_their_line_numbers_disturbed() {
    let site = Site::new();
    site.sh(&format!(
        "rm calc.py; git -c safe.directory='*' clone -q --bare '{}' ../history",
        env!("CARGO_MANIFEST_DIR")
    ));
    let git = |arguments: &str| site.sh(&format!("git --git-dir ../history {arguments}"));
    let commits = git("rev-list --first-parent --reverse -n 100 HEAD");
    let mut previous = git(&format!(
        "rev-parse -q --verify {}^ || git hash-object -t tree /dev/null",
        commits.lines().next().unwrap()
    ))
    .trim()
    .to_owned();
    let check_out = |commit: &str, into: &str| {
        git(&format!("archive {commit} | tar -x --no-same-permissions -C {into} || true"))
    };
    check_out(&previous, ".");
    let header = regex::Regex::new(r"(?m)^@@ -(\d+)\S* \S+ @@").unwrap();
    let mut random = fastrand::Rng::with_seed(3);
    for commit in commits.lines() {
        // A patch cannot hold a binary file, and writing an `mcp.json` always asks.
        let mut copied = Vec::new();
        for line in git(&format!("diff --no-renames --numstat {previous} {commit}")).lines() {
            let path = line.rsplit('\t').next().unwrap();
            if line.starts_with("-\t-\t") || path.ends_with("mcp.json") {
                copied.push(path.to_owned());
            }
        }
        let diff = git(&format!(
            "diff -M {previous} {commit} -- . {}",
            copied.iter().map(|path| format!("':!{path}' ")).collect::<String>()
        ));
        let disturbed = header.replace_all(&diff, |found: &regex::Captures| {
            format!(
                "@@ -{},{} +1,1 @@",
                found[1].parse::<usize>().unwrap().saturating_add_signed(random.isize(-3..=3)),
                random.u8(..)
            )
        });
        let results =
            site.turn(&["--approve", "edits"], (!diff.is_empty()).then(|| patch(&disturbed)));
        site.sh("rm -rf ../expected; mkdir ../expected");
        check_out(commit, "../expected");
        for path in &copied {
            site.sh(&format!(
                "mkdir -p $(dirname {path}); cp ../expected/{path} {path} || rm {path}"
            ));
        }
        site.sh("find . -mindepth 1 -type d -empty -delete");
        assert!(site.tree() == tree(&site.root.join("expected")), "{commit}: {results:?}");
        previous = commit.to_owned();
    }
}

#[test]
fn a_file_is_replaced_only_once_all_its_lines_were_read() {
    let site = Site::new();
    site.sh("seq 9 > f");
    let part =
        |offset, limit| call("read_file", json!({"path": "f", "offset": offset, "limit": limit}));
    let results = site.act([
        part(1, 2),
        part(6, 9),
        create("f", "x"),
        part(3, 4),
        part(7, 9),
        create("f", "x"),
    ]);
    has(&results[2], "not seen all of it");
    assert_eq!(site.read("f"), "x");
}

#[test]
fn a_plain_word_given_as_a_key_garbles_no_file() {
    let mut site = Site::new();
    site.set("CHAT_API_KEY", "placeholder");
    site.write("f", "<input placeholder=x>");
    assert_eq!(site.act([read("f")]), ["<input placeholder=x>"]);
}

#[test]
fn a_file_that_moves_can_stop_being_executable() {
    let site = Site::new();
    site.sh("chmod 755 calc.py");
    site.act([patch(
        "diff --git a/calc.py b/sum.py\nold mode 100755\nnew mode 100644\n\
         rename from calc.py\nrename to sum.py\n",
    )]);
    assert_eq!(site.sh("stat -c %a sum.py"), "644\n");
}

const MOVING_PATCH: &str =
    "--- a/calc.py\n+++ b/sum.py\n@@\n-    return a - b\n+    return a + b\n";

#[test]
fn the_model_is_told_of_a_move_as_a_move() {
    let results = Site::new().act([patch(MOVING_PATCH)]);
    assert_eq!(results, ["Moved calc.py to sum.py (+1 -1) at line 2."]);
}

#[test]
fn the_user_is_asked_about_a_move_as_a_move() {
    let site = Site::new();
    site.server.play([patch(MOVING_PATCH)]);
    lacks(site.ui(&["go on"]).dialog("Move calc.py to sum.py  +1 −1"), "Delete");
}
