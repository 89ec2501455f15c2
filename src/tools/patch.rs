//! `apply_patch`.

use serde::Deserialize;

use super::files::{self, Edit, Staged, Target};
use super::{Plan, Prepared, Toolbox};
use crate::protocol::ToolResult;
use crate::workspace::patch;

#[derive(Deserialize)]
pub struct ApplyPatch {
    patch: String,
}

pub fn prepare(toolbox: &Toolbox, given: ApplyPatch, staged: &mut Staged) -> Prepared<Plan> {
    // Nothing is staged for later calls unless the whole patch applies.
    let (mut so_far, mut edits): (Staged, Vec<Edit>) = (staged.clone(), Vec::new());
    for file in patch::parse(&given.patch)? {
        let Some(name) = file.from.as_ref().or(file.to.as_ref()) else { continue };
        let leaves = file.from.is_some() && file.from != file.to;
        let source = Target::open(
            toolbox,
            if leaves { toolbox.resolve_entry(name)? } else { toolbox.resolve(name)? },
            &so_far,
        )?;
        let patched = match (&file.from, &source.bytes) {
            (None, None) => patch::apply("", &file.hunks).map(String::into_bytes),
            (None, Some(_)) => Err(format!("{name} exists already.")),
            (Some(_), None) => Err(format!("{name} does not exist.")),
            (Some(_), Some(_)) if file.to.is_some() && source.path.is_symlink() => {
                Err(format!("{name} is a link. Move it with a command."))
            }
            (Some(_), Some(bytes)) if file.hunks.is_empty() => Ok(bytes.clone()),
            (Some(_), Some(_)) => source.rewritten(|text| patch::apply(text, &file.hunks)),
        };
        let after = match patched {
            Ok(after) => after,
            Err(error) => {
                return Ok(
                    source.refuse(ToolResult::error(format!("No file was changed. {error}")))
                );
            }
        };
        let made = match &file.to {
            None => vec![source.change_to(None)],
            Some(new_name) if leaves => {
                let target = Target::open(toolbox, toolbox.resolve(new_name)?, &so_far)?;
                if target.bytes.is_some() {
                    return Err(format!("No file was changed. {new_name} exists already."));
                }
                source.move_to(target, after, file.mode).into()
            }
            Some(_) => vec![source.change_to(Some(after)).with_mode(file.mode)],
        };
        so_far.add(&made);
        edits.extend(made);
    }
    files::plan(toolbox, edits, staged)
}
