//! Handing text to the user's `$EDITOR`.

use std::process::Command;
use std::{env, fs, io};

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
    "vi".to_owned()
}

fn run(editor: &str, text: &str, file_name: &str) -> io::Result<String> {
    let suffix = format!("-{file_name}");
    let file = tempfile::Builder::new().prefix("elpis-").suffix(&suffix).tempfile()?;
    fs::write(file.path(), text)?;
    // The variable may hold arguments. The path stays out of the shell's sight.
    let status = Command::new("/bin/sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path())
        .status()?;
    if !status.success() {
        return Err(io::Error::other(status.to_string()));
    }
    fs::read_to_string(file.path())
}
