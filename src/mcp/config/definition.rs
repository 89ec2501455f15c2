//! A server as a file defines it, and the variables that its entry may use.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::entry::{Config, Entry, Launch};
use super::input::Input;
use super::place::{Format, Place};
use crate::config::{Layers, Secrets, Tree, env_lines, expand_home, files};
use crate::text::t;

const INPUT: &str = "input:";

/// A well-formed entry whose variables have not been looked up.
pub struct Definition {
    /// Good for showing the server, and not for starting it: each variable in it is empty.
    pub outline: Config,
    /// The file, the line and the server's name, with which a complaint about it starts.
    pub heading: String,
    /// The inputs that it uses.
    inputs: Vec<Input>,
    place: Place,
}

impl Definition {
    /// An error names the file and the line.
    pub(super) fn read(
        name: &str,
        written: &Value,
        place: &Place,
        tree: &Tree,
    ) -> Result<Self, String> {
        let heading = match place.format {
            Format::Codex => tree.problem(&format!("mcp_servers.{name}"), name),
            Format::Own | Format::Editor | Format::Claude => tree.problem(name, name),
        };
        let inputs = RefCell::new(Vec::new());
        let lookup = |variable: &str| {
            if let Some(id) = variable.strip_prefix(INPUT) {
                inputs.borrow_mut().push(Input::find(id, &tree.root["inputs"]));
            }
            Some(String::new())
        };
        let parsed = entry(written, place, &lookup).parse(name);
        let outline = parsed.map_err(|cause| format!("{heading}: {cause}"))?;
        Ok(Self { outline, heading, inputs: inputs.into_inner(), place: place.clone() })
    }

    /// The line that the user is asked to trust. An input's default can decide what runs too.
    pub(super) fn describe(&self) -> String {
        let mut line = self.outline.describe();
        for input in &self.inputs {
            if let Some(default) = &input.default {
                line += &format!("  {INPUT}{}: {}", input.id, Value::from(default.as_str()));
            }
        }
        line
    }

    /// The inputs that no variable stands in for.
    pub fn open_inputs(&self, layers: &Layers, secrets: &Secrets) -> Vec<&Input> {
        let variables = Variables { layers, secrets, place: &self.place };
        self.inputs.iter().filter(|input| variables.for_input(input).is_none()).collect()
    }

    /// Fills in its variables, and its inputs from `answers`. An error is a cause for the user.
    pub fn resolve(
        &self,
        layers: &Layers,
        secrets: &Secrets,
        answers: &HashMap<String, String>,
    ) -> Result<Config, String> {
        let variables = Variables { layers, secrets, place: &self.place };
        let mut inputs = HashMap::new();
        for input in &self.inputs {
            let value = variables.for_input(input).or_else(|| answers.get(&input.id).cloned());
            let missing = || t!("mcp.no_input", id = input.id, variable = input.variable());
            inputs.insert(input.id.as_str(), value.ok_or_else(missing)?);
        }
        let lookup = |name: &str| match name.strip_prefix(INPUT) {
            Some(id) => inputs.get(id).cloned(),
            None => variables.get(name),
        };
        let entry = entry(&self.outline.written, &self.place, &lookup);
        let mut config = entry.parse(&self.outline.name)?;
        if let Launch::Command { env, .. } = &mut config.launch
            && let Some(file) = entry.env_file()?
        {
            env.splice(..0, variables.in_file(&file)?);
        }
        Ok(config)
    }
}

fn entry<'a>(
    written: &'a Value,
    place: &'a Place,
    lookup: &'a dyn Fn(&str) -> Option<String>,
) -> Entry<'a> {
    Entry { written, folder: &place.folder, expands: place.format != Format::Codex, lookup }
}

/// What one file may know of the user's settings.
struct Variables<'a> {
    layers: &'a Layers,
    secrets: &'a Secrets,
    place: &'a Place,
}

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<String> {
        let folder = &self.place.folder;
        match name {
            "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR" => {
                Some(folder.display().to_string())
            }
            "workspaceFolderBasename" => Some(folder.file_name()?.display().to_string()),
            "userHome" => Some(std::env::home_dir()?.display().to_string()),
            "pathSeparator" | "/" => Some(std::path::MAIN_SEPARATOR.to_string()),
            _ => self.setting(name.trim_start_matches("env:")),
        }
    }

    fn for_input(&self, input: &Input) -> Option<String> {
        self.setting(&input.id).or_else(|| self.setting(&input.variable()))
    }

    fn setting(&self, name: &str) -> Option<String> {
        let value = self.layers.text(name).ok().flatten()?;
        if self.withholds(name, &value) { None } else { Some(value) }
    }

    /// A repository does not get to say where the user's key goes, under whatever name.
    fn withholds(&self, name: &str, value: &str) -> bool {
        self.place.is_projects
            && (self.secrets.hide(value) != value
                || self.secrets.variables().iter().any(|secret| secret == name))
    }

    /// The variables of an `envFile`.
    fn in_file(&self, file: &str) -> Result<Vec<(String, String)>, String> {
        let path = self.place.folder.join(expand_home(file));
        let text = files::read_text(&path).map_err(|failure| failure.message)?;
        let text = text.ok_or_else(|| t!("settings.no_file", path = path.display()))?;
        let mut pairs = Vec::new();
        for (name, value) in env_lines(&text) {
            let value =
                value.map_err(|line| t!("mcp.bad_env", path = path.display(), line = line))?;
            if !self.place.is_projects || self.secrets.hide(&value) == value {
                pairs.push((name.to_owned(), value));
            }
        }
        Ok(pairs)
    }
}
