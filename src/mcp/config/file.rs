//! Reading a file that names servers.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde_json::{Map, Value};

use super::definition::Definition;
use super::entry::{ignored_fields, is_entry, is_named};
use super::place::{self, Format, Place};
use crate::config::{Found, FoundKind, Settings, Tree, Trust, project_root};
use crate::mcp::mend;
use crate::protocol::{Failure, MAX_INPUT_BYTES, Result};
use crate::text::t;

/// The keys under which a file lists its servers. A new file gets the first.
pub const SECTIONS: [&str; 2] = ["mcpServers", "servers"];
/// The other keys of an `mcp.json` that need no remark.
const OTHER_KEYS: [&str; 2] = ["inputs", "$schema"];

/// What one file says. A faulty entry is a problem, and does not hold back the others.
pub struct ConfigFile {
    pub found: Found,
    pub servers: Vec<Definition>,
    /// Whether it is another agent's, and so is never changed.
    pub is_imported: bool,
    /// Present if the file is a project's and would start a server.
    pub trust: Option<TrustRequest>,
}

/// What the user has to agree to before a project's servers start.
pub struct TrustRequest {
    pub trust: Trust,
    /// The servers as the user is shown them, one a line.
    pub servers: String,
}

pub fn survey(settings: &Settings) -> Vec<Found> {
    load(settings).into_iter().map(|file| file.found).collect()
}

/// The files that say something about servers, in order of precedence.
pub fn load(settings: &Settings) -> Vec<ConfigFile> {
    let mut files = Vec::new();
    for place in place::all(settings) {
        let mut file = ConfigFile {
            found: Found::new(FoundKind::Servers, place.path.clone()),
            servers: Vec::new(),
            is_imported: place.format != Format::Own,
            trust: None,
        };
        if let Err(failure) = file.read(&place, settings) {
            file.found.problems.push(failure.message);
        }
        if !file.servers.is_empty() || !file.found.problems.is_empty() {
            files.push(file);
        }
    }
    files
}

impl ConfigFile {
    fn read(&mut self, place: &Place, settings: &Settings) -> Result<()> {
        let Some(tree) = read_tree(place, settings)? else { return Ok(()) };
        let entries = match place.format {
            Format::Own | Format::Editor => self.entries(&tree)?,
            Format::Codex => tree.root["mcp_servers"].as_object().cloned().unwrap_or_default(),
            Format::Claude => claudes_entries(&tree.root, &settings.workspace),
        };
        let mut shown = Vec::new();
        for (name, written) in &entries {
            for field in ignored_fields(written) {
                self.found.ignored.push(format!("{name}.{field}"));
            }
            match Definition::read(name, written, place, &tree) {
                Ok(server) => {
                    if !server.outline.disabled {
                        shown.push(server.describe());
                    }
                    self.servers.push(server);
                }
                Err(problem) => self.found.problems.push(problem),
            }
        }
        self.found.count = shown.len();
        if place.is_projects && !shown.is_empty() {
            let servers = shown.join("\n");
            let trust = Trust::new(&settings.home, "mcp", &place.path, &servers);
            self.trust = Some(TrustRequest { trust, servers });
        }
        Ok(())
    }

    /// The entries in the sections of an `mcp.json`, and at its top level. An empty file has none,
    /// and is not a problem.
    fn entries(&mut self, tree: &Tree) -> Result<Map<String, Value>> {
        let no_section = || Failure::settings(tree.problem("", t!("mcp.no_section")));
        let mut entries = Map::new();
        if tree.root.is_null() {
            return Ok(entries);
        }
        let mut has_section = false;
        for (key, value) in tree.root.as_object().ok_or_else(no_section)? {
            if is_section(key)
                && let Some(section) = value.as_object()
            {
                has_section = true;
                entries.extend(section.clone());
            } else if is_entry(value) {
                entries.entry(key).or_insert_with(|| value.clone());
            } else if !OTHER_KEYS.contains(&key.as_str()) {
                self.found.ignored.push(key.clone());
            }
        }
        if !has_section && entries.is_empty() && !self.found.ignored.is_empty() {
            return Err(no_section());
        }
        Ok(entries)
    }
}

pub fn is_section(key: &str) -> bool {
    SECTIONS.iter().any(|section| is_named(key, section))
}

fn read_tree(place: &Place, settings: &Settings) -> Result<Option<Tree>> {
    let path = &place.path;
    if place.format == Format::Claude {
        return read_claudes_state(path);
    }
    // Older settings name the default file whether or not there is one.
    let is_expected =
        settings.mcp_file.as_ref() == Some(path) && *path != settings.workspace.join("mcp.json");
    if is_expected && !path.exists() {
        return Err(Failure::settings(t!("settings.no_file", path = path.display())));
    }
    Tree::read(path)
}

/// It outgrows any file of settings, and holds prompts that were cut in mid-character.
fn read_claudes_state(path: &Path) -> Result<Option<Tree>> {
    let file = match File::open(path) {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(Failure::io(path, error)),
    };
    let mut bytes = Vec::new();
    let mut limited = file.take(MAX_INPUT_BYTES as u64 + 1);
    limited.read_to_end(&mut bytes).map_err(|error| Failure::io(path, error))?;
    if bytes.len() > MAX_INPUT_BYTES {
        return Err(Failure::settings(t!("mcp.too_large", path = path.display())));
    }
    let text = mend::json(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'));
    Tree::parse(path, text).map(Some)
}

/// The user's servers for all projects, and over them those for this one.
fn claudes_entries(state: &Value, workspace: &Path) -> Map<String, Value> {
    let project = |folder: &Path| &state["projects"][folder.to_string_lossy().as_ref()];
    let scopes = [state, project(&project_root(workspace)), project(workspace)];
    let mut entries = Map::new();
    for scope in scopes {
        entries.extend(scope["mcpServers"].as_object().cloned().unwrap_or_default());
    }
    for scope in scopes {
        for name in scope["disabledMcpServers"].as_array().into_iter().flatten() {
            if let Some(Value::Object(entry)) = entries.get_mut(name.as_str().unwrap_or_default()) {
                entry.insert("disabled".to_owned(), true.into());
            }
        }
    }
    entries
}
