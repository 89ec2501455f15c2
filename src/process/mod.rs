//! Child processes. Each runs under a keeper, which sees to it that none outlives elpis.
#![allow(unsafe_code, reason = "passing descriptors to a child, and confining it, need it")]

mod clean;
pub mod keeper;
mod piped;
mod sandbox;

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

pub use clean::Cleaner;
pub use piped::Piped;
pub use sandbox::{Namespaces, Sandbox, landlock_version};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Program {
    /// With none, the keeper makes namespaces and holds them.
    pub arguments: Vec<String>,
    pub sandbox: Option<Sandbox>,
    #[serde(skip)]
    pub folder: PathBuf,
    /// For the program only. The keeper must not obey a variable such as `LD_PRELOAD`.
    pub env: Vec<(String, String)>,
    #[serde(skip)]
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
}

impl Program {
    pub async fn spawn(&self, stdin: OwnedFd, [stdout, stderr]: [Stdio; 2]) -> io::Result<Child> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = tokio::process::Command::new(keeper::executable()?);
        command
            .arg(keeper::ARGUMENT)
            .current_dir(&self.folder)
            .stdin(OwnedFd::from(theirs))
            .stdout(stdout)
            .stderr(stderr);
        for name in &self.unset {
            command.env_remove(name);
        }
        // With nothing to do before the exec, our memory is not copied. tokio reaps the keeper.
        command.spawn()?;
        drop(command);

        // SAFETY: the namespaces are held open by the session that runs this program.
        let namespaces = self
            .sandbox
            .iter()
            .filter_map(|sandbox| sandbox.namespaces)
            .flatten()
            .map(|open| unsafe { BorrowedFd::borrow_raw(open) });
        let passed: Vec<BorrowedFd> = [stdin.as_fd()].into_iter().chain(namespaces).collect();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(&passed));
        rustix::net::sendmsg(&ours, &[io::IoSlice::new(b" ")], &mut rights, SendFlags::empty())?;

        ours.set_nonblocking(true)?;
        let (reports, mut lifeline) = tokio::net::UnixStream::from_std(ours)?.into_split();
        lifeline.write_all(format!("{}\n", serde_json::to_string(self)?).as_bytes()).await?;
        Ok(Child {
            reports: BufReader::new(reports).lines(),
            lifeline: Some(lifeline),
            reported: None,
        })
    }
}

impl Child {
    /// How the program itself ended. Its children may go on.
    pub async fn report(&mut self) -> Report {
        if self.reported.is_none() {
            let line = self.reports.next_line().await.ok().flatten();
            self.reported = line.and_then(|line| serde_json::from_str(&line).ok());
            crate::debug::log(format_args!("child: {:?}", self.reported));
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

pub fn no_input() -> io::Result<OwnedFd> {
    std::fs::File::open("/dev/null").map(Into::into)
}
