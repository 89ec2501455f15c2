//! Child processes. Each runs under a keeper, which sees to it that none outlives elpis.
#![allow(unsafe_code, reason = "passing descriptors to a child, and confining it, need it")]

mod clean;
mod handover;
pub mod keeper;
mod piped;
mod sandbox;

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

pub use clean::Cleaner;
use handover::Keeper;
pub use piped::Piped;
pub use sandbox::{Namespaces, Sandbox, landlock_version};

thread_local! {
    /// A keeper whose program has ended. Starting another takes as long as a short command does.
    static IDLE: Cell<Option<Keeper>> = const { Cell::new(None) };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// With none, the keeper makes namespaces and holds them.
    pub arguments: Vec<String>,
    pub sandbox: Option<Sandbox>,
    /// Sent apart, as bytes.
    #[serde(skip)]
    pub folder: PathBuf,
    /// For the program only. The keeper must not obey a variable such as `LD_PRELOAD`.
    pub env: Vec<(String, String)>,
    pub unset: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Report {
    /// `leftover`: some of its children are still running.
    Exited {
        status: i32,
        leftover: bool,
    },
    NotStarted(String),
    /// The process with this id is in new namespaces.
    Holding(u32),
}

/// Dropping this ends the program and all that it started.
pub struct Child {
    reports: Lines<BufReader<OwnedReadHalf>>,
    lifeline: Option<OwnedWriteHalf>,
    reported: Option<Report>,
    keeper: Option<Keeper>,
}

impl Program {
    /// `streams` are its standard input, output and error.
    pub async fn spawn(&self, streams: [OwnedFd; 3]) -> io::Result<Child> {
        let (ours, theirs) = UnixStream::pair()?;
        // SAFETY: the namespaces are held open by the session that runs this program.
        let namespaces = self
            .sandbox
            .iter()
            .filter_map(|sandbox| sandbox.namespaces)
            .flatten()
            .map(|open| unsafe { BorrowedFd::borrow_raw(open) });
        let passed: Vec<BorrowedFd> = [theirs.as_fd()]
            .into_iter()
            .chain(streams.iter().map(AsFd::as_fd))
            .chain(namespaces)
            .collect();
        // Only a process that has never had a second thread is sure to be given namespaces.
        let idle = if self.arguments.is_empty() { None } else { IDLE.take() };
        let keeper = match idle.and_then(|keeper| keeper.pass(&passed).ok()) {
            Some(keeper) => keeper,
            None => Keeper::start(&self.unset)?.pass(&passed)?,
        };
        drop((theirs, streams));

        ours.set_nonblocking(true)?;
        let (reports, mut lifeline) = tokio::net::UnixStream::from_std(ours)?.into_split();
        let order = serde_json::to_string(&(self, self.folder.as_os_str()))?;
        lifeline.write_all(format!("{order}\n").as_bytes()).await?;
        Ok(Child {
            reports: BufReader::new(reports).lines(),
            lifeline: Some(lifeline),
            reported: None,
            keeper: Some(keeper),
        })
    }
}

impl Child {
    /// How the program itself ended. Its children may go on.
    pub async fn report(&mut self) -> Report {
        if self.reported.is_none() {
            let line = self.reports.next_line().await.ok().flatten();
            self.reported = line.and_then(|line| serde_json::from_str(&line).ok());
            tracing::debug!("child: {:?}", self.reported);
            if matches!(self.reported, Some(Report::Exited { leftover: false, .. }))
                && self.keeper.is_some()
            {
                IDLE.set(self.keeper.take());
            }
        }
        self.reported.clone().unwrap_or(Report::Exited { status: 137, leftover: false })
    }

    /// Waits until the program and all its children are gone.
    pub async fn gone(&mut self) {
        while let Ok(Some(_)) = self.reports.next_line().await {}
    }

    pub async fn stop(&mut self) {
        self.lifeline.take();
        self.gone().await;
    }
}

pub fn null() -> io::Result<OwnedFd> {
    std::fs::File::options().read(true).write(true).open("/dev/null").map(Into::into)
}
