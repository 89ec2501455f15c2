//! `ELPIS_DEBUG=on`: a log of what happened and when, for a bug report.
//!
//! Code writes to it with `tracing::debug!` and `LogErr`. It is given no text of the user's, a
//! model's or a file's, and no header or query, so it cannot hold a secret. Libraries do trace such
//! things, so their events are left out.

use std::any::{Any, type_name};
use std::fs::{self, File};
use std::panic::Location;
use std::path::Path;
use std::{fmt, io};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::layer::SubscriberExt;

use crate::protocol::{Failure, Result, Word};

/// A log that has grown past this is set aside at the next start.
const LARGEST: u64 = 10 << 20;

/// Starts writing to `debug.log` in `home`, which must exist.
pub fn start(home: &Path) -> Result<()> {
    let path = home.join("debug.log");
    if path.metadata().is_ok_and(|file| file.len() > LARGEST) {
        fs::rename(&path, home.join("debug.old.log")).log_err();
    }
    // `files::with_mode` is out of reach, since the modules around it use this one.
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let opened = options.append(true).create(true).open(&path);
    let file = opened.map_err(|error| Failure::io(&path, error))?;
    let timer: fn(&mut Writer) -> fmt::Result = write_time_and_process;
    let lines = tracing_subscriber::fmt::layer().with_writer(file).with_timer(timer);
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let subscriber = tracing_subscriber::registry().with(lines).with(ours);
    tracing::subscriber::set_global_default(subscriber).log_err();
    tracing::debug!("elpis {} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    Ok(())
}

/// Several processes can write to the log at once.
fn write_time_and_process(line: &mut Writer) -> fmt::Result {
    write!(line, "{:.3} [{}]", jiff::Timestamp::now(), std::process::id())
}

/// For an error that the caller goes on without.
pub trait LogErr<T> {
    /// Like `ok`, and notes the error's kind and this place in the debug log, but not its text.
    fn log_err(self) -> Option<T>;
}

impl<T, E: Any> LogErr<T> for Result<T, E> {
    #[track_caller]
    fn log_err(self) -> Option<T> {
        if let Err(error) = &self {
            log_dropped(error, type_name::<E>(), Location::caller());
        }
        self.ok()
    }
}

fn log_dropped(error: &dyn Any, error_type: &str, place: &Location) {
    if let Some(error) = error.downcast_ref::<io::Error>() {
        tracing::debug!("{place}: dropped an error: {}", error.kind());
    } else if let Some(failure) = error.downcast_ref::<Failure>() {
        tracing::debug!("{place}: dropped a failure: {}", failure.kind.word());
    } else {
        tracing::debug!("{place}: dropped an error: {error_type}");
    }
}
