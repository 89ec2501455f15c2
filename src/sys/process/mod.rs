//! Child processes, none of which outlives elpis.
//!
//! A `Program` says what to run, and in which sandbox if any. Spawning it gives a `Child`, from
//! which a `Report` tells how it ended, or a `Piped`, which can also be spoken to. On Unix a child
//! runs under a keeper, and on Windows in a job object.

mod piped;
pub(super) mod program;
#[cfg(unix)]
pub(super) mod unix;
#[cfg(windows)]
mod windows;

pub use piped::{PipeReader, PipeWriter, Piped, input_pipe, output_pipe};
pub use program::{Program, Report, SIDE_FILE};
#[cfg(unix)]
pub use unix::{Child, Keyboard, SideFile, Stream, Tap, Terminal, null, run_keeper_if_asked};
#[cfg(windows)]
pub use windows::{Child, Keyboard, SideFile, Stream, Tap, Terminal, null, run_keeper_if_asked};
