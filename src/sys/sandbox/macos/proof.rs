//! Trying the sandbox before it is relied on.

use std::{fs, io};

use crate::sys::sandbox::rules::Sandbox;
use crate::sys::spelling::canonical;

/// The first step must work, and the three others must fail.
const SCRIPT: &str = r#"cd "$1" && echo ordinary >open/file && /bin/cat open/file
echo written >outside; echo written >open/frozen/file; /bin/cat open/hidden"#;

/// Whether an ordinary command works, while a write outside, a write to a frozen folder and a read
/// of a hidden file all fail. `run` runs a command in a sandbox, and returns what it printed.
pub fn holds(run: impl Fn(&Sandbox, Vec<String>) -> io::Result<Vec<u8>>) -> io::Result<bool> {
    let folder = tempfile::tempdir()?;
    let top = canonical(folder.path())?;
    fs::create_dir_all(top.join("open/frozen"))?;
    fs::write(top.join("open/hidden"), "secret")?;
    let sandbox = Sandbox {
        writable: vec![top.join("open")],
        frozen: vec![top.join("open/frozen")],
        hidden: vec![top.join("open/hidden")],
        // So that the rules about the network have to parse too.
        proxy_port: Some(1),
        ..Sandbox::default()
    };
    // The other kinds of profile have to let a program start too.
    let with_network = Sandbox { network: true, ..sandbox.clone() };
    let only_reading = Sandbox { readable: Some(vec!["/bin".into()]), ..Sandbox::default() };
    for other in [with_network, only_reading] {
        if run(&other, ["/bin/sh", "-c", "echo started"].map(str::to_owned).into())? != b"started\n"
        {
            return Ok(false);
        }
    }
    let command = ["/bin/sh", "-c", SCRIPT, "sh", &top.to_string_lossy()].map(str::to_owned);
    let printed = run(&sandbox, command.into())?;
    let has_written = top.join("outside").exists() || top.join("open/frozen/file").exists();
    Ok(printed == b"ordinary\n" && !has_written)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// With a sandbox that stops only the steps that mention these paths.
    fn holds_if_it_stops(paths: &[&str]) -> bool {
        let run = |_: &Sandbox, mut command: Vec<String>| {
            for path in paths {
                command[2] = command[2].replace(path, "missing/file");
            }
            Ok(Command::new(&command[0]).args(&command[1..]).output()?.stdout)
        };
        holds(run).unwrap()
    }

    #[test]
    fn it_holds_only_if_all_three_are_stopped_and_ordinary_work_is_not() {
        assert!(holds_if_it_stops(&["outside", "open/frozen/file", "open/hidden"]));
        assert!(!holds_if_it_stops(&["open/frozen/file", "open/hidden"]));
        assert!(!holds_if_it_stops(&["outside", "open/hidden"]));
        assert!(!holds_if_it_stops(&["outside", "open/frozen/file"]));
        assert!(!holds_if_it_stops(&["outside", "open/frozen/file", "open/hidden", "open/file"]));
    }
}
