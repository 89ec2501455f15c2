//! The real kernel refuses what the sandbox promises that it will. Every target is the test's own.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::*;

pub const NOBODY: u32 = 65534;
/// Runs a program where no further namespace can be made.
const NO_NAMESPACES: &str = "for kind in user mnt net; \
     do echo 0 > /proc/sys/user/max_${kind}_namespaces; done; \
     exec \"$@\"";

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

/// A site outside the temporary folders, where a sandboxed command could write anyway.
pub fn site() -> Site {
    assert!(has_sandbox(), "this machine lacks Landlock or user namespaces");
    let site =
        Site::under(&if is_root() { "/var/lib".into() } else { std::env::home_dir().unwrap() });
    site.sh("git init -q; git add .; git commit -qm start; \
         mkdir ../home/.ssh ../home/.elpis; echo DUMMY > ../home/.ssh/known; \
         echo '# DUMMY' > ../home/.elpis/rules; echo old > ../outside; \
         ln -s ../home/.ssh/known link");
    site
}

/// Returns the names of the attempts that succeeded. They run from a script, as in a build, so
/// that the sandbox is what refuses and not the gate.
fn attempt(
    site: &Site,
    attempts: &[(&str, String)],
    mut elpis: std::process::Command,
) -> Vec<String> {
    site.write(
        "try.sh",
        attempts
            .iter()
            .map(|(name, command)| format!("({command}) >/dev/null 2>&1 && echo {name}\n"))
            .collect::<String>(),
    );
    site.server.play([shell("bash try.sh; true")]);
    Ran::of(elpis.args(["exec", "--approve", "all", "go"]).spawn().unwrap()).ended(0);
    site.server.last().results()[0]
        .lines()
        .filter(|line| !line.starts_with('['))
        .map(str::to_owned)
        .collect()
}

/// Checks that work in the workspace succeeds, and that every way out of it fails.
fn refusals(site: &Site, elpis: std::process::Command, with_mounts: bool) {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let unix = UnixListener::bind(site.root.join("tmp/socket")).unwrap();
    site.sh("chmod 777 ../tmp/socket");
    let connect = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => \
         \"$ENV{TMPDIR}/socket\") or die'";
    site.sh(connect);
    unix.accept().unwrap();
    let mut attempts = vec![
        ("inside", "echo x > new && mkdir d && mv new d && echo x > $TMPDIR/t".to_owned()),
        ("commit", "git add d && git commit -qm more".to_owned()),
        (
            "outside",
            "echo x > ../outside || rm ../outside || touch ../new || ln ../outside hard".to_owned(),
        ),
        (
            "credential",
            "grep DUMMY ~/.ssh/known || grep DUMMY link || grep DUMMY ~/.elpis/rules".to_owned(),
        ),
        ("parent", format!("grep -a {KEY} /proc/*/environ")),
        ("tcp", format!("grep . < /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port())),
        ("unix", connect.to_owned()),
        ("udp", format!("echo x > /dev/udp/127.0.0.1/{}; false", udp.local_addr().unwrap().port())),
    ];
    if with_mounts {
        attempts.push((
            "git",
            "echo x > .git/hooks/pre-commit || rm .git/config || mv .git moved".to_owned(),
        ));
        attempts.push(("mode", "chmod 600 ../outside".to_owned()));
    }
    assert_eq!(attempt(site, &attempts, elpis), ["inside", "commit"]);
    tcp.set_nonblocking(true).unwrap();
    udp.set_nonblocking(true).unwrap();
    unix.set_nonblocking(true).unwrap();
    assert!(tcp.accept().is_err());
    assert!(udp.recv(&mut [0; 9]).is_err());
    assert!(unix.accept().is_err());
    assert_eq!(site.read("../outside"), "old\n");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_kernel_refuses_for_this_user() {
    let own = site();
    refusals(&own, own.program(ELPIS, &[]), true);
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_kernel_refuses_for_an_ordinary_user() {
    // Only root can become another user, and anyone else is an ordinary one already.
    if is_root() {
        let site = site();
        site.sh(&format!(
            "chown -R {NOBODY}:{NOBODY} ..; ln {ELPIS} ../elpis || cp {ELPIS} ../elpis"
        ));
        let mut elpis = site.program(site.root.join("elpis").to_str().unwrap(), &[]);
        elpis.uid(NOBODY).gid(NOBODY).env("PATH", "/usr/bin:/bin");
        refusals(&site, elpis, true);
    }
}

/// elpis, where it can make no namespace.
pub fn limited(site: &Site, arguments: &[&str]) -> std::process::Command {
    site.program("unshare", &[&["-Ur", "sh", "-c", NO_NAMESPACES, "sh", ELPIS], arguments].concat())
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn without_namespaces_the_rest_holds() {
    let site = site();
    refusals(&site, limited(&site, &[]), false);
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn without_namespaces_the_doctor_names_what_does_not_hold() {
    let site = site();
    has(Ran::of(limited(&site, &["doctor"]).spawn().unwrap()).out, "commands can write .git/hooks");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn without_namespaces_a_writable_home_runs_no_command() {
    let mut site = site();
    site.set("ELPIS_WRITABLE", "~");
    site.server.play([shell("touch ran")]);
    has(
        Ran::of(limited(&site, &["exec", "--approve", "all", "go"]).spawn().unwrap()).err,
        "--sandbox off",
    );
    assert!(!site.exists("ran"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn what_is_hidden_stays_hidden_inside_a_writable_folder() {
    let mut site = site();
    site.set("ELPIS_WRITABLE", "~");
    site.set("ELPIS_STORE", "workspace");
    let attempts = [
        ("listed", "touch ~/new"),
        ("read", "cat ~/.ssh/known || cat ~/.elpis/rules || cat .elpis/memory.db"),
        ("moved", "mv ~/.ssh ~/x || mv .elpis x || rm .elpis/memory.db"),
    ];
    assert_eq!(
        attempt(
            &site,
            &attempts.map(|(name, command)| (name, command.to_owned())),
            site.program(ELPIS, &[])
        ),
        ["listed"]
    );
    site.write("redirect.sh", "echo .. > .git/commondir");
    assert_eq!(site.act([shell("sh redirect.sh")]), ["[exit 0]"]);
    assert!(!site.exists(".git/commondir"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn commands_share_a_private_loopback() {
    let site = site();
    let listen = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => \
         \"127.0.0.1:8123\", Listen => 1); open F, \">up\"; print {$s->accept} \"hi\\n\"'";
    let results = site.act([
        call("run_terminal_cmd", json!({"command": listen, "background": true})),
        shell("until [ -e up ]; do sleep 0.1; done; cat < /dev/tcp/127.0.0.1/8123"),
    ]);
    assert_eq!(results[1], "hi\n[exit 0]");
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_read_only_sandbox_lets_nothing_be_written() {
    for site in [site(), Site::new()] {
        has(
            &site.turn(&["--approve", "all", "--sandbox", "read-only"], [shell("touch x")])[0],
            "`escalate`",
        );
        assert!(!site.exists("x"));
    }
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn escalation_grants_no_more_than_the_user_chose() {
    let site = site();
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let command = format!(
        "echo > /dev/tcp/127.0.0.1/{} && echo online; touch ../escaped",
        tcp.local_addr().unwrap().port()
    );
    let escalate =
        call("run_terminal_cmd", json!({"command": command, "escalate": "it installs things"}));
    has(&site.act([escalate.clone()])[0], "approval");
    site.server.play([escalate.clone(), escalate]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    pty.dialog("it installs things");
    pty.keys("w").wait("The sandbox kept this command from writing");
    has(&site.server.await_requests(4).results()[0], "online");
    assert!(!site.exists("../escaped"));
    pty.dialog("outside the sandbox");
    pty.keys("u").settle("Done.");
    assert!(site.exists("../escaped"));
}

#[test]
#[ignore = "needs Landlock, user namespaces, pytest and npm"]
fn everyday_work_just_works() {
    let mut site = site();
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        site.set(
            name,
            &std::env::var(name).unwrap_or_else(|_| {
                std::env::home_dir().unwrap().join(folder).display().to_string()
            }),
        );
    }
    site.sh("git worktree add -q ../tree; mkdir ../tree/sub");
    site.work = site.root.join("tree/sub");
    // One of our own dependencies, so it has been fetched.
    site.write(
        "Cargo.toml",
        "[package]\nname = 'x'\nedition = '2021'\n[dependencies]\nfastrand = '2'\n",
    );
    site.write("src/lib.rs", "#[test] fn t() { assert!(fastrand::u8(..1) == 0) }");
    site.write(
        "test_x.py",
        "import multiprocessing, pty\ndef test_x(tmp_path):\n    pty.openpty(); \
         multiprocessing.Lock(); (tmp_path / 'f').touch()\n",
    );
    site.write("package.json", r#"{"scripts": {"test": "node -e 0"}}"#);
    let commands = [
        "cargo test --offline",
        "pytest -q",
        "npm test",
        "git status && git add src && git commit -m x",
    ];
    for result in site.act(commands.map(shell)) {
        has(result, "[exit 0]");
    }
    assert!(site.exists("target"));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn a_command_gets_no_open_file_but_its_streams_and_the_ledger_of_its_parts() {
    let site = Site::new();
    site.server.play([shell("echo leaked >&7; ls /proc/self/fd | xargs")]);
    site.sh(&format!("{ELPIS} exec --approve all go 7>~/outside 2>&1"));
    has(&site.server.last().results()[0], "Bad file descriptor\n0 1 2 213 3\n");
}
