//! Looking at processes, signalling them, and running a test away from the network.

/// Whether the process exists, and is no zombie.
pub fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let pid = rustix::process::Pid::from_raw(pid.cast_signed()).unwrap();
    rustix::process::kill_process(pid, signal).unwrap();
}

/// The ids of the processes whose command line holds this text.
pub fn processes(marker: &str) -> Vec<String> {
    let all = std::fs::read_dir("/proc").unwrap().flatten();
    let marked = all.filter(|entry| {
        std::fs::read(entry.path().join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains(marker))
    });
    marked
        .map(|entry| entry.file_name().into_string().unwrap())
        .filter(|pid| is_alive(pid))
        .collect()
}

/// The ids of the processes that work in this folder, or below it.
pub fn processes_in(folder: &std::path::Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in std::fs::read_dir("/proc").unwrap().flatten() {
        if entry.path().join("cwd").read_link().is_ok_and(|place| place.starts_with(folder)) {
            found.push(entry.file_name().into_string().unwrap());
        }
    }
    found
}

/// The ids of the processes that this one has started.
pub fn children(pid: u32) -> Vec<String> {
    let mut found = Vec::new();
    for thread in std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten() {
        let listed = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        found.extend(listed.split_whitespace().map(str::to_owned));
    }
    found
}

/// A field of `/proc/PID/status`, in KiB.
pub fn memory(pid: u32, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status
        .lines()
        .find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1)?.parse().ok())
        .unwrap()
}

/// Runs the calling test again in a network namespace that has only loopback, and with mounts of
/// its own. True in that run.
#[expect(clippy::print_stdout, reason = "it passes on what that run printed")]
pub fn in_own_network() -> bool {
    if std::env::var_os("ELPIS_TEST_ISOLATED").is_some() {
        return true;
    }
    let mut unshare = std::process::Command::new("unshare");
    unshare.args(["--net", "--mount"]);
    if !rustix::process::geteuid().is_root() {
        unshare.arg("--map-root-user");
    }
    let ran = unshare
        .args(["sh", "-c", "ip link set lo up && exec \"$@\"", "sh"])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", "--ignored", "--nocapture", std::thread::current().name().unwrap()])
        .env("ELPIS_TEST_ISOLATED", "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
    assert!(ran.status.success(), "{report}");
    assert!(report.contains("1 passed"), "{report}");
    print!("{report}");
    false
}
