//! The keeper: a second elpis process that stands between elpis and one program at a time.
//!
//! It adopts the program's orphans, so even one that calls `setsid` is found. Each program comes
//! with a socket, and when the other end closes, because elpis asked or died, it ends them all.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::{Program, Report, handover, sandbox};

pub const ARGUMENT: &str = "__keep";
/// Between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(300);

/// Runs the keeper, if that is what this process was started as.
pub fn run_if_asked() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|first| first == ARGUMENT)?;
    loop {
        let mut passed = handover::receive().unwrap_or_default().into_iter();
        let Some(socket) = passed.next().map(UnixStream::from) else {
            return Some(ExitCode::SUCCESS);
        };
        if let Err(error) = keep(&socket, passed) {
            send(&socket, &Report::NotStarted(error.to_string()));
        }
    }
}

/// Returns once the program and all its children are gone.
fn keep(socket: &UnixStream, passed: impl Iterator<Item = OwnedFd>) -> io::Result<()> {
    let (mut lifeline, mut line) = (BufReader::new(socket), String::new());
    lifeline.read_line(&mut line)?;
    let (program, folder): (Program, OsString) = serde_json::from_str(&line)?;
    if program.arguments.is_empty() {
        sandbox::create_namespaces()?;
        send(socket, &Report::Holding(std::process::id()));
        return io::copy(&mut lifeline, &mut io::sink()).map(drop);
    }
    let first = start(Program { folder: folder.into(), ..program }, passed)?;
    // Held, so that taking the sandbox's mounts down does not delay the report.
    let _mounts = fs::File::open(format!("/proc/{}/ns/mnt", first.as_raw_nonzero()));
    let (alive, gone) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            _ = io::copy(&mut lifeline, &mut io::sink());
            end_all(first, &gone);
        });
        let reaped = reap_all(first, socket);
        drop(alive);
        _ = socket.shutdown(Shutdown::Both);
        reaped
    })
}

/// `passed` are the program's three streams, and then the namespaces of its sandbox.
fn start(program: Program, mut passed: impl Iterator<Item = OwnedFd>) -> io::Result<Pid> {
    // Only the first call has anything to do.
    _ = rustix::process::setsid();
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let mut stream = || passed.next().ok_or(io::ErrorKind::InvalidInput);
    let mut command = Command::new(&program.arguments[0]);
    command.args(&program.arguments[1..]).current_dir(program.folder).process_group(0);
    command.stdin(stream()?).stdout(stream()?).stderr(stream()?);
    for name in program.unset {
        command.env_remove(name);
    }
    command.envs(program.env);
    let held = passed.next().zip(passed.next());
    if let Some(sandbox) = program.sandbox {
        let namespaces = held.as_ref().map(|(user, net)| [user.as_raw_fd(), net.as_raw_fd()]);
        sandbox::confine(&mut command, sandbox::Sandbox { namespaces, ..sandbox })?;
    }
    Ok(Pid::from_child(&command.spawn()?))
}

fn reap_all(first: Pid, socket: &UnixStream) -> io::Result<()> {
    while let Some((pid, status)) = reap(WaitOptions::empty())? {
        if pid == first {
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

/// `None` once there are no children.
fn reap(options: WaitOptions) -> io::Result<Option<(Pid, rustix::process::WaitStatus)>> {
    match rustix::io::retry_on_intr(|| wait(options)) {
        Err(Errno::CHILD) => Ok(None),
        reaped => Ok(reaped?),
    }
}

fn send(mut socket: &UnixStream, report: &Report) {
    _ = socket.write_all(format!("{}\n", serde_json::json!(report)).as_bytes());
}

/// `gone` closes when the last child has been reaped.
fn end_all(group: Pid, gone: &Receiver<()>) {
    let later = std::iter::repeat((GRACE / 10, Signal::KILL));
    for (pause, signal) in
        [(Duration::ZERO, Signal::TERM), (GRACE, Signal::KILL)].into_iter().chain(later)
    {
        if gone.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
            return;
        }
        let found = descendants();
        if found.is_empty() {
            _ = kill_process_group(group, signal);
        }
        found.into_iter().for_each(|pid| _ = kill_process(pid, signal));
    }
}

fn descendants() -> Vec<Pid> {
    let parent_of = |entry: fs::DirEntry| {
        let pid: i32 = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        let parent: i32 = String::from_utf8_lossy(&stat)
            .rsplit_once(')')?
            .1
            .split_whitespace()
            .nth(1)?
            .parse()
            .ok()?;
        Some((pid, parent))
    };
    let all: Vec<(i32, i32)> =
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect();
    let (mut family, mut next) = (vec![std::process::id().cast_signed()], 0);
    while let Some(&member) = family.get(next).filter(|_| next <= all.len()) {
        family.extend(all.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| *pid));
        next += 1;
    }
    family.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}
