//! Our side of a running program: handing it to a keeper, hearing how it ended, and stopping it.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::handover::Keeper;
use super::messages::Order;
use super::streams::{SideFile, Stream};
use crate::sys::debug_log::LogErr;
use crate::sys::process::program::{Program, Report};

/// What a keeper that went without a word is taken to have said: the status of a `SIGKILL`.
const KILLED: Report = Report::Exited { status: 137, leftover: false };

thread_local! {
    /// A keeper whose program has ended. Starting another takes as long as a short command does.
    static IDLE: Cell<Option<Keeper>> = const { Cell::new(None) };
}

/// A program under a keeper. Dropping this ends the program and all that it started.
pub struct Child {
    reports: Lines<BufReader<OwnedReadHalf>>,
    /// The keeper ends the program when this closes.
    lifeline: Option<OwnedWriteHalf>,
    reported: Option<Report>,
    keeper: Option<Keeper>,
}

impl Program {
    /// Starts the program. `streams` are its standard input, output and error.
    pub async fn spawn(&self, streams: [Stream; 3]) -> io::Result<Child> {
        self.spawn_with(streams, None).await
    }

    /// Like `spawn`, and the program also has `side_file` open, as `SIDE_FILE`.
    pub async fn spawn_with(
        &self,
        streams: [Stream; 3],
        side_file: Option<&SideFile>,
    ) -> io::Result<Child> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut files = vec![theirs.as_fd()];
        files.extend(side_file.map(|side| side.file().as_fd()));
        files.extend(streams.iter().map(AsFd::as_fd));
        if let Some(sandbox) = &self.sandbox
            && let Some(namespaces) = sandbox.namespaces
        {
            for open in namespaces.into_iter().chain(sandbox.layer_mounts) {
                // SAFETY: the namespaces are held open by the session that runs this program.
                files.push(unsafe { BorrowedFd::borrow_raw(open) });
            }
        }
        let keeper = match IDLE.take() {
            Some(idle) if idle.pass(&files).log_err().is_some() => idle,
            _ => {
                let fresh = Keeper::start(&self.unset)?;
                fresh.pass(&files)?;
                fresh
            }
        };
        drop(theirs);
        drop(streams);

        let order = Order::Run {
            program: Box::new(self.clone()),
            folder: self.folder.clone().into(),
            has_side_file: side_file.is_some(),
        };
        Child::send_order(keeper, ours, &order).await
    }
}

impl Child {
    /// Starts a keeper that makes namespaces and holds them, and supplies sockets on `line`.
    #[cfg(target_os = "linux")]
    pub(in crate::sys) async fn hold_namespaces(
        layers: Vec<crate::sys::sandbox::rules::Layer>,
        line: UnixStream,
    ) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // An idle keeper will not do: only a process that has never had a second thread is sure
        // to be given namespaces.
        let keeper = Keeper::start(&[])?;
        keeper.pass(&[theirs.as_fd(), line.as_fd()])?;
        drop(theirs);
        Self::send_order(keeper, ours, &Order::HoldNamespaces(layers)).await
    }

    /// `keeper` has already been passed the other end of `socket`.
    async fn send_order(keeper: Keeper, socket: UnixStream, order: &Order) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let (reports, mut lifeline) = tokio::net::UnixStream::from_std(socket)?.into_split();
        let line = serde_json::to_string(order)? + "\n";
        lifeline.write_all(line.as_bytes()).await?;
        Ok(Self {
            reports: BufReader::new(reports).lines(),
            lifeline: Some(lifeline),
            reported: None,
            keeper: Some(keeper),
        })
    }

    /// Waits to hear how the program itself ended. Its children may go on.
    pub async fn report(&mut self) -> Report {
        if self.reported.is_none() {
            self.reported = self.read_report().await;
            tracing::debug!("child: {:?}", self.reported);
            if let Some(Report::Exited { leftover: false, .. }) = self.reported
                && let Some(keeper) = self.keeper.take()
            {
                IDLE.set(Some(keeper));
            }
        }
        self.reported.clone().unwrap_or(KILLED)
    }

    async fn read_report(&mut self) -> Option<Report> {
        let line = self.reports.next_line().await.log_err().flatten()?;
        serde_json::from_str(&line).log_err()
    }

    /// Waits until the program and all its children are gone.
    pub async fn wait_all(&mut self) {
        while let Ok(Some(_)) = self.reports.next_line().await {}
    }

    /// Ends the program and all its children, and waits until they are gone.
    pub async fn stop(&mut self) {
        self.lifeline = None;
        self.wait_all().await;
    }
}
