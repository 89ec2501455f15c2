//! Handing text to the user's `$EDITOR`.

use std::fs;
use std::process::Command;

use crate::text::t;

/// The text as it was saved, or why there is none.
pub fn edit(text: &str, file_name: &str) -> Result<String, String> {
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        .unwrap_or("vi".to_owned());
    let run = || {
        let file = tempfile::Builder::new()
            .prefix("elpis-")
            .suffix(&format!("-{file_name}"))
            .tempfile()?;
        fs::write(file.path(), text)?;
        // The variable may hold arguments. The path stays out of the shell's sight.
        let status = Command::new("/bin/sh")
            .args(["-c", &format!("{editor} \"$1\""), "sh"])
            .arg(file.path())
            .status()?;
        if status.success() {
            fs::read_to_string(file.path())
        } else {
            Err(std::io::Error::other(status.to_string()))
        }
    };
    run().map_err(|error| t!("editor.failed", editor = editor, error = error))
}
