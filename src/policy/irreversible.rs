//! Telling from its text that a command may do what undo cannot take back.

use std::path::Path;

use super::access::{Access, Touch};
use super::permissions::Policy;
use super::shell::{SimpleCommand, Word};

/// Programs, each with the subcommands by which it publishes something or destroys history.
const ONE_WAY: [(&str, &[&str]); 13] = [
    ("git", &["push", "send-email", "gc", "prune", "filter-branch", "filter-repo", "expire"]),
    ("npm", &["publish", "unpublish", "deprecate"]),
    ("pnpm", &["publish"]),
    ("yarn", &["publish"]),
    ("cargo", &["publish", "yank"]),
    ("twine", &["upload"]),
    ("poetry", &["publish"]),
    ("uv", &["publish"]),
    ("gem", &["push", "yank"]),
    ("mvn", &["deploy"]),
    ("docker", &["push"]),
    ("terraform", &["apply", "destroy"]),
    ("gh", &["create", "merge", "close", "delete", "edit", "comment"]),
];
const REMOVERS: [&str; 6] = ["rm", "unlink", "shred", "truncate", "dd", "rsync"];
/// Programs that write over what their operands name.
const WRITERS: [&str; 12] = [
    "cp", "mv", "ln", "install", "tee", "sponge", "patch", "gzip", "gunzip", "bzip2", "xz",
    "dos2unix",
];
/// Programs that do so with an option: its letter, and its long name.
const WRITERS_BY_OPTION: [(&str, char, &str); 5] = [
    ("sed", 'i', "--in-place"),
    ("perl", 'i', "--in-place"),
    ("sort", 'o', "--output"),
    ("curl", 'o', "--output"),
    ("wget", 'O', "--output-document"),
];

fn literals(command: &SimpleCommand) -> impl Iterator<Item = &str> {
    command.words.iter().skip(1).filter_map(Word::literal)
}

fn is_one_way(command: &SimpleCommand) -> bool {
    let Some((_, subcommands)) =
        ONE_WAY.iter().find(|(name, _)| *name == command.plain_name().as_str())
    else {
        return false;
    };
    // A later word is a message or a name, as in `git commit -m push` and `git stash push`.
    let mut words = literals(command).take_while(|word| !["commit", "stash", "run"].contains(word));
    words.any(|word| subcommands.contains(&word))
}

/// Undo does not keep git's settings, and these decide where the user's next push goes.
fn changes_remote(command: &SimpleCommand) -> bool {
    let words: Vec<&str> = literals(command).collect();
    let is_change = |pair: &[&str]| {
        pair[0] == "remote" && ["add", "set-url", "rename", "remove", "rm"].contains(&pair[1])
    };
    command.plain_name().as_str() == "git" && words.windows(2).any(is_change)
}

fn overwrites(command: &SimpleCommand) -> bool {
    let name = command.plain_name();
    let Some((_, letter, long)) = WRITERS_BY_OPTION.iter().find(|(known, ..)| *known == name)
    else {
        return WRITERS.contains(&name.as_str());
    };
    let is_short = |word: &str| word.starts_with('-') && !word.starts_with("--");
    literals(command)
        .any(|word| word.starts_with(long) || (is_short(word) && word.contains(*letter)))
}

/// Whether the path, which may be a pattern, is this place or is above or below it.
fn reaches(path: &Path, place: &Path) -> bool {
    let pattern =
        globset::GlobBuilder::new(&path.to_string_lossy()).literal_separator(true).build();
    let matches = |glob: globset::Glob| {
        let matcher = glob.compile_matcher();
        place.ancestors().any(|above| matcher.is_match(above))
    };
    let is_pattern = path.to_string_lossy().contains(['*', '?', '[', '{']);
    place.starts_with(path) || path.starts_with(place) || (is_pattern && pattern.is_ok_and(matches))
}

fn cleans(command: &SimpleCommand) -> bool {
    command.plain_name().as_str() == "git" && literals(command).any(|word| word == "clean")
}

fn removes(command: &SimpleCommand) -> bool {
    let deletes =
        command.plain_name().as_str() == "find" && literals(command).any(|word| word == "-delete");
    REMOVERS.contains(&command.plain_name().as_str()) || deletes || cleans(command)
}

impl Access {
    /// Whether it is meant to go on after the call: by request, or by a `&` that nothing ends.
    fn starts_job(&self) -> bool {
        let forks = self.script.as_ref().is_some_and(|script| script.forks);
        let ends_it = |command: &SimpleCommand| {
            matches!(command.plain_name().as_str(), "wait" | "kill" | "pkill")
        };
        self.background || (forks && !self.commands().iter().any(ends_it))
    }

    /// Whether more of `Policy::uncovered` matters to it than the workspace itself.
    pub fn may_destroy(&self) -> bool {
        self.commands().iter().any(|command| removes(command) || overwrites(command))
            || self.paths.iter().any(|(touch, _)| *touch == Touch::Redirect)
    }
}

impl Policy {
    pub(super) fn is_irreversible(&self, access: &Access) -> bool {
        let named = || {
            let paths = access.paths.iter().filter(|(touch, _)| *touch != Touch::Read);
            paths.map(|(_, path)| path.as_path())
        };
        // Undo does not see what a job does between commands, or any command in an added folder.
        let is_added = |path: &Path| !path.starts_with(&self.workspace) && self.is_inside(path);
        let works_in_added = access.paths.iter().any(|(_, path)| is_added(path));
        if access.starts_job() || works_in_added || access.commands().iter().any(is_one_way) {
            return true;
        }
        if self.uncovered.contains(&self.workspace)
            || access.commands().iter().any(changes_remote)
            || self.may_overwrite_uncovered(access)
        {
            return true;
        }
        let is_uncovered = |path: &Path| {
            self.uncovered.iter().any(|place| place.starts_with(path) || path.starts_with(place))
        };
        let mut removers = access.commands().iter().filter(|command| removes(command)).peekable();
        if removers.peek().is_none() {
            let mut written = access.paths.iter().filter(|(touch, _)| *touch == Touch::Redirect);
            return written.any(|(_, path)| is_uncovered(path));
        }
        // A pattern passes over names that start with a dot, and `git clean` over repositories.
        let has_data = self.uncovered.iter().any(|place| !place.ends_with(".git"));
        let takes_anything = |command: &SimpleCommand| {
            cleans(command) || literals(command).count() + 1 < command.words.len()
        };
        named().any(is_uncovered) || (has_data && removers.any(takes_anything))
    }

    fn may_overwrite_uncovered(&self, access: &Access) -> bool {
        let writers = || access.commands().iter().filter(|command| overwrites(command));
        if writers().next().is_none() {
            return false;
        }
        let names_anything = writers().any(|command| command.words.contains(&Word::Dynamic));
        // A repository is in most folders that are copied into, and is protected by its name.
        let mut data = self.uncovered.iter().filter(|place| !place.ends_with(".git"));
        data.any(|place| {
            let mut named = access.paths.iter().filter(|(touch, _)| *touch == Touch::Mention);
            names_anything || named.any(|(_, path)| reaches(path, place))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::{Script, Verdict, Why};
    use crate::protocol::{Approve, ToolKind};

    #[test]
    fn commands_go_ahead_unless_undo_could_not_take_them_back() {
        let policy = Policy {
            approve: Approve::Commands,
            uncovered: vec!["/w/data".into(), "/w/lib/.git".into()],
            added_folders: vec!["/other".into()],
            ..Policy::for_tests()
        };
        for (line, asks) in [
            ("make test > log.txt", false),
            ("rm -r src; git commit -m push; git stash push; npm run publish", false),
            ("git branch -D old; git reset --hard", false),
            ("python3 train.py data/a.csv", false),
            ("make a & make b & wait", false),
            ("node app.js & sleep 1; curl localhost:3000; kill %1", false),
            ("make a && make b 2>&1 &> log.txt", false),
            ("(sleep 2; make) &", true),
            ("nohup node app.js > log.txt 2>&1 & echo started", true),
            ("bash -c 'make &'", true),
            ("git push origin main", true),
            ("git reflog expire --all", true),
            ("make && /usr/bin/npm publish", true),
            ("rm data/a.csv", true),
            ("rm -r lib", true),
            ("rm -r d*", true),
            ("find . -name '*.csv' -delete", true),
            ("git clean -fdx", true),
            ("make > data/a.csv", true),
            ("touch /other/a", true),
            ("cp a lib; sed -i s/a/b/ *.py; git remote -v", false),
            ("sed s/a/b/ data/a.csv > b", false),
            ("cp a data/a.csv", true),
            ("mv new/data .", true),
            ("sed -Ei.bak s/a/b/ data/a.csv", true),
            ("make | tee dat?", true),
            ("for f in a b; do ln -sf a $f; done", true),
            ("git remote set-url origin ../b", true),
        ] {
            let resolve = |folder: &Path, word: &str| folder.join(word).components().collect();
            let running =
                Access::running(Script::parse(line, &[]), Path::new("/w"), resolve, |_| false);
            let verdict = policy.judge(&Access { kind: ToolKind::Run, ..running });
            let expected = if asks { Verdict::Ask(Why::Irreversible) } else { Verdict::Allow };
            assert_eq!(verdict, expected, "{line}");
        }
    }

    #[test]
    fn any_command_asks_where_undo_covers_nothing() {
        let mut policy = Policy { approve: Approve::Commands, ..Policy::for_tests() };
        policy.uncovered = vec![policy.workspace.clone()];
        let script = Some(Script::parse("make", &[]));
        let access = Access { kind: ToolKind::Run, script, ..Access::default() };
        assert_eq!(policy.judge(&access), Verdict::Ask(Why::Irreversible));
    }
}
