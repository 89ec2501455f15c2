//! Telling a test or build run from its words, and how much it covers.

use std::path::{Path, PathBuf};

use crate::text::is_among;

/// What starts another program in a project's environment.
const LAUNCHERS: [&str; 12] = [
    "bundle exec",
    "bunx",
    "hatch run",
    "npx",
    "pdm run",
    "pipenv run",
    "pnpm exec",
    "poetry run",
    "python -m",
    "uv run",
    "uvx",
    "yarn exec",
];
const INTERPRETERS: &str = "bash node python ruby sh";
const TESTS: &str = "ava,bats,bazel test,bun test,busted,cargo nextest,cargo test,ctest,\
    dart test,deno test,dotnet test,flutter test,go test,jest,mix test,mocha,node --test,phpunit,\
    playwright test,py.test,pytest,rspec,swift test,tap,tape,unittest,vitest,zig test,python manage.py test";
const BUILDS: &str = "bazel build,cargo build,cargo check,cargo clippy,cmake --build,dotnet build,\
    go build,go vet,mypy,ninja,pyright,swift build,tsc,zig build";
/// Programs that run a project's own tasks, which say by their names what they do.
const TASK_RUNNERS: &str = "bun gradle gradlew just make mise mvn mvnw npm pnpm rake task yarn";
const TEST_TASKS: [&str; 5] = ["test", "check", "ci", "verify", "spec"];
const BUILD_TASKS: [&str; 6] = ["build", "compile", "typecheck", "type-check", "package", "all"];
/// What runs a project's tests, and the runners that it may stand for. Any other stands for all.
const ECOSYSTEMS: [(&str, &str); 4] = [
    ("bun npm pnpm yarn", "ava bun jest mocha node npm pnpm tap tape vitest yarn"),
    ("nox tox", "py.test pytest python unittest"),
    ("gradle gradlew mvn mvnw", "gradle gradlew mvn mvnw"),
    ("rake", "rake rspec ruby"),
];
/// Arguments that leave out no test.
const NOT_NARROWING: &str = "- -- . ./... discover run -race -count --all \
    --all-features --all-targets --ci --color --cov --coverage --disable-warnings --locked --maxfail \
    --no-fail-fast --no-header --noEmit --nocapture --offline --quiet --release --reporter --run \
    --silent --tb --timeout --verbose --workspace";
/// The same for the options that take the next word.
const WITH_VALUE: &str = "--jobs --maxfail --reporter --tb --timeout -W -j -n -timeout";
/// With one of these, nothing is run.
const DRY: [&str; 8] =
    ["--help", "-h", "--version", "--collect-only", "--co", "--list", "--no-run", "--dry-run"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Build,
    Test,
    /// A task of the project's that runs its tests, with whatever runner.
    Suite,
}

/// One run of tests, or one build.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub kind: Kind,
    /// Such as `pytest` or `cargo test`.
    runner: String,
    /// The arguments that choose what is run. With none, it is all.
    selectors: Vec<String>,
    folder: PathBuf,
}

impl Check {
    /// A command that the user has called a check.
    pub fn named(command: &str) -> Self {
        // The quotes keep it from being taken for a runner.
        let runner = format!("\"{command}\"");
        Self { kind: Kind::Suite, runner, selectors: Vec::new(), folder: PathBuf::new() }
    }

    /// The same check, run in this folder.
    pub fn within(self, folder: PathBuf) -> Self {
        Self { folder, ..self }
    }

    pub fn of(words: &[&str]) -> Option<Self> {
        let words = without_launcher(words);
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        let only_pretends = matches!(words[..], ["make" | "just", ..])
            && words.iter().any(|word| matches!(*word, "-n" | "-i" | "-q" | "-t"));
        if only_pretends || words.iter().any(|word| DRY.contains(word)) {
            return None;
        }
        let (kind, length) = runner(&words).or_else(|| task(&words))?;
        let selectors = selectors(words[0], &words[length..]);
        let mut runner: Vec<&str> =
            words[..length].iter().copied().filter(|it| *it != "run").collect();
        if runner == ["npm", "t"] {
            runner = vec!["npm", "test"];
        }
        Some(Self { kind, runner: runner.join(" "), selectors, folder: PathBuf::new() })
    }

    /// A script that lies among the tests, and so may be a test or only a helper of theirs.
    pub fn of_script_among_tests(words: &[&str]) -> Option<Self> {
        let words = without_launcher(words);
        let [program, script, arguments @ ..] = &words[..] else { return None };
        if !is_among(INTERPRETERS, program) || !is_test_file(Path::new(script)) {
            return None;
        }
        let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
        let runner = format!("{program} {script}");
        let selectors = selectors(program, &arguments);
        Some(Self { kind: Kind::Test, runner, selectors, folder: PathBuf::new() })
    }

    /// Whether this runs all that the other did.
    pub fn covers(&self, other: &Self) -> bool {
        if self.folder != other.folder {
            // A runner finds the tests beneath its folder. A task or a script may be another one.
            let searches = TESTS.split(',').any(|runner| runner == self.runner);
            let is_above = other.folder.starts_with(&self.folder) && self.selectors.is_empty();
            return searches && is_above && self.runner == other.runner;
        }
        if self.names_script_of(other) {
            return true;
        }
        if self.runner != other.runner {
            let is_wider = match (self.kind, other.kind) {
                (Kind::Suite, Kind::Test) => self.stands_for(other),
                (Kind::Test, Kind::Build) => self.program() == other.program(),
                _ => false,
            };
            return is_wider && self.selectors.is_empty();
        }
        let holds = |wider: &String, narrower: &String| {
            let rest = narrower.strip_prefix(wider.trim_end_matches('/'));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':', '.', '[']))
        };
        let has_option = |check: &Self| check.selectors.iter().any(|word| word.starts_with('-'));
        let is_looser =
            self.selectors.iter().all(|own| other.selectors.iter().any(|it| holds(own, it)));
        // The folder of tests holds all that a run with no path finds.
        let is_usual_folder =
            |path: &String| matches!(path.trim_end_matches('/'), "test" | "tests");
        if matches!(&self.selectors[..], [only] if is_usual_folder(only))
            && other
                .selectors
                .first()
                .is_none_or(|first| first.starts_with('-') || !first.contains(['/', '.']))
            && !other.selectors.iter().any(|word| word.contains('/'))
        {
            return true;
        }
        let has_paths = !other.selectors.is_empty() && !has_option(other);
        if has_paths && !self.selectors.is_empty() {
            !has_option(self)
                && other.selectors.iter().all(|it| self.selectors.iter().any(|own| holds(own, it)))
        } else {
            is_looser
        }
    }

    /// Whether the other ran a script by itself, which this runner is given by its path or a glob.
    fn names_script_of(&self, other: &Self) -> bool {
        let Some((program, script)) = other.runner.split_once(' ') else { return false };
        let script = script.trim_start_matches("./");
        let names_it = |selector: &String| match selector.split_once('*') {
            Some((start, rest)) => {
                let end = rest.rsplit('*').next().unwrap_or_default();
                let middle = script.strip_prefix(start).and_then(|it| it.strip_suffix(end));
                middle.is_some_and(|middle| rest.starts_with('*') || !middle.contains('/'))
            }
            None => selector == script,
        };
        self.kind == Kind::Test
            && is_among(INTERPRETERS, program)
            && self.selectors.iter().any(names_it)
            && !self.selectors.iter().any(|word| word.starts_with('-'))
    }

    fn program(&self) -> &str {
        self.runner.split(' ').next().unwrap_or_default()
    }

    /// Whether this suite runs the other's tests. A task called `check` may only check types.
    fn stands_for(&self, other: &Self) -> bool {
        let runs_tests = self.runner.ends_with(" test") || self.runner == self.program();
        match ECOSYSTEMS.iter().find(|(suites, _)| is_among(suites, self.program())) {
            Some((_, runners)) => runs_tests && is_among(runners, other.program()),
            None => runs_tests && is_among(TASK_RUNNERS, self.program()),
        }
    }
}

/// Those of a runner's arguments that choose what is run.
fn selectors(program: &str, arguments: &[&str]) -> Vec<String> {
    let mut selectors = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        let is_setting = matches!((program, *word), ("pytest", "-p") | ("unittest", "-t"));
        if is_setting || is_among(WITH_VALUE, word) {
            words.next();
            continue;
        }
        let letters = word.strip_prefix('-').filter(|letters| !letters.starts_with('-'));
        let is_about_output = letters.is_some_and(|letters| {
            letters.chars().all(|c| "qsvxjAa".contains(c) || c.is_ascii_digit())
                || matches!(letters, "ra" | "rA" | "rf" | "rfE" | "rs")
        });
        if !is_about_output && !is_among(NOT_NARROWING, word.split('=').next().unwrap_or_default())
        {
            selectors.push(word.trim_start_matches("./").trim_end_matches("...").to_owned());
        }
    }
    selectors
}

/// The words from the program that does the work on, without its folder or its version.
fn without_launcher(words: &[&str]) -> Vec<String> {
    let Some((program, rest)) = words.split_first() else { return Vec::new() };
    let name = program.rsplit('/').next().unwrap_or_default();
    let name = if name.starts_with("python") { "python" } else { name };
    let rest = if name == "python" { without_pythons_options(rest) } else { rest };
    let all: Vec<&str> = std::iter::once(name).chain(rest.iter().copied()).collect();
    match LAUNCHERS.iter().find_map(|launcher| starts_with(&all, launcher)) {
        Some(length) => {
            let options = all[length..].iter().take_while(|word| word.starts_with('-')).count();
            without_launcher(&all[length + options..])
        }
        None => all.into_iter().map(str::to_owned).collect(),
    }
}

fn without_pythons_options<'a>(words: &'a [&'a str]) -> &'a [&'a str] {
    match words {
        ["-m" | "-c", ..] => words,
        ["-W" | "-X", _, rest @ ..] => without_pythons_options(rest),
        [option, rest @ ..] if option.starts_with('-') => without_pythons_options(rest),
        _ => words,
    }
}

/// The number of words in the phrase, if they start with it.
fn starts_with(words: &[&str], phrase: &str) -> Option<usize> {
    let phrase: Vec<&str> = phrase.split(' ').collect();
    words.starts_with(&phrase).then_some(phrase.len())
}

/// The kind of a runner, and the number of its words.
fn runner(words: &[&str]) -> Option<(Kind, usize)> {
    let among = |list: &str| list.split(',').find_map(|phrase| starts_with(words, phrase));
    // By its name alone, since a folder of tests also holds their helpers.
    let is_test_script = |word: &&str| {
        let name = word.rsplit('/').next().unwrap_or_default();
        name.contains('.') && is_test_file(Path::new(name))
    };
    match words {
        ["tox" | "nox", ..] => Some((Kind::Suite, 1)),
        ["make"] => Some((Kind::Build, 1)),
        [program, script, ..] if is_among(INTERPRETERS, program) && is_test_script(script) => {
            Some((Kind::Test, 2))
        }
        [script, ..] if is_test_script(script) => Some((Kind::Test, 1)),
        _ => among(TESTS)
            .map(|length| (Kind::Test, length))
            .or(among(BUILDS).map(|it| (Kind::Build, it))),
    }
}

fn task(words: &[&str]) -> Option<(Kind, usize)> {
    TASK_RUNNERS.split(' ').find(|runner| words.first() == Some(runner))?;
    let mut at = 1;
    loop {
        at += match words[at..] {
            ["-C" | "-f" | "--prefix" | "--filter" | "--dir" | "--cwd", _, ..] => 2,
            ["-j", count, ..] if count.parse::<u32>().is_ok() => 2,
            [word, ..] if word.starts_with('-') || matches!(word, "run" | "clean") => 1,
            _ => break,
        };
    }
    let name =
        if words[..=at.min(words.len() - 1)] == ["npm", "t"] { "test" } else { *words.get(at)? };
    let family = name.split([':', '_']).next()?;
    // `npm ci` installs.
    let kind = if TEST_TASKS.contains(&name) && words[..=at] != ["npm", "ci"] {
        Kind::Suite
    } else if family == "test" || name.starts_with("test-") {
        Kind::Test
    } else if BUILD_TASKS.contains(&family) {
        Kind::Build
    } else {
        return None;
    };
    Some((kind, at + 1))
}

/// Whether a file holds tests, by the usual names.
pub fn is_test_file(path: &Path) -> bool {
    let is_folder =
        |name: &str| matches!(name, "test" | "tests" | "spec" | "__tests__" | "__snapshots__");
    let mut folders = path.parent().into_iter().flatten();
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut words = stem.split(['_', '.', '-']);
    folders.any(|folder| is_folder(&folder.to_string_lossy()))
        || words.any(|word| matches!(word, "test" | "tests" | "runtests" | "spec" | "conftest"))
        || stem.ends_with("Test")
        || stem.ends_with("Tests")
}
