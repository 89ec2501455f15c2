//! Finding the processes below this one.

use rustix::process::Pid;

struct Process {
    pid: i32,
    parent: i32,
}

/// Parents come first.
pub fn descendants() -> Vec<Pid> {
    let all = processes();
    let mut family = vec![std::process::id().cast_signed()];
    // The listing is not atomic, so reused ids could form a circle. The bound ends that.
    for next in 0..=all.len() {
        let Some(&member) = family.get(next) else { break };
        let children = all.iter().filter(|process| process.parent == member);
        family.extend(children.map(|child| child.pid));
    }
    family.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}

#[cfg(target_os = "linux")]
fn processes() -> Vec<Process> {
    let Ok(entries) = std::fs::read_dir("/proc") else { return Vec::new() };
    entries.flatten().filter_map(read_process).collect()
}

#[cfg(target_os = "linux")]
fn read_process(entry: std::fs::DirEntry) -> Option<Process> {
    let pid = entry.file_name().to_str()?.parse().ok()?;
    let stat = std::fs::read(entry.path().join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The line is `PID (NAME) STATE PARENT ...`, and the name can hold anything.
    let (_, after_name) = stat.rsplit_once(')')?;
    let parent = after_name.split_whitespace().nth(1)?.parse().ok()?;
    Some(Process { pid, parent })
}

/// The system is asked directly, since the keeper's own `wait` would reap a `ps`.
#[cfg(target_os = "macos")]
fn processes() -> Vec<Process> {
    const MOST: usize = 4096;
    let mut found = Vec::new();
    let mut parents = vec![std::process::id().cast_signed()];
    while let Some(parent) = parents.pop()
        && found.len() < MOST
    {
        let mut children = [0_i32; MOST];
        let size = size_of_val(&children) as i32;
        // SAFETY: the call writes at most `size` bytes.
        unsafe { libc::proc_listchildpids(parent, children.as_mut_ptr().cast(), size) };
        for pid in children.into_iter().take_while(|pid| *pid > 0) {
            found.push(Process { pid, parent });
            parents.push(pid);
        }
    }
    found
}
