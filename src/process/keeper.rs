//! The keeper: a second elpis process that stands between elpis and one program.
//!
//! It adopts the program's orphans, so even one that calls `setsid` is found. It holds one end of
//! a socket, and when the other end closes, because elpis asked or died, it ends them all.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::time::Duration;
use std::{fs, thread};

use rustix::io::Errno;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, wait};

use super::{Program, Report, sandbox};

pub const ARGUMENT: &str = "__keep";
/// Between being asked to end and being killed.
const GRACE: Duration = Duration::from_millis(300);

pub(super) fn executable() -> io::Result<PathBuf> {
    // This path still works after the binary has been replaced by an upgrade.
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// Runs the keeper, if that is what this process was started as.
pub fn run_if_asked() -> Option<ExitCode> {
    std::env::args_os().nth(1).filter(|first| first == ARGUMENT)?;
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    if let Err(error) = keep(&socket) {
        send(&socket, &Report::NotStarted(error.to_string()));
    }
    Some(ExitCode::SUCCESS)
}

fn keep(socket: &UnixStream) -> io::Result<()> {
    rustix::process::setsid()?;
    let mut passed = receive_descriptors(socket)?.into_iter();
    rustix::stdio::dup2_stdin(passed.next().ok_or(io::ErrorKind::InvalidInput)?)?;
    let (mut lifeline, mut line) = (BufReader::new(socket.try_clone()?), String::new());
    lifeline.read_line(&mut line)?;
    let mut program: Program = serde_json::from_str(&line)?;
    if let Some((sandbox, (user, network))) =
        program.sandbox.as_mut().zip(passed.next().zip(passed.next()))
    {
        sandbox.namespaces = Some([user.into_raw_fd(), network.into_raw_fd()]);
    }
    let Some((name, arguments)) = program.arguments.split_first() else {
        sandbox::create_namespaces()?;
        send(socket, &Report::Holding(std::process::id()));
        return io::copy(&mut lifeline, &mut io::sink()).map(drop);
    };
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;

    let mut command = Command::new(name);
    command.args(arguments).envs(program.env).process_group(0);
    program.sandbox.map_or(Ok(()), |sandbox| sandbox::confine(&mut command, &sandbox))?;
    let first = Pid::from_child(&command.spawn()?);
    release_streams()?;
    thread::spawn(move || {
        _ = io::copy(&mut lifeline, &mut io::sink());
        end_all(first);
    });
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

/// The program's standard input, and then the namespaces of its sandbox.
fn receive_descriptors(socket: &UnixStream) -> io::Result<Vec<OwnedFd>> {
    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        socket,
        &mut [io::IoSliceMut::new(&mut [0])],
        &mut rights,
        RecvFlags::empty(),
    )?;
    let lists = rights.drain().filter_map(|message| {
        if let RecvAncillaryMessage::ScmRights(list) = message { Some(list) } else { None }
    });
    Ok(lists.flatten().collect())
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

/// The program's pipes must close when the program is done with them.
fn release_streams() -> io::Result<()> {
    let null = fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    Ok(rustix::stdio::dup2_stderr(&null)?)
}

fn send(mut socket: &UnixStream, report: &Report) {
    _ = socket.write_all(format!("{}\n", serde_json::json!(report)).as_bytes());
}

/// Never returns: the process exits when its last child has been reaped.
fn end_all(group: Pid) {
    let (mut signal, mut pause) = (Signal::TERM, GRACE);
    loop {
        let found = descendants();
        if found.is_empty() {
            _ = kill_process_group(group, signal);
        }
        found.into_iter().for_each(|pid| _ = kill_process(pid, signal));
        thread::sleep(pause);
        (signal, pause) = (Signal::KILL, GRACE / 10);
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
