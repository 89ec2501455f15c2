//! `apply_patch`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::policy::Touch;
use crate::protocol::{ToolKind, ToolResult, ToolSpec};
use crate::tools::context::Context;
use crate::tools::edits::target::{Target, stage};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;
use crate::workspace::patch::{self, FilePatch};

const DESCRIPTION_FOR_GPT: &str = "Change many files, all or nothing:\n*** Begin Patch\n\
    *** Update File: PATH\n*** Move to: PATH (optional)\n@@ class or def line (optional, stackable)\n \
    context\n-old\n+new\n*** Add File: PATH\n+line\n*** Delete File: PATH\n*** End Patch";

/// Tells a GPT model of the patch format that it was trained on. Any model may use either.
pub fn word_for_model(mut tools: Vec<ToolSpec>, model: &str) -> Vec<ToolSpec> {
    let model = model.to_lowercase();
    let mut words = model.split(|c: char| !c.is_ascii_alphanumeric());
    if words.any(|word| {
        word.starts_with("gpt") && word != "gptq" || ["codex", "o3", "o4"].contains(&word)
    }) && let Some(tool) = tools.iter_mut().find(|tool| tool.name == ApplyPatch::NAME)
    {
        DESCRIPTION_FOR_GPT.clone_into(&mut tool.description);
    }
    tools
}

/// A call that changes many files by one diff, all or nothing.
#[derive(Deserialize, JsonSchema)]
pub struct ApplyPatch {
    patch: String,
    #[schemars(skip)]
    cwd: Option<String>,
}

impl Tool for ApplyPatch {
    const NAME: &str = "apply_patch";
    const DESCRIPTION: &str = "Apply a unified diff to many files, all or nothing. /dev/null \
        creates or deletes; two names rename.";
    const KIND: ToolKind = ToolKind::Patch;
    const UNLISTED: &[&str] = &["cwd"];

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        // Nothing is staged for later calls unless the whole patch applies.
        let mut trial = context.clone();
        let mut edits = Vec::new();
        let mut moved = Vec::new();
        for mut file in patch::parse(&self.patch)? {
            if let Some(folder) = &self.cwd {
                for name in file.from.iter_mut().chain(&mut file.to) {
                    *name = Path::new(folder).join(&name).display().to_string();
                }
            }
            let Some(name) = file.from.as_ref().or(file.to.as_ref()) else { continue };
            let leaves_its_place = file.from.is_some() && file.from != file.to;
            let path =
                if leaves_its_place { trial.resolve_entry(name)? } else { trial.resolve(name)? };
            let source = Target::open(&trial, path)?;
            let after = match patched(&source, name, &file) {
                Ok(after) => after,
                Err(error) => {
                    let refusal = ToolResult::error(format!("No file was changed. {error}"));
                    return Ok(source.refuse(refusal));
                }
            };
            let made = match &file.to {
                None => vec![source.change_to(None)],
                Some(new_name) if leaves_its_place => {
                    let target = Target::open(&trial, trial.resolve(new_name)?)?;
                    if target.bytes.is_some() {
                        return Err(format!("No file was changed. {new_name} exists already."));
                    }
                    moved.push((Touch::Read, source.path.clone()));
                    source.move_to(target, after, file.mode)
                }
                Some(_) => vec![source.change_to(Some(after)).with_mode(file.mode)],
            };
            trial.staged.add(&made);
            edits.extend(made);
        }
        let mut prepared = stage(context, edits)?;
        // Under its new name a file can be read, so moving it takes leave to read it.
        prepared.access.paths.extend(moved);
        Ok(prepared)
    }
}

/// The file's bytes once its hunks are applied.
fn patched(source: &Target, name: &str, file: &FilePatch) -> OrError<Vec<u8>> {
    let is_new = file.from.is_none();
    match &source.bytes {
        None if is_new => patch::apply("", &file.hunks).map(String::into_bytes),
        None => Err(format!("{name} does not exist.{}", source.near_name)),
        Some(_) if is_new => Err(format!("{name} exists already.")),
        Some(_) if file.to.is_some() && source.path.is_symlink() => {
            Err(format!("{name} is a link. Move it with a command."))
        }
        Some(bytes) if file.hunks.is_empty() => Ok(bytes.clone()),
        Some(_) => source.edited(|text| patch::apply(text, &file.hunks)),
    }
}
