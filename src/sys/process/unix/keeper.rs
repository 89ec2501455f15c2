//! The keeper: a second elpis process that stands between elpis and one program at a time.
//!
//! Each program comes with a socket. When the other end closes, because elpis asked or died, the
//! keeper ends the program and all that it started. On Linux it adopts orphans, so even one that
//! calls `setsid` is found. On macOS such an orphan is lost.
//! It has no debug log: an error that matters goes back over that socket as a `Report`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::descendants::descendants;
use super::handover::{self, CONFIRMS_ARRIVAL, KEEPER_ARGUMENT};
use super::messages::Order;
use super::terminal;
use crate::sys::process::program::{Program, Report, SIDE_FILE};
use crate::sys::sandbox;

/// Between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(300);

/// Runs the keeper, if that is what this process was started as.
pub fn run_keeper_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != KEEPER_ARGUMENT {
        return None;
    }
    loop {
        let mut passed = handover::receive(io::stdin().as_fd()).unwrap_or_default().into_iter();
        let Some(socket) = passed.next().map(UnixStream::from) else {
            return Some(ExitCode::SUCCESS);
        };
        if CONFIRMS_ARRIVAL && rustix::io::write(io::stdin(), b" ").is_err() {
            return Some(ExitCode::SUCCESS);
        }
        if let Err(error) = obey(&socket, passed) {
            send(&socket, &Report::NotStarted(error.to_string()));
        }
    }
}

/// Reads one order from the socket, and carries it out.
fn obey(socket: &UnixStream, mut passed: impl Iterator<Item = OwnedFd>) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(socket).read_line(&mut line)?;
    match serde_json::from_str(&line)? {
        Order::Run { program, folder, has_side_file } => {
            let side_file = if has_side_file { passed.next() } else { None };
            let first = start(Program { folder: folder.into(), ..*program }, side_file, passed)?;
            keep(first, socket)
        }
        #[cfg(target_os = "linux")]
        Order::HoldNamespaces(layers) => {
            // Ctrl+C in the terminal must not end it.
            rustix::process::setsid()?;
            sandbox::create_namespaces(&layers)?;
            send(socket, &Report::Holding(std::process::id()));
            sandbox::supply_sockets(passed.next().ok_or(io::ErrorKind::InvalidInput)?.into())
        }
    }
}

/// Returns when elpis closes its end. A broken socket counts as closed.
fn wait_for_close(mut socket: &UnixStream) {
    _ = io::copy(&mut socket, &mut io::sink());
}

/// Watches over the program `first`, and returns once it and all its children are gone.
fn keep(first: Pid, socket: &UnixStream) -> io::Result<()> {
    // Held, so that taking the sandbox's mounts down does not delay the report.
    let _mounts = fs::File::open(format!("/proc/{}/ns/mnt", first.as_raw_nonzero()));
    let (alive, gone) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            wait_for_close(socket);
            end_all(first, &gone);
        });
        let reaped = reap_all(first, socket);
        drop(alive);
        _ = socket.shutdown(Shutdown::Both);
        reaped
    })
}

/// Starts the program. `passed` are its three streams, and then the namespaces of its sandbox.
fn start(
    program: Program,
    side_file: Option<OwnedFd>,
    mut passed: impl Iterator<Item = OwnedFd>,
) -> io::Result<Pid> {
    // Only the first call has anything to do.
    _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let mut stream = || passed.next().ok_or(io::ErrorKind::InvalidInput);
    let mut words = program.sandbox.as_ref().map(sandbox::wrapper).unwrap_or_default();
    words.extend(program.arguments);
    let (name, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(name);
    command.args(arguments).current_dir(program.folder);
    if program.has_terminal {
        terminal::attach(&mut command);
    } else {
        command.process_group(0);
    }
    command.stdin(stream()?).stdout(stream()?).stderr(stream()?);
    for name in program.unset {
        command.env_remove(name);
    }
    command.envs(program.env);
    let held = passed.next().zip(passed.next());
    let held_mounts = passed.next();
    if let Some(sandbox) = program.sandbox {
        let namespaces = held.as_ref().map(|(user, net)| [user.as_raw_fd(), net.as_raw_fd()]);
        let layer_mounts = held_mounts.as_ref().map(AsRawFd::as_raw_fd);
        sandbox::confine(&mut command, sandbox::Sandbox { namespaces, layer_mounts, ..sandbox })?;
    }
    // After the sandbox, which closes all that is inherited.
    if let Some(file) = side_file {
        hand_down(&mut command, file);
    }
    Ok(Pid::from_child(&command.spawn()?))
}

/// Has the program start with this file open as `SIDE_FILE`.
fn hand_down(command: &mut Command, file: OwnedFd) {
    // SAFETY: `dup2` takes no pointer, and the closure keeps the file open.
    unsafe {
        command.pre_exec(move || match libc::dup2(file.as_raw_fd(), SIDE_FILE) {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        });
    }
}

/// Reaps children until there are none, and reports when `first` ends.
fn reap_all(first: Pid, socket: &UnixStream) -> io::Result<()> {
    while let Some((pid, status)) = reap()? {
        if pid == first {
            // Children that have already ended are not left over.
            while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
            let leftover = wait(WaitOptions::NOHANG).is_ok() || has_members(first);
            let status =
                status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            send(socket, &Report::Exited { status: status.unwrap_or(1), leftover });
        }
    }
    // Where orphans cannot be adopted, the process group is all there is to go by.
    while !cfg!(target_os = "linux") && has_members(first) {
        thread::sleep(GRACE);
    }
    Ok(())
}

fn has_members(group: Pid) -> bool {
    rustix::process::test_kill_process_group(group).is_ok()
}

/// Waits for any child to end. `None` once there are no children.
fn reap() -> io::Result<Option<(Pid, rustix::process::WaitStatus)>> {
    match rustix::io::retry_on_intr(|| wait(WaitOptions::empty())) {
        Err(Errno::CHILD) => Ok(None),
        reaped => Ok(reaped?),
    }
}

/// Sends a report. If elpis has gone, nobody needs it.
fn send(mut socket: &UnixStream, report: &Report) {
    _ = socket.write_all(format!("{}\n", serde_json::json!(report)).as_bytes());
}

/// Asks every descendant to end, and then kills those that remain until none does.
/// `gone` closes when the last child has been reaped.
fn end_all(group: Pid, gone: &Receiver<()>) {
    let outlasts = |pause| gone.recv_timeout(pause) == Err(RecvTimeoutError::Timeout);
    if !outlasts(Duration::ZERO) {
        return;
    }
    signal_all(group, Signal::TERM);
    let mut pause = GRACE;
    while outlasts(pause) {
        signal_all(group, Signal::KILL);
        pause = GRACE / 10;
    }
}

/// Signals every descendant, and the group where they cannot all be listed. Any may have just ended.
fn signal_all(group: Pid, signal: Signal) {
    let found = descendants();
    if found.is_empty() || !cfg!(target_os = "linux") {
        _ = kill_process_group(group, signal);
    }
    for pid in found {
        _ = kill_process(pid, signal);
    }
}
