//! Tools that are scripts in `.elpis/tools` or the user's own folder, and `define_tool`, which writes one.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Plan, Prepared, Staged, Toolbox, files, shell, specs};
use crate::config::Trust;
use crate::policy::{Act, Why};
use crate::protocol::{Call, ToolSpec};
use crate::workspace::library;

const FOLDER: &str = ".elpis/tools";

#[derive(Clone)]
pub struct Defined {
    pub spec: ToolSpec,
    pub path: PathBuf,
    pub source: String,
    /// For a project's tool, unless `--trust` stands in.
    pub trust: Option<Trust>,
}

impl Defined {
    pub fn is_trusted(&self) -> bool {
        self.trust.as_ref().is_none_or(|trust| trust.answer() == Some(true))
    }
}

fn is_free_name(name: &str) -> bool {
    let is_legal = (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_legal && !name.starts_with("mcp__") && specs::names().all(|builtin| builtin != name)
}

/// The value of a comment such as `# description: …` near the top.
fn header<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().take(20).find_map(|line| {
        let (name, value) = line
            .trim_start()
            .strip_prefix(['#', '/', '-'])?
            .trim_start_matches(['/', '-'])
            .split_once(':')?;
        name.trim().eq_ignore_ascii_case(key).then(|| value.trim())
    })
}

/// Read afresh each time, so that what runs is what was trusted.
pub fn all(toolbox: &Toolbox) -> Vec<Defined> {
    let (settings, project) = (toolbox.settings.borrow(), &toolbox.workspace.project);
    let mut tools: Vec<Defined> = Vec::new();
    for (folder, root) in
        [(settings.home.join("tools"), None), (project.join(FOLDER), Some(project.as_path()))]
    {
        for path in library::entries(&folder) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let Ok(Some(source)) = library::read(&path, root) else { continue };
            let Some(description) = header(&source, "description").map(str::to_owned) else {
                continue;
            };
            if is_free_name(&name) && tools.iter().all(|known| known.spec.name != name) {
                let parameters = header(&source, "schema")
                    .and_then(|schema| serde_json::from_str(schema).ok())
                    .unwrap_or(json!({"type": "object"}));
                let trust = root
                    .filter(|_| !settings.trusts_project)
                    .map(|_| Trust::new(&settings.home, "tool", &path, &source));
                tools.push(Defined {
                    spec: ToolSpec { name, description, parameters },
                    path,
                    source,
                    trust,
                });
            }
        }
    }
    tools
}

pub fn prepare_call(toolbox: &Toolbox, tool: Defined, call: &Call) -> Prepared<Plan> {
    if !tool.is_trusted() {
        return Err("This tool is new or has changed, and the user has not trusted it.".to_owned());
    }
    let given = super::arguments_for(call, &tool.spec.parameters)?;
    let shown = if tool.path.starts_with(&toolbox.workspace.project) {
        format!("{FOLDER}/{}", tool.spec.name)
    } else {
        format!("tools/{}", tool.spec.name)
    };
    Ok(shell::prepare_script(toolbox, shown, tool.source, given.to_string()))
}

#[derive(Deserialize)]
pub struct DefineTool {
    name: String,
    description: String,
    schema: Value,
    script: String,
}

pub fn define(toolbox: &Toolbox, given: DefineTool, staged: &mut Staged) -> Prepared<Plan> {
    let DefineTool { name, description, schema, script } = given;
    if !is_free_name(&name) || !schema.is_object() {
        return Err(
            "`name` must be new and made of letters, digits, _ and -, and `schema` an object."
                .to_owned(),
        );
    }
    let project = &toolbox.workspace.project;
    let path = all(toolbox)
        .into_iter()
        .find(|tool| tool.spec.name == name)
        .map_or(project.join(FOLDER).join(&name), |tool| tool.path);
    if !crate::workspace::real_path(&path)
        .is_ok_and(|real| real == path && real.starts_with(project.join(FOLDER)))
    {
        return Err(format!(
            "{} is the user's own tool, or a link. Choose another name.",
            path.display()
        ));
    }
    let (first, rest) = script
        .split_once('\n')
        .filter(|(first, _)| first.starts_with("#!"))
        .unwrap_or(("#!/usr/bin/env bash", &script));
    let comment = if ["node", "deno", "bun"].iter().any(|runner| first.contains(runner)) {
        "//"
    } else {
        "#"
    };
    let description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    let content = format!(
        "{first}\n{comment} description: {description}\n{comment} schema: {schema}\n{}\n",
        rest.trim_end()
    );
    let file = serde_json::from_value(json!({"path": path, "content": content}))
        .map_err(|error| error.to_string())?;
    let remark = Some(format!("Call it with call_tool, as {name}"));
    Ok(Plan {
        act: Act { asks: Some(Why::Lasting), ..Act::default() },
        remark,
        ..files::create(toolbox, file, staged)?
    })
}

/// The user has just approved its source.
pub fn trust_defined(toolbox: &Toolbox, call: &Call) -> crate::protocol::Result<()> {
    let written = all(toolbox).into_iter().find(|tool| call.object()["name"] == tool.spec.name);
    written.and_then(|tool| tool.trust).map_or(Ok(()), |trust| trust.remember(true))
}
