//! The subagents that there are: our two, and those that files define.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::library::{entries, project_folders, read};
use crate::config::{Found, FoundKind, Settings, Tree, project_root};
use crate::protocol::{Failure, Result, Runtime, Word};
use crate::text::{self, t};
use crate::workspace::front_matter::FrontMatter;

pub const EXPLORE: &str = "explore";
pub const GENERAL: &str = "general";
/// `general`, on a copy of the checkout.
pub const ISOLATED: &str = "isolated";

const EXPLORING: &str = "Only read and search. Answer briefly, and give the path and the range of \
    lines for each finding, as in src/cart.py:40-62. Say what you looked for and did not find.";
const LONGEST_DESCRIPTION: usize = 300;
/// The fields of a Markdown definition that are honoured, or that need nothing.
const FIELDS: [&str; 12] = [
    "hooks",
    "name",
    "description",
    "tools",
    "disallowedTools",
    "model",
    "maxTurns",
    "permissionMode",
    "isolation",
    "runtime",
    "mcpServers",
    "color",
];
const CODEX_FIELDS: [&str; 6] =
    ["name", "description", "developer_instructions", "model", "sandbox_mode", "mcp_servers"];

/// One kind of subagent. It can only narrow what its session allows.
#[derive(Clone, Debug, Default)]
pub struct Definition {
    pub name: String,
    pub description: String,
    /// What is added to its system prompt.
    pub prompt: String,
    /// Its file, unless it is one of ours.
    pub path: Option<PathBuf>,
    pub is_projects: bool,
    pub only_reads: bool,
    /// Rules for the only calls that it may make. `None` lets it make any.
    pub tools: Option<Vec<String>>,
    /// Rules for the calls that it may not make.
    pub disallowed_tools: Vec<String>,
    /// MCP servers that run only while it does, each as `mcp.json` would have it.
    pub servers: Map<String, Value>,
    /// Hooks for it alone, as under `hooks` in a hooks file.
    pub hooks: Value,
    pub model: ModelWish,
    pub most_steps: Option<u64>,
    pub is_isolated: bool,
    pub runtime: Runtime,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum ModelWish {
    #[default]
    Parents,
    /// The tool model, if there is one.
    Small,
    /// At the provider of the parent's.
    Named(String),
}

impl ModelWish {
    fn parse(written: Option<&str>) -> Self {
        match written {
            None | Some("inherit" | "sonnet" | "opus" | "fable") => Self::Parents,
            Some("haiku" | "tool") => Self::Small,
            Some(name) => Self::Named(name.to_owned()),
        }
    }
}

/// Every definition, and what became of each file.
pub struct Agents {
    pub definitions: Vec<Definition>,
    pub found: Vec<Found>,
}

impl Agents {
    /// Of two with one name the first stands: ours, then the project's, then the user's.
    ///
    /// Nothing is cached. The files are few and small, and a limit that the user has just added to
    /// one should hold for the next subagent.
    pub fn load(settings: &Settings) -> Self {
        let mut agents = Self { definitions: built_in(), found: Vec::new() };
        let project = project_root(&settings.workspace);
        for (folder, root) in project_folders(settings, &project) {
            // Those in the home folder wait for the user's yes.
            let Some(root) = root else { continue };
            agents.add_folder(&folder.join(".elpis"), Some(root));
            if settings.imports.is_on {
                agents.add_folder(&folder.join(".claude"), Some(root));
                agents.add_folder(&folder.join(".codex"), Some(root));
            }
        }
        agents.add_folder(&settings.home, None);
        for folder in [&settings.imports.claude, &settings.imports.codex].into_iter().flatten() {
            agents.add_folder(folder, None);
        }
        agents
    }

    /// Models also know ours by Claude Code's names.
    pub fn find(&self, name: &str) -> Option<&Definition> {
        let named =
            |name: &str| self.definitions.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        named(name).or_else(|| match name.to_lowercase().as_str() {
            "general-purpose" | "worker" => named(GENERAL),
            "plan" | "explorer" => named(EXPLORE),
            _ => None,
        })
    }

    fn entries(&mut self, folder: PathBuf) -> Vec<PathBuf> {
        let (paths, problem) = entries(&folder);
        if let Some(problem) = problem {
            let mut found = Found::new(FoundKind::Agents, folder);
            found.problems.push(problem);
            self.found.push(found);
        }
        paths
    }

    fn add_folder(&mut self, folder: &Path, root: Option<&Path>) {
        let mut paths = self.entries(folder.join("agents"));
        // People sort them into folders, one deep.
        for group in paths.clone() {
            paths.extend(self.entries(group));
        }
        for path in paths {
            let mut found = Found::new(FoundKind::Agents, path.clone());
            let parsed = match path.extension().and_then(|extension| extension.to_str()) {
                Some("md") => from_markdown(&path, root, &mut found),
                Some("toml") => from_toml(&path, root, &mut found),
                _ => continue,
            };
            match parsed {
                Ok(Some(definition)) => self.add(definition, root.is_some(), &mut found),
                Ok(None) if found.ignored.is_empty() => continue,
                Ok(None) => {}
                Err(failure) => found.problems.push(failure.message),
            }
            self.found.push(found);
        }
    }

    fn add(&mut self, mut definition: Definition, is_projects: bool, found: &mut Found) {
        let path = &found.path;
        if definition.name.is_empty() {
            definition.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        }
        definition.name = text::one_line(&definition.name, 64);
        if self.definitions.iter().any(|known| known.name.eq_ignore_ascii_case(&definition.name)) {
            found.problems.push(t!(
                "child.name_taken",
                path = path.display(),
                name = definition.name
            ));
            return;
        }
        definition.description = text::one_line(&definition.description, LONGEST_DESCRIPTION);
        self.definitions.push(Definition { path: Some(path.clone()), is_projects, ..definition });
        found.count = 1;
    }
}

fn built_in() -> Vec<Definition> {
    let named = |name: &str| Definition {
        name: name.to_owned(),
        description: t!(&format!("child.about_{name}")),
        ..Definition::default()
    };
    vec![
        Definition {
            prompt: EXPLORING.to_owned(),
            only_reads: true,
            model: ModelWish::Small,
            ..named(EXPLORE)
        },
        named(GENERAL),
        Definition { is_isolated: true, ..named(ISOLATED) },
    ]
}

/// A field that cannot be read could have been a limit, so then the file defines nothing.
fn from_markdown(
    path: &Path,
    root: Option<&Path>,
    found: &mut Found,
) -> Result<Option<Definition>> {
    let Some(text) = read(path, root)? else { return Ok(None) };
    let (fields, body) = FrontMatter::split(path, &text);
    if let Some(problem) = fields.problems.first() {
        return Err(broken(problem));
    }
    // Such as a README.
    if fields.text("name").is_none() && fields.text("description").is_none() {
        found.ignored.push(t!("imported.whole_file"));
        return Ok(None);
    }
    let bad = |name: &str, expected: &str| {
        broken(&fields.problem(
            path,
            name,
            t!("child.bad_field", field = name, expected = expected),
        ))
    };
    found.ignored = fields.names_besides(&FIELDS);
    let mode = fields.text("permissionMode").unwrap_or("default");
    if !matches!(mode, "default" | "manual" | "plan") {
        found.ignored.push(format!("permissionMode={mode}"));
    }
    // A bare name stands for one of the session's servers, which it has anyway.
    let listed = fields.json("mcpServers");
    let entries = listed.as_array().map_or(std::slice::from_ref(&listed), Vec::as_slice);
    let servers = entries.iter().filter_map(Value::as_object).flat_map(Map::clone).collect();
    let most_steps = fields.text("maxTurns").map(str::parse).transpose();
    let runtime = Runtime::from_word(fields.text("runtime").unwrap_or("native"));
    Ok(Some(Definition {
        name: fields.text("name").unwrap_or_default().to_owned(),
        description: fields.text("description").unwrap_or_default().to_owned(),
        prompt: body.trim().to_owned(),
        only_reads: mode == "plan",
        tools: fields.text("tools").map(|_| fields.words("tools")),
        disallowed_tools: fields.words("disallowedTools"),
        servers,
        hooks: fields.json("hooks"),
        model: ModelWish::parse(fields.text("model")),
        most_steps: most_steps.map_err(|_| bad("maxTurns", "1, 2, 3…"))?,
        is_isolated: match fields.text("isolation") {
            None => false,
            Some("worktree") => true,
            Some(_) => return Err(bad("isolation", "worktree")),
        },
        runtime: runtime
            .ok_or_else(|| bad("runtime", &Runtime::words().join(&text::separator())))?,
        ..Definition::default()
    }))
}

fn from_toml(path: &Path, root: Option<&Path>, found: &mut Found) -> Result<Option<Definition>> {
    // This read fails for a link that leads out of the project.
    read(path, root)?;
    let Some(tree) = Tree::read(path)? else { return Ok(None) };
    let field = |name: &str| tree.root[name].as_str().unwrap_or_default().trim().to_owned();
    let names = tree.root.as_object().into_iter().flat_map(|fields| fields.keys());
    found.ignored = names.filter(|name| !CODEX_FIELDS.contains(&name.as_str())).cloned().collect();
    Ok(Some(Definition {
        name: field("name"),
        description: field("description"),
        prompt: field("developer_instructions"),
        only_reads: field("sandbox_mode") == "read-only",
        servers: tree.root["mcp_servers"].as_object().cloned().unwrap_or_default(),
        model: ModelWish::parse(tree.root["model"].as_str()),
        ..Definition::default()
    }))
}

fn broken(problem: &str) -> Failure {
    Failure::settings(t!("child.broken", problem = problem))
}
