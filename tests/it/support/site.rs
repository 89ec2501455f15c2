//! A scratch home and workspace, with every address pointed at the scripted server.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::server::Server;
use super::step::Step;

pub const KEY: &str = "sk-dummy-0123456789";
pub const ELPIS: &str = env!("CARGO_BIN_EXE_elpis");

/// The elpis that a site starts: the one in `ELPIS_TEST_BINARY`, or else the one that was built.
pub fn binary() -> String {
    let named = std::env::var_os("ELPIS_TEST_BINARY").unwrap_or(ELPIS.into());
    std::path::absolute(named).unwrap().display().to_string()
}

/// Whether this machine gives the whole sandbox. Where it does not, the tests that can do without
/// one run with it off, and the first of them says so.
pub fn has_sandbox() -> bool {
    static WHOLE: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let home = tempfile::tempdir().unwrap();
        let report = Command::new(binary())
            .arg("doctor")
            .env_clear()
            .env("HOME", home.path())
            .env("OLLAMA_HOST", "127.0.0.1:1")
            .current_dir(home.path())
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&report.stdout);
        let is_whole =
            !report.contains("no sandbox here") && !report.contains("No user namespaces");
        if !is_whole {
            // The test harness would hide what `eprintln!` prints in a test that passes.
            let warning = "warning: no Landlock or no user namespaces, so the sandbox is off";
            _ = writeln!(std::io::stderr(), "\n{warning}");
        }
        is_whole
    });
    *WHOLE
}

/// Where one test runs. `root` holds `home`, `work` and `tmp`, and goes when the site does.
pub struct Site {
    pub server: Server,
    pub root: PathBuf,
    pub home: PathBuf,
    pub work: PathBuf,
    /// The whole environment of each program that is started here.
    pub env: BTreeMap<String, String>,
    _folder: TempDir,
}

/// A program that has ended. Its status is -1 if a signal ended it.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    /// Checks the exit status.
    #[track_caller]
    pub fn ended(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.out, self.err);
        self
    }

    /// Its standard output, as JSON lines.
    pub fn lines(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Site {
    /// A site whose workspace holds `calc.py`, with an `add` that subtracts.
    pub fn new() -> Self {
        Self::under(&std::env::temp_dir())
    }

    pub fn under(parent: &Path) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let root = folder.path().canonicalize().unwrap();
        let server = Server::start();
        let home = root.join("home");
        let work = root.join("work");
        let temporary = root.join("tmp");
        for folder in [&home, &work, &temporary] {
            fs::create_dir(folder).unwrap();
        }
        let env = [
            ("PATH", std::env::var("PATH").unwrap()),
            ("HOME", home.display().to_string()),
            ("TMPDIR", temporary.display().to_string()),
            ("TERM", "xterm-256color".to_owned()),
            ("ELPIS_SANDBOX", if has_sandbox() { "workspace" } else { "off" }.to_owned()),
            ("ELPIS_RETRY_TIMEOUT", "10".to_owned()),
            ("CHAT_MODEL", "scripted".to_owned()),
            ("CHAT_BASE_URL", format!("{}/v1", server.url)),
            ("CHAT_API_KEY", KEY.to_owned()),
            ("OLLAMA_HOST", server.url.clone()),
        ];
        fs::write(
            home.join(".gitconfig"),
            "[user]\nname = Test\nemail = test@localhost\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        let site = Self {
            server,
            root,
            home,
            work,
            env: env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            _folder: folder,
        };
        site.write("calc.py", "def add(a, b):\n    return a - b\n");
        site
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.to_owned(), value.to_owned());
    }

    pub fn without_model(mut self) -> Self {
        self.env.retain(|name, _| !name.starts_with("CHAT_"));
        self
    }

    /// Writes a file, and makes its folders. Paths here and below are relative to the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The file's text, which is empty if there is no such file.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.work.join(path)).unwrap_or_default()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.work.join(path).symlink_metadata().is_ok()
    }

    pub fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(&self.env)
            .current_dir(&self.work)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// What the user does in a shell of their own.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.program("sh", &["-ec", script]).spawn().unwrap()).ended(0).out
    }

    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.program(&binary(), arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.spawn(arguments))
    }

    /// Runs elpis, and expects it to succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Ran {
        self.run(arguments).ended(0)
    }

    /// Runs elpis with this on its standard input.
    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Ran {
        let mut child = self.program(&binary(), arguments).stdin(Stdio::piped()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Ran::of(child)
    }

    /// One headless turn in which the model takes these steps. Returns its tool results.
    #[track_caller]
    pub fn turn(&self, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        self.server.play(steps);
        let lines = self.ok(&[&["exec", "--json", "do it"], flags].concat()).lines();
        lines
            .iter()
            .filter(|line| line["type"] == "tool_result")
            .map(|line| line["output"].as_str().unwrap().to_owned())
            .collect()
    }

    /// A turn with everything approved, in the latest session.
    #[track_caller]
    pub fn act(&self, steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        self.turn(&["--approve", "all", "--continue"], steps)
    }

    /// The store of the only project that elpis has seen here.
    pub fn database(&self) -> PathBuf {
        let mut projects = fs::read_dir(self.home.join(".elpis/projects")).unwrap();
        projects.next().unwrap().unwrap().path().join("memory.db")
    }

    pub fn tree(&self) -> BTreeMap<PathBuf, String> {
        tree(&self.work)
    }
}

/// Everything under a folder but `.git`: each path's mode, and its bytes or its target.
pub fn tree(root: &Path) -> BTreeMap<PathBuf, String> {
    let entries = ignore::WalkBuilder::new(root)
        .standard_filters(false)
        .filter_entry(|entry| entry.file_name() != ".git")
        .build();
    let describe = |path: &Path| {
        let mode = std::os::unix::fs::MetadataExt::mode(&path.symlink_metadata().unwrap());
        let content = fs::read_link(path)
            .map(|target| target.into_os_string().into_encoded_bytes())
            .or_else(|_| fs::read(path))
            .unwrap_or_default();
        (
            path.strip_prefix(root).unwrap().to_owned(),
            format!("{mode:o} {}", content.escape_ascii()),
        )
    };
    entries.flatten().skip(1).map(|entry| describe(entry.path())).collect()
}
