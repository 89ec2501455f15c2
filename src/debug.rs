//! `ELPIS_DEBUG=on`: a log of what happened and when, for a bug report. It is given no text of the
//! user's, a model's or a file's, and no header or query, so it cannot hold a secret.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::OnceLock;

use crate::config::files;
use crate::protocol::Result;

const LARGEST: u64 = 10 << 20;

static FILE: OnceLock<File> = OnceLock::new();

pub fn start(home: &Path) -> Result<()> {
    files::create_private_dir(home)?;
    let path = home.join("debug.log");
    if path.metadata().is_ok_and(|file| file.len() > LARGEST) {
        _ = std::fs::rename(&path, home.join("debug.old.log"));
    }
    _ = FILE.set(
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .map_err(|error| files::cannot_write(&path, error))?,
    );
    log(format_args!("elpis {} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS));
    Ok(())
}

pub fn log(event: std::fmt::Arguments) {
    if let Some(mut file) = FILE.get() {
        _ = file.write_all(
            format!("{:.3} [{}] {event}\n", jiff::Timestamp::now(), std::process::id()).as_bytes(),
        );
    }
}
