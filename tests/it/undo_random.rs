//! Seeded sequences of changes, after whose undo nothing is lost.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::*;
use crate::undo_git::git_state;

/// `n` and `n/m` are new. `.env`, `data` and `*.local` are ignored, and `lib` is a repository.
const NAMES: [&str; 15] = [
    "a",
    "b",
    "d",
    "d/a",
    "d/e",
    "d/e/b",
    "l",
    "n",
    "n/m",
    "empty",
    "data",
    "data/a",
    "a.local",
    "d/b.local",
    "lib/a",
];
const GIT_COMMANDS: [&str; 7] = [
    "git add a b d; git commit -qm step",
    "git reset -q --hard",
    "git clean -fdxq -e large",
    "git stash -q",
    "git checkout -q -B other",
    "git branch -D spare",
    "git tag -f mark",
];
const FLAGS: [&str; 6] = ["--approve", "all", "--sandbox", "off", "-s", "ours"];

/// Every file has a line of its own, by which its content can be found again.
fn workspace(has_git: bool) -> Site {
    let site = Site::new();
    site.sh("mkdir -p d/e empty data; printf 'x a\\r\\n' > a; chmod 600 a; ln -s a l
        for file in b d/a d/e/b data/a a.local d/b.local .env; do echo x $file > $file; done
        chmod 755 b; echo x odd > \"$(printf 'odd\\377')\"
        printf '.env\\ndata\\n*.local\\nlarge\\n' > .gitignore");
    if has_git {
        site.sh("git init -q; git add .; git commit -qm start; git gc -q; git branch spare
            echo dirty >> d/a");
    }
    site.sh("git init -q lib; cd lib; echo x lib > a; git add a; git commit -qm inner");
    site
}

fn covered_step(random: &mut fastrand::Rng, has_git: bool) -> Step {
    let x = NAMES[random.usize(..NAMES.len())];
    let y = NAMES[random.usize(..NAMES.len())];
    let word = random.u32(..);
    match random.u8(..if has_git { 16 } else { 12 }) {
        0 => read(x).with(create(x, &format!("x {word}\n"))),
        1 => edit(x, "x", &format!("x{word}")),
        2 => call("delete_file", json!({"path": x})),
        3 => shell(&format!("rm -r {x} odd*")),
        4 => shell(&format!("mv {x} {y}")),
        5 => shell(&format!("rm -r {x}; ln -s {y} {x}")),
        6 => shell(&format!("chmod 7{}0 {x}", word % 8)),
        7 => shell(&format!("rm {x}; mkdir -p {x}/sub")),
        8 => shell(&format!("sed -i s/x/y/ {x}; cp -R {x} {y}")),
        9 => shell(&format!("rm -r {x}; echo x > {x}")),
        10 => shell("mv lib vendored || mv vendored lib"),
        11 => shell(&format!("echo {word} >> {x}")),
        _ => shell(GIT_COMMANDS[random.usize(..GIT_COMMANDS.len())]),
    }
}

#[test]
fn any_sequence_of_covered_changes_is_undone_byte_for_byte() {
    for seed in 0..seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let has_git = seed % 3 != 0;
        let site = workspace(has_git);
        let state = || {
            let nested = site.sh("find . -mindepth 2 -name .git");
            (site.tree(), nested, has_git.then(|| git_state(&site)))
        };
        let mut states = vec![state()];
        for turn in 0..2 {
            let steps = (0..6).map(|_| covered_step(&mut random, has_git));
            site.turn(&FLAGS, steps.chain([create(&format!("turn{turn}"), "")]));
            states.push(state());
        }
        let undo: &[&str] = &["undo", "--yes", "--git"];
        let redo: &[&str] = &["redo", "--yes"];
        for (command, expected) in [(undo, 1), (undo, 0), (redo, 1), (redo, 2), (undo, 1)] {
            let said = site.ok(command).err;
            assert_eq!(state(), states[expected], "seed {seed}, {command:?} to {expected}: {said}");
        }
    }
}

/// Takes content across the edge of what is covered, or destroys what lies beyond it.
fn risky_step(random: &mut fastrand::Rng) -> Step {
    let x = NAMES[random.usize(..NAMES.len())];
    let only = format!("large/only{}", random.u8(..3));
    shell(&match random.u8(..6) {
        0 => format!("mv {only} {x}"),
        1 => format!("mv {x} large/"),
        2 => format!("cat {only} >> {x} && rm -r large"),
        3 => format!("cp {only} copied && rm -r large"),
        4 => "mv large shown".to_owned(),
        _ => format!("mv ../outside {x}"),
    })
}

/// The lines of every file in the workspace.
fn lines(site: &Site) -> BTreeSet<String> {
    let all = site.sh("find . -name .git -prune -o -type f -size +0 -exec cat {} +");
    all.lines().map(str::to_owned).collect()
}

/// Has the session `theirs` write two files while a command of ours is running.
fn write_beside_our_command(site: &Site, running: std::process::Child) {
    assert!(eventually(|| site.root.join("waiting").exists()));
    site.server.play([create("edited", "their edit\n"), shell("echo their command > written")]);
    site.ok(&["exec", "--approve", "all", "--sandbox", "off", "-s", "theirs", "go"]);
    site.write("../go-on", "");
    Ran::of(running).ended(0);
}

#[test]
fn no_sequence_of_changes_lets_undo_lose_content() {
    for seed in 0..seeds(10) {
        let mut random = fastrand::Rng::with_seed(seed);
        let site = workspace(true);
        let covered = lines(&site);
        site.sh("echo outside > ../outside; mkdir large; cd large; touch $(seq 1001)
            for n in 0 1 2; do echo only $n > only$n; done");
        let mut steps = Vec::new();
        for _ in 0..3 {
            steps.extend([covered_step(&mut random, true), risky_step(&mut random)]);
        }
        steps.push(shell("touch ../waiting; until [ -e ../go-on ]; do sleep 0.02; done"));
        site.server.play(steps);
        write_beside_our_command(&site, site.spawn(&[&["exec"], &FLAGS[..], &["go"]].concat()));

        let mut expected = lines(&site);
        expected.retain(|line| ["only", "outside", "their"].iter().any(|it| line.starts_with(it)));
        assert!(expected.contains("their edit") && expected.contains("their command"));
        let said = site.ok(&["undo", "--yes", "--git", "-s", "ours"]).err;
        // What was overwritten by a file that has to stay is named, and can be had by ticking it.
        if !said.contains("Left, since") {
            expected.extend(covered);
        }
        let lost: Vec<_> = expected.difference(&lines(&site)).cloned().collect();
        assert!(lost.is_empty(), "seed {seed} lost {lost:?}: {said}");
    }
}

fn seeds(usual: u64) -> u64 {
    std::env::var("ELPIS_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}
