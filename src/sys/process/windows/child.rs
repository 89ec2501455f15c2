//! A running program: starting it in a job, hearing how it ended, and stopping it.

use std::io;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use windows_sys::Win32::System::Threading::{CREATE_NO_WINDOW, CREATE_SUSPENDED};

use super::command::command_for;
use super::job::Job;
use super::streams::{SideFile, Stream};
use crate::sys::debug_log::LogErr;
use crate::sys::process::program::{Program, Report};

/// A program's hidden console is in its job too, and ends a moment after it.
const CONSOLE_LINGERS: Duration = Duration::from_millis(300);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A program in a job. Dropping this ends the program and all that it started.
pub struct Child {
    job: Job,
    /// The error says why it did not start.
    process: Result<tokio::process::Child, String>,
    reported: Option<Report>,
}

impl Program {
    /// Starts the program. `streams` are its standard input, output and error.
    pub async fn spawn(&self, streams: [Stream; 3]) -> io::Result<Child> {
        self.spawn_with(streams, None).await
    }

    /// Like `spawn`, and a shell also has `side_file` open, as `SIDE_FILE`.
    pub async fn spawn_with(
        &self,
        streams: [Stream; 3],
        side_file: Option<&SideFile>,
    ) -> io::Result<Child> {
        if self.sandbox.is_some() {
            return Err(io::ErrorKind::Unsupported.into());
        }
        let job = Job::create()?;
        let process = self.start_in(&job, streams, side_file).map_err(|error| error.to_string());
        Ok(Child { job, process, reported: None })
    }

    fn start_in(
        &self,
        job: &Job,
        [input, output, errors]: [Stream; 3],
        side_file: Option<&SideFile>,
    ) -> io::Result<tokio::process::Child> {
        let mut command = command_for(self, side_file)?;
        command.stdin(input).stdout(output).stderr(errors).kill_on_drop(true);
        // With a console of its own, it can neither draw on ours nor hear our Ctrl+C.
        let process = command.creation_flags(CREATE_NO_WINDOW | CREATE_SUSPENDED).spawn()?;
        job.start(&process)?;
        Ok(process)
    }
}

impl Child {
    /// Waits to hear how the program itself ended. Its children may go on.
    pub async fn report(&mut self) -> Report {
        if let Some(report) = &self.reported {
            return report.clone();
        }
        let status = match &mut self.process {
            Ok(process) => process.wait().await.log_err().and_then(|status| status.code()),
            Err(cause) => return Report::NotStarted(cause.clone()),
        };
        let leftover = timeout(CONSOLE_LINGERS, self.wait_all()).await.is_err();
        self.reported.insert(Report::Exited { status: status.unwrap_or(1), leftover }).clone()
    }

    /// Waits until the program and all its children are gone.
    pub async fn wait_all(&mut self) {
        let mut pause = Duration::from_millis(2);
        while !self.job.is_empty() {
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Ends the program and all its children, and waits until they are gone.
    pub async fn stop(&mut self) {
        if self.job.kill().log_err().is_some() {
            self.wait_all().await;
        }
    }
}
