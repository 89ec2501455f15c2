//! Finding the files that name servers, and reading them.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use jsonc_parser::ast::ObjectProp;
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use super::entry::Config;
use crate::config::{Layers, Secrets, Trust, files, project_root};
use crate::protocol::{Failure, Result};
use crate::text::t;
use crate::workspace::instructions::any_case;

/// The keys under which a file lists its servers. A new file gets the first.
pub const SECTIONS: [&str; 2] = ["mcpServers", "servers"];

/// What one file says. A faulty entry is a problem, and does not hold back the others.
pub struct ConfigFile {
    pub path: PathBuf,
    pub servers: Vec<Config>,
    pub problems: Vec<Failure>,
    /// Present if the file is a project's and would start a server.
    pub trust: Option<TrustRequest>,
}

/// What the user has to agree to before a project's servers start.
pub struct TrustRequest {
    pub trust: Trust,
    /// The servers as the user is shown them, one a line.
    pub servers: String,
}

/// The file to which a project's server is added.
pub fn project_file(workspace: &Path) -> PathBuf {
    let root = project_root(workspace);
    any_case(&root, "mcp.json").unwrap_or_else(|| root.join(".mcp.json"))
}

/// The files in order of precedence: the one that the settings name, the workspace's, the
/// project's, and the user's.
pub fn load(layers: &Layers) -> Vec<ConfigFile> {
    let root = project_root(&layers.workspace);
    let users = layers.home.join("mcp.json");
    let named = layers.path("MCP_FILE_PATH").ok().flatten().map(|path| layers.workspace.join(path));
    let named_by_project = layers.source("MCP_FILE_PATH").is_some_and(|source| source.is_project());

    let mut paths = Vec::from_iter(named.clone());
    for folder in [&layers.workspace, &root] {
        paths.extend(any_case(folder, "mcp.json"));
        paths.extend(any_case(folder, ".mcp.json"));
    }
    paths.push(users.clone());

    let mut loaded: Vec<ConfigFile> = Vec::new();
    for path in paths {
        if loaded.iter().any(|file| file.path == path) {
            continue;
        }
        let is_named = named.as_ref() == Some(&path);
        let lies_in_project = path.starts_with(&root) && path != users;
        let is_projects = lies_in_project || (is_named && named_by_project);
        let mut problems = Vec::new();
        // Older settings name the default file whether or not there is one.
        if is_named && !path.exists() && path != layers.workspace.join("mcp.json") {
            problems.push(Failure::settings(t!("settings.no_file", path = path.display())));
        }
        let mut file = ConfigFile { path, servers: Vec::new(), problems, trust: None };
        if let Err(problem) = file.read(layers, is_projects) {
            file.problems.push(problem);
        }
        loaded.push(file);
    }
    loaded
}

impl ConfigFile {
    fn read(&mut self, layers: &Layers, is_projects: bool) -> Result<()> {
        let Some(text) = files::read_text(&self.path)? else { return Ok(()) };
        let entries = entries(&self.path, &text)?;
        let secrets = Secrets::find(layers).variables();
        let lookup = |name: &str| match name.trim_start_matches("env:") {
            "workspaceFolder" => Some(layers.workspace.display().to_string()),
            // A repository does not get to say where the user's key goes.
            name if is_projects && secrets.iter().any(|secret| secret == name) => None,
            name => layers.text(name).ok().flatten(),
        };
        let mut shown = Vec::new();
        for entry in entries {
            let name = entry.name.as_str();
            let written = Value::from(entry.value);
            match Config::parse(name, &written, &layers.workspace, lookup) {
                Ok(server) => {
                    if !server.disabled {
                        shown.push(server.describe(&written));
                    }
                    self.servers.push(server);
                }
                Err(cause) => {
                    let line = text[..entry.range.start].matches('\n').count() + 1;
                    self.problems.push(problem(&self.path, line, format!("{name}: {cause}")));
                }
            }
        }
        if is_projects && !shown.is_empty() {
            let servers = shown.join("\n");
            let trust = Trust::new(&layers.home, "mcp", &self.path, &servers);
            self.trust = Some(TrustRequest { trust, servers });
        }
        Ok(())
    }
}

/// The entries of all the file's sections. An empty file has none, and is not a problem.
fn entries<'a>(path: &Path, text: &'a str) -> Result<Vec<ObjectProp<'a>>> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default())
            .map_err(|error| problem(path, error.line_display(), error.kind()))?;
    let Some(root) = parsed.value else { return Ok(Vec::new()) };
    let no_section = || problem(path, 1, t!("mcp.no_section"));
    let root = root.as_object().ok_or_else(no_section)?;
    let sections: Vec<_> = root
        .properties
        .iter()
        .filter(|field| is_section(field.name.as_str()))
        .filter_map(|field| field.value.as_object())
        .collect();
    if sections.is_empty() && !root.properties.is_empty() {
        return Err(no_section());
    }
    Ok(sections.iter().flat_map(|section| section.properties.clone()).collect())
}

/// Letter case and underscores make no difference.
pub fn is_section(name: &str) -> bool {
    SECTIONS.iter().any(|section| section.eq_ignore_ascii_case(&name.replace('_', "")))
}

pub fn problem(path: &Path, line: usize, cause: impl Display) -> Failure {
    Failure::settings(t!("mcp.bad_file", path = path.display(), line = line, cause = cause))
}
