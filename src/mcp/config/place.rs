//! Where the files that name servers are.

use std::path::{Path, PathBuf};

use crate::config::{Settings, project_root};
use crate::workspace::instructions::any_case;

/// Other agents' files in a project's folder.
const IMPORTED: [(&str, Format); 3] = [
    (".vscode/mcp.json", Format::Editor),
    (".cursor/mcp.json", Format::Editor),
    (".codex/config.toml", Format::Codex),
];

/// A file that may name servers.
#[derive(Clone)]
pub struct Place {
    pub path: PathBuf,
    pub format: Format,
    /// Where its servers start, and their relative paths too.
    pub folder: PathBuf,
    /// A project's file needs trust, and cannot name elpis's keys.
    pub is_projects: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    /// The only one that elpis changes.
    Own,
    /// The same, in the folder of VS Code or Cursor.
    Editor,
    /// Codex's `config.toml`, in which `${` means nothing.
    Codex,
    /// Claude Code's `.claude.json`, which holds all its state.
    Claude,
}

/// The file to which a project's server is added.
pub fn project_file(workspace: &Path) -> PathBuf {
    let root = project_root(workspace);
    any_case(&root, "mcp.json").unwrap_or_else(|| root.join(".mcp.json"))
}

/// In order of precedence: the file that the settings name, the project's from the workspace
/// upwards, and the user's.
pub fn all(settings: &Settings) -> Vec<Place> {
    let root = project_root(&settings.workspace);
    let users = users_places(settings);
    let mut places = projects_places(settings, &root);
    places.retain(|place| users.iter().all(|own| own.path != place.path));
    places.extend(users);

    let Some(path) = &settings.mcp_file else { return places };
    let mut named = match places.iter().position(|place| place.path == *path) {
        Some(known) => places.remove(known),
        None => Place {
            path: path.clone(),
            format: Format::Own,
            folder: settings.workspace.clone(),
            is_projects: path.starts_with(&root),
        },
    };
    named.is_projects |= settings.project_names_mcp_file;
    places.insert(0, named);
    places
}

fn projects_places(settings: &Settings, root: &Path) -> Vec<Place> {
    let mut places = Vec::new();
    for folder in settings.workspace.ancestors().take_while(|folder| folder.starts_with(root)) {
        let place = |path, format| Place { path, format, folder: folder.into(), is_projects: true };
        for name in ["mcp.json", ".mcp.json"] {
            places.extend(any_case(folder, name).map(|path| place(path, Format::Own)));
        }
        if settings.imports.is_on {
            places.extend(IMPORTED.map(|(name, format)| place(folder.join(name), format)));
        }
    }
    places
}

fn users_places(settings: &Settings) -> Vec<Place> {
    let folder = &settings.workspace;
    let place = |path, format| Place { path, format, folder: folder.clone(), is_projects: false };
    let mut places = vec![place(settings.home.join("mcp.json"), Format::Own)];
    if let Some(claude) = &settings.imports.claude {
        // It lies beside Claude Code's usual folder, and inside one that was chosen.
        let mut path = claude.join(".claude.json");
        if claude.ends_with(".claude") && !path.exists() {
            path = claude.with_file_name(".claude.json");
        }
        places.push(place(path, Format::Claude));
    }
    if let Some(codex) = &settings.imports.codex {
        places.push(place(codex.join("config.toml"), Format::Codex));
    }
    places
}
