//! Handing text to the user's `$EDITOR`.

use std::{env, fs, io};

use crate::sys::programs::{USUAL_EDITOR, editing};
use crate::text::t;

/// The text as it was saved, or a message that says why there is none.
pub fn edit(text: &str, file_name: &str) -> Result<String, String> {
    let editor = chosen_editor();
    run(&editor, text, file_name)
        .map_err(|error| t!("editor.failed", editor = editor, error = error))
}

fn chosen_editor() -> String {
    for name in ["VISUAL", "EDITOR"] {
        if let Ok(editor) = env::var(name)
            && !editor.is_empty()
        {
            return editor;
        }
    }
    USUAL_EDITOR.to_owned()
}

fn run(editor: &str, text: &str, file_name: &str) -> io::Result<String> {
    let suffix = format!("-{file_name}");
    // It is closed, since on Windows an editor cannot replace a file that is open.
    let file =
        tempfile::Builder::new().prefix("elpis-").suffix(&suffix).tempfile()?.into_temp_path();
    fs::write(&file, text)?;
    let status = editing(editor, &file)?.status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    fs::read_to_string(&file)
}
