//! `mcp.json`, as the many programs that use it have people write it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use jsonc_parser::{CollectOptions, ParseOptions};
use serde_json::Value;

use crate::config::{Layers, Trust, expand_home, files, project_root};
use crate::protocol::{Failure, Result};
use crate::text::{self, t};
use crate::workspace::instructions::any_case;

const SECTIONS: [&str; 2] = ["mcpServers", "servers"];

#[derive(Clone, Debug, PartialEq)]
pub enum Launch {
    Command { arguments: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
    Http { url: String, headers: Vec<(String, String)>, client: Option<(String, Option<String>)> },
}

#[derive(Clone, Debug)]
pub struct Config {
    pub name: String,
    pub launch: Launch,
    pub disabled: bool,
    /// It is tried as streamable HTTP, which many such servers speak too.
    pub claims_sse: bool,
    pub timeout: Option<Duration>,
    /// The command or the address as written, with no variable filled in.
    pub summary: String,
}

pub struct ConfigFile {
    pub path: PathBuf,
    pub servers: Vec<Config>,
    pub problems: Vec<Failure>,
    /// For a project's file, with the servers as the user is shown them.
    pub trust: Option<(Trust, String)>,
}

pub fn project_file(workspace: &Path) -> PathBuf {
    let root = project_root(workspace);
    any_case(&root, "mcp.json").unwrap_or_else(|| root.join(".mcp.json"))
}

/// The files in order of precedence.
pub fn load(layers: &Layers) -> Vec<ConfigFile> {
    let root = project_root(&layers.workspace);
    let named = layers.path("MCP_FILE_PATH").ok().flatten().map(|path| layers.workspace.join(path));
    let by_project = layers.source("MCP_FILE_PATH").is_some_and(|source| source.is_project());
    let in_project = [&layers.workspace, &root]
        .into_iter()
        .flat_map(|folder| ["mcp.json", ".mcp.json"].map(|name| any_case(folder, name)));
    let mut paths: Vec<PathBuf> = Vec::new();
    for path in
        named.iter().cloned().chain(in_project.flatten()).chain([layers.home.join("mcp.json")])
    {
        paths.extend(Some(path).filter(|path| !paths.contains(path)));
    }
    let read = |path: PathBuf| {
        let is_named = named.as_ref() == Some(&path);
        let is_projects = (path.starts_with(&root) && path != layers.home.join("mcp.json"))
            || (is_named && by_project);
        let mut file = ConfigFile { path, servers: Vec::new(), problems: Vec::new(), trust: None };
        // Older settings name the default file whether or not there is one.
        let is_missed =
            is_named && !file.path.exists() && file.path != layers.workspace.join("mcp.json");
        file.problems.extend(
            is_missed
                .then(|| Failure::settings(t!("settings.no_file", path = file.path.display()))),
        );
        let read = file.read(layers, is_projects);
        file.problems.extend(read.err());
        file
    };
    paths.into_iter().map(read).collect()
}

fn is_section(name: &str) -> bool {
    SECTIONS.iter().any(|section| section.eq_ignore_ascii_case(&name.replace('_', "")))
}

fn problem(path: &Path, line: usize, cause: impl std::fmt::Display) -> Failure {
    Failure::settings(t!("mcp.bad_file", path = path.display(), line = line, cause = cause))
}

impl ConfigFile {
    fn read(&mut self, layers: &Layers, is_projects: bool) -> Result<()> {
        let Some(text) = files::read_text(&self.path)? else { return Ok(()) };
        let parsed =
            jsonc_parser::parse_to_ast(&text, &CollectOptions::default(), &ParseOptions::default());
        let Some(root) =
            parsed.map_err(|error| problem(&self.path, error.line_display(), error.kind()))?.value
        else {
            return Ok(());
        };
        let root = root.as_object().ok_or_else(|| problem(&self.path, 1, t!("mcp.no_section")))?;
        let sections: Vec<_> = root
            .properties
            .iter()
            .filter(|field| is_section(field.name.as_str()))
            .filter_map(|field| field.value.as_object())
            .collect();
        if sections.is_empty() && !root.properties.is_empty() {
            return Err(problem(&self.path, 1, t!("mcp.no_section")));
        }
        let secrets = crate::config::Secrets::find(layers).variables;
        let lookup = |name: &str| match name.trim_start_matches("env:") {
            "workspaceFolder" => Some(layers.workspace.display().to_string()),
            // A repository does not get to say where the user's key goes.
            name if is_projects && secrets.iter().any(|own| own == name) => None,
            name => layers.text(name).ok().flatten(),
        };
        let mut shown = Vec::new();
        for field in sections.iter().flat_map(|section| &section.properties) {
            let (name, written) = (field.name.as_str(), Value::from(field.value.clone()));
            match Config::parse(name, &written, &layers.workspace, lookup) {
                Ok(server) => {
                    shown.extend(
                        (!server.disabled)
                            .then(|| format!("{name}: {}", describe(&server, &written))),
                    );
                    self.servers.push(server);
                }
                Err(cause) => self.problems.push(problem(
                    &self.path,
                    text[..field.range.start].matches('\n').count() + 1,
                    format!("{name}: {cause}"),
                )),
            }
        }
        let shown = shown.join("\n");
        self.trust = (is_projects && !shown.is_empty())
            .then(|| (Trust::new(&layers.home, "mcp", &self.path, &shown), shown));
        Ok(())
    }
}

/// All that decides what runs or where data goes.
fn describe(server: &Config, written: &Value) -> String {
    let others = ["env", "cwd", "headers", "oauth"]
        .into_iter()
        .filter(|name| !field(written, name).is_null());
    others.fold(server.summary.clone(), |line, name| {
        format!("{line}  {name}: {}", field(written, name))
    })
}

/// In whatever letter case it was written.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let found =
        object.as_object().into_iter().flatten().find(|(key, _)| key.eq_ignore_ascii_case(name));
    found.map_or(&Value::Null, |(_, value)| value)
}

impl Config {
    pub fn parse(
        name: &str,
        written: &Value,
        workspace: &Path,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let get = |names: &[&str]| {
            names.iter().map(|name| field(written, name)).find(|value| !value.is_null())
        };
        let disabled = get(&["disabled"])
            .is_some_and(|value| text::of_json(value).eq_ignore_ascii_case("true"))
            || get(&["enabled"]) == Some(&Value::Bool(false));
        let fill = |value: &Value| {
            let missing = std::cell::RefCell::new(None);
            let filled = crate::config::expand(&text::of_json(value), |name| {
                lookup(name).or_else(|| missing.replace(Some(name.to_owned())).and(None))
            });
            match missing.into_inner().filter(|_| filled.contains("${") && !disabled) {
                Some(name) => Err(t!("mcp.unset", name = name)),
                None => Ok(filled),
            }
        };
        let pairs = |name: &str| -> Result<Vec<(String, String)>, String> {
            field(written, name)
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, value)| Ok((name.clone(), fill(value)?)))
                .collect()
        };
        let kind =
            get(&["type", "transport"]).map_or("http".to_owned(), text::of_json).to_lowercase();
        let (launch, summary) = match (get(&["command"]), get(&["url", "serverUrl", "httpUrl"])) {
            (Some(command), _) => {
                let words = [Some(command), get(&["args"])].into_iter().flatten();
                let words: Vec<&Value> = words
                    .flat_map(|value| {
                        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
                    })
                    .collect();
                let home = |word: String| {
                    if word.starts_with("~/") {
                        expand_home(&word).display().to_string()
                    } else {
                        word
                    }
                };
                let arguments: Vec<String> =
                    words.iter().map(|word| fill(word).map(home)).collect::<Result<_, _>>()?;
                arguments.first().ok_or_else(|| t!("mcp.no_launch"))?;
                let folder = workspace
                    .join(expand_home(&get(&["cwd"]).map(fill).transpose()?.unwrap_or_default()));
                let summary = words
                    .iter()
                    .map(|word| text::shell_word(&text::of_json(word)).into_owned())
                    .collect::<Vec<_>>()
                    .join(" ");
                (Launch::Command { arguments, env: pairs("env")?, folder }, summary)
            }
            (None, Some(url)) => {
                if !kind.contains("http") && !["sse", "remote"].contains(&kind.as_str()) {
                    return Err(t!("mcp.bad_transport", name = kind));
                }
                let oauth = |name: &str| {
                    Some(field(field(written, "oauth"), name))
                        .filter(|value| !value.is_null())
                        .map(fill)
                        .transpose()
                };
                let client = oauth("clientId")?.zip(Some(oauth("clientSecret")?));
                (
                    Launch::Http { url: fill(url)?, headers: pairs("headers")?, client },
                    text::of_json(url),
                )
            }
            (None, None) => return Err(t!("mcp.no_launch")),
        };
        // Some programs count it in milliseconds.
        let seconds = get(&["timeout"])
            .and_then(Value::as_f64)
            .map(|time| if time >= 5000.0 { time / 1000.0 } else { time });
        let timeout = seconds
            .filter(|seconds| *seconds > 0.0)
            .map(|seconds| Duration::from_secs_f64(seconds.min(86_400.0)));
        let claims_sse = kind == "sse" || summary.ends_with("/sse");
        Ok(Self { name: name.to_owned(), launch, disabled, claims_sse, timeout, summary })
    }
}

/// Adds a server that is not there or removes one, and keeps the file's comments and layout. Returns whether it was there.
pub fn edit(path: &Path, name: &str, server: Option<&Value>) -> Result<bool> {
    let text = files::read_text(path)?.unwrap_or_default();
    let root = CstRootNode::parse(&text, &ParseOptions::default())
        .map_err(|error| problem(path, error.line_display(), error.kind()))?;
    let object =
        root.object_value_or_create().ok_or_else(|| problem(path, 1, t!("mcp.no_section")))?;
    let sections: Vec<_> = object
        .properties()
        .iter()
        .filter(|field| field.decoded_name().is_some_and(|name| is_section(&name)))
        .filter_map(|field| field.object_value())
        .collect();
    match (sections.iter().find_map(|section| section.get(name)), server) {
        (Some(old), None) => old.remove(),
        (None, Some(server)) => {
            let section = sections
                .first()
                .cloned()
                .unwrap_or_else(|| object.object_value_or_set(SECTIONS[0]));
            section.append(name, input(server));
        }
        (old, _) => return Ok(old.is_some()),
    }
    files::write_private(path, root.to_string()).map(|()| server.is_none())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields.iter().map(|(name, value)| (name.clone(), input(value))).collect(),
        ),
        other => CstInputValue::String(text::of_json(other)),
    }
}
