//! A scratch home and workspace, with every address pointed at the scripted server.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::server::Server;
use crate::support::step::Step;

/// The variables that programs need of the system's own.
const KEPT: &str = "PATH PATHEXT SystemRoot ComSpec ProgramFiles TEMP TMP GIT_BASH_PATH";

pub struct Site {
    pub server: Server,
    pub work: PathBuf,
    pub home: PathBuf,
    pub env: BTreeMap<&'static str, OsString>,
    _folder: TempDir,
}

pub fn elpis() -> PathBuf {
    let built = env!("CARGO_BIN_EXE_elpis").into();
    std::path::absolute(std::env::var_os("ELPIS_TEST_BINARY").unwrap_or(built)).unwrap()
}

impl Site {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let work = root.join("my work 项目");
        let home = root.join("home");
        fs::create_dir(&work).unwrap();
        fs::create_dir(&home).unwrap();
        let server = Server::start();
        let mut env = BTreeMap::from([
            ("HOME", home.clone().into()),
            ("USERPROFILE", home.clone().into()),
            ("ELPIS_SANDBOX", "off".into()),
            ("LANG", "en".into()),
            ("CHAT_MODEL", "scripted".into()),
            ("CHAT_BASE_URL", format!("{}/v1", server.url).into()),
            ("CHAT_API_KEY", "sk-dummy-0123456789".into()),
            ("OLLAMA_HOST", server.url.clone().into()),
        ]);
        for name in KEPT.split(' ') {
            if let Some(value) = std::env::var_os(name) {
                env.insert(name, value);
            }
        }
        Self { server, work, home, env, _folder: folder }
    }

    /// Paths here and below are relative to the workspace.
    pub fn write(&self, path: &str, content: &str) {
        let path = self.work.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The file's text, which is empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.work.join(path)).unwrap_or_default()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(elpis());
        command.args(arguments).env_clear().envs(&self.env).current_dir(&self.work);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs elpis, expects it to succeed, and returns its standard output.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.command(arguments).output().unwrap();
        let printed = String::from_utf8(ran.stdout).unwrap();
        assert!(ran.status.success(), "{printed}\n{}", String::from_utf8_lossy(&ran.stderr));
        printed
    }

    /// A turn with everything approved, in which the model takes these steps. Returns its tool
    /// results.
    #[track_caller]
    pub fn turn(&self, flags: &[&str], steps: impl IntoIterator<Item = Step>) -> Vec<String> {
        self.server.play(steps);
        let printed = self.ok(&[&["exec", "--json", "--approve", "all", "do it"], flags].concat());
        let mut results = Vec::new();
        for line in printed.lines() {
            let event: Value = serde_json::from_str(line).unwrap();
            if event["type"] == "tool_result" {
                results.push(event["output"].as_str().unwrap().to_owned());
            }
        }
        results
    }
}
