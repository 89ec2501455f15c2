//! The network, by host. Each test has a network of its own, with only loopback, and every name
//! and address in it leads to one of the test's own servers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::*;

/// Reserved for documentation, so it is judged as a public address.
pub const PUBLIC: &str = "192.0.2.1";
const HOSTS: &str = "127.0.0.1 localhost inward.test\n\
     192.0.2.1 a.test b.test pypi.org files.pythonhosted.org registry.npmjs.org\n";
const FETCH: &str = "curl -sS http://a.test/x";

/// A web server that answers each request with the same body, and keeps the requests.
pub struct Origin(Arc<Mutex<Vec<String>>>);

impl Origin {
    fn start(address: &str, body: &str) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let requests = Arc::new(Mutex::new(Vec::new()));
        let kept = requests.clone();
        let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let mut request = read_until(&mut reader, "\r\n\r\n");
                if request.starts_with("CONNECT") {
                    (&stream).write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
                    request += &read_until(&mut reader, "\r\n\r\n");
                } else if request.starts_with("POST") {
                    let end = if request.contains("chunked") { "0\r\n\r\n" } else { "\n" };
                    request += &read_until(&mut reader, end);
                }
                kept.lock().unwrap().push(request);
                _ = stream.write_all(response.as_bytes());
            }
        });
        Self(requests)
    }

    pub fn public() -> Self {
        Self::start(&format!("{PUBLIC}:80"), "served")
    }

    fn requests(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// The requests since the last time.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

fn read_until(reader: &mut impl BufRead, end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end) && reader.read_line(&mut text).unwrap_or(0) > 0 {}
    text
}

/// `None` outside the test's own network.
pub fn site() -> Option<Site> {
    if !in_own_network() {
        return None;
    }
    assert!(has_sandbox(), "this machine lacks Landlock or user namespaces");
    let site = Site::new();
    site.write("../hosts", HOSTS);
    site.sh(&format!("ip address add {PUBLIC}/32 dev lo; mount --bind ../hosts /etc/hosts"));
    Some(site)
}

/// A headless turn with commands approved, and these rules.
fn allowing<const N: usize>(site: &Site, rules: &[&str], commands: [&str; N]) -> Vec<String> {
    let mut flags = vec!["--approve", "all"];
    for rule in rules {
        flags.extend(["--allow", rule]);
    }
    site.turn(&flags, commands.map(shell))
}

fn attended(site: &Site, steps: impl IntoIterator<Item = Step>) -> Pty {
    site.server.play(steps);
    site.ui(&["--approve", "all", "go on"])
}

fn in_background(command: &str) -> Step {
    call("run_terminal_cmd", json!({"command": command, "background": true}))
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn headless_a_host_fails_at_once_and_names_its_rule_even_under_exit_0() {
    let Some(site) = site() else { return };
    let origin = Origin::public();
    site.server.play([shell("curl -s https://a.test/ 2>&1 | tail -0")]);
    has(site.ok(&["exec", "--approve", "all", "go"]).err, "--allow 'network(a.test)'");
    has_all(&site.server.last().results()[0], &["network(a.test)", "[exit 0; `curl"]);
    assert!(origin.requests().is_empty());
}

#[test]
#[ignore = "needs Landlock, user namespaces and npm"]
fn npm_behind_a_pipe_is_told_of_its_registry() {
    let Some(site) = site() else { return };
    site.write("package.json", r#"{"dependencies": {"left-pad": "1"}}"#);
    let results = allowing(&site, &[], ["npm install 2>&1 | tail -8"]);
    has_all(&results[0], &["network(registry.npmjs.org)", "[exit 0; `npm install` exited 1]"]);
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_rule_opens_its_hosts_for_requests_and_tunnels_and_a_deny_rule_beats_it() {
    let Some(mut site) = site() else { return };
    let origin = Origin::public();
    site.set("ELPIS_DENY", "network(b.test)");
    let commands = [FETCH, "curl -sSp http://a.test/", "curl -s -o /dev/null http://b.test/"];
    let results = allowing(&site, &["network(*.test)"], commands);
    has_each(&results, &["served", "served", "denied by the rule network(b.test)"]);
    assert_eq!(origin.requests().len(), 2);
    has(&origin.requests()[0], "GET /x HTTP/1.1");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn bodies_arrive_whole_in_both_directions() {
    let Some(site) = site() else { return };
    let origin = Origin::start(&format!("{PUBLIC}:80"), &"x".repeat(20_000_000));
    let post = "echo sent | curl -sS --data-binary @- http://a.test/";
    let sized = format!("{post} | wc -c");
    let chunked = format!("{post} -H 'Transfer-Encoding: chunked' | wc -c");
    let results = allowing(&site, &["network(a.test)"], [&sized, &chunked]);
    has_each(&results, &["20000000", "20000000"]);
    has_each(&origin.requests(), &["\r\n\r\nsent\n", "\r\n\r\n5\r\nsent\n\r\n0\r\n\r\n"]);
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_question_pauses_the_timeout_and_once_lasts_for_one_command() {
    let Some(site) = site() else { return };
    let origin = Origin::public();
    let twice = json!({"command": format!("{FETCH} && {FETCH}"), "timeout": 2});
    let again = shell("curl -sS http://a.test/again");
    let mut pty = attended(&site, [call("run_terminal_cmd", twice), again]);
    pty.dialog("a.test:80");
    thread::sleep(Duration::from_millis(2500));
    pty.keys("y");
    has(&site.server.await_requests(2).results()[0], "servedserved\n[exit 0]");
    pty.dialog("a.test/again");
    pty.keys("n").settle("Done.");
    has(&site.server.last().results()[1], "The user refused");
    assert_eq!(origin.requests().len(), 2);
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_registry_is_one_question_and_its_answer_can_last_for_the_session() {
    let Some(site) = site() else { return };
    let origin = Origin::public();
    let both = "curl -s http://pypi.org/ & curl -s http://files.pythonhosted.org/; wait";
    let mut pty = attended(&site, [shell(both), shell("curl -s http://pypi.org/")]);
    pty.dialog("PyPI");
    has(pty.keys("a").settle("Done."), "Allowed for this session");
    assert_eq!(origin.requests().len(), 3);
    assert!(!site.exists("../home/.elpis/rules"));
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn an_everyday_session_takes_four_dialogs_with_the_lasting_choices() {
    let Some(site) = site() else { return };
    let _origin = Origin::public();
    site.write(".gitignore", "*.out\n");
    site.write("test.sh", "grep -c def calc.py | tee test.out");
    site.write("serve.sh", "sleep 600");
    site.sh("git init -q; git add .; git commit -qm first");
    site.server.play([
        shell("grep -rn add . | head; git log; git status --short && git diff --stat"),
        shell("cd $PWD && sh test.sh 2>&1 | tail -20"),
        shell("sh <<'EOF'\necho here\nEOF"),
        shell("git checkout -b fix"),
        edit("calc.py", "a - b", "a + b"),
        shell("git stash && sh test.sh && git stash pop"),
        shell("curl -fsS http://pypi.org/ http://files.pythonhosted.org/ > package.out"),
        in_background("sh serve.sh"),
        shell("git add -A && git commit -m \"$(cat <<'EOF'\nMend add\nEOF\n)\""),
    ]);
    let mut pty = site.ui(&["go on"]);
    for (dialog, key) in [
        ("commands unasked", "j"),
        ("all edits this session", "a"),
        ("PyPI", "p"),
        ("background", "p"),
    ] {
        pty.dialog(dialog);
        pty.keys(key);
    }
    pty.settle("Done.");
    assert_eq!(site.read("package.out"), "servedserved");
    assert_eq!(site.sh("git show -s --format=%s fix; git status --short"), "Mend add\n");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_name_that_does_not_resolve_is_not_blamed_on_the_sandbox() {
    let Some(site) = site() else { return };
    let results = allowing(&site, &["network(*)"], ["curl -sS https://nowhere.test/"]);
    has(&results[0], "could not be reached");
    lacks(&results[0], "/network on");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn an_answer_for_the_project_holds_in_the_next_session() {
    let Some(site) = site() else { return };
    let _origin = Origin::public();
    let mut pty = attended(&site, [shell(FETCH)]);
    pty.dialog("network(a.test)");
    pty.keys("p").settle("Done.");
    pty.quit();
    has(&allowing(&site, &[], [FETCH])[0], "served");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_name_that_leads_to_this_machine_is_judged_as_its_port() {
    let Some(site) = site() else { return };
    let origin = Origin::start("127.0.0.1:7001", "served");
    let fetch = "curl -s http://inward.test:7001/";
    has(&allowing(&site, &["network(*)"], [fetch])[0], "network(localhost:7001)");
    assert!(origin.requests().is_empty());
    has(&allowing(&site, &["network(*)", "network(localhost:7001)"], [fetch])[0], "served");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn the_users_own_proxy_is_chained_to_but_for_its_exceptions() {
    let Some(mut site) = site() else { return };
    let _origin = Origin::public();
    let proxy = Origin::start("127.0.0.1:7002", "relayed");
    site.set("ALL_PROXY", "http://me:pw@127.0.0.1:7002");
    site.set("NO_PROXY", "b.test");
    let commands = [FETCH, "curl -sSp http://a.test/", "curl -sS http://b.test/"];
    has_each(&allowing(&site, &["network(*.test)"], commands), &["relayed", "relayed", "served"]);
    has_each(&proxy.requests(), &["GET http://a.test:80/x ", "CONNECT a.test:80 "]);
    has_each(&proxy.requests(), &["Basic bWU6cHc=", "Basic bWU6cHc="]);
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn the_page_of_any_elpis_is_out_of_reach() {
    let Some(site) = site() else { return };
    let mut page = site.spawn(&["ui", "--no-open", "--port", "7003"]);
    read_until(&mut BufReader::new(page.stdout.take().unwrap()), "\n");
    let commands = ["curl -s http://127.0.0.1:7003/", "curl -s http://inward.test:7003/"];
    let results = allowing(&site, &["network", "network(localhost)"], commands);
    page.kill().unwrap();
    page.wait().unwrap();
    has_each(&results, &["[exit 7]", "elpis's own port"]);
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn the_whole_network_opens_by_a_flag_or_in_mid_session() {
    let Some(site) = site() else { return };
    let origin = Origin::public();
    has(&site.turn(&["--approve", "all", "--network"], [shell(FETCH)])[0], "served");
    let mut pty = site.ui(&["--approve", "all", "--allow", "network(b.test)"]);
    pty.line("/network on").wait("+network");
    site.server.play([shell(FETCH)]);
    pty.ask("go on", "Done.");
    assert_eq!(origin.requests().len(), 2);
    pty.line("/network off").wait("allow network(b.test)");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_program_that_ignores_the_proxy_gets_nowhere_and_is_explained() {
    let Some(site) = site() else { return };
    let origin = Origin::public();
    let direct = format!("echo > /dev/tcp/{PUBLIC}/80; true");
    has(&allowing(&site, &["network"], [&direct])[0], "/network on");
    assert!(origin.requests().is_empty());
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn the_users_own_port_asks_in_any_protocol() {
    let Some(site) = site() else { return };
    let database = TcpListener::bind("127.0.0.1:5432").unwrap();
    let client = "cat < /dev/tcp/127.0.0.1/5432";
    has(&allowing(&site, &["network"], [client])[0], "network(localhost:5432)");
    let mut pty = attended(&site, [shell(client)]);
    pty.dialog("your own localhost:5432");
    pty.keys("y");
    database.accept().unwrap().0.write_all(b"greeting").unwrap();
    pty.settle("Done.");
    has(&site.server.last().results()[0], "greeting");
}

#[test]
#[ignore = "needs Landlock, user namespaces, curl and perl"]
fn a_server_is_open_to_the_next_command_and_to_the_user_until_it_ends() {
    let Some(site) = site() else { return };
    let server = "perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalPort => 3000, \
         Listen => 5); open F, \">up\"; print {$s->accept} \"hi\" while 1'";
    let client = "until [ -e up ]; do sleep 0.1; done; cat < /dev/tcp/127.0.0.1/3000";
    let mut pty = attended(&site, [in_background(server), shell(client)]);
    pty.wait("http://127.0.0.1:3000");
    pty.settle("Done.");
    has(&site.server.last().results()[1], "hi\n[exit 0]");
    let mut greeting = String::new();
    TcpStream::connect("127.0.0.1:3000").unwrap().read_to_string(&mut greeting).unwrap();
    assert_eq!(greeting, "hi");
    assert!(TcpStream::connect((PUBLIC, 3000)).is_err());

    site.server.play([call("job", json!({"id": 1, "action": "stop"})), say("Stopped.")]);
    pty.ask("stop it", "Stopped.");
    assert!(eventually(|| TcpStream::connect("127.0.0.1:3000").is_err()));
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_jobs_refused_host_is_named_when_it_is_read() {
    let Some(site) = site() else { return };
    let job = "until [ -e go ]; do sleep 0.1; done; curl -s -o /dev/null http://a.test/; touch end";
    let results = site.act([
        in_background(job),
        shell("touch go; until [ -e end ]; do sleep 0.1; done"),
        call("job", json!({"id": 1, "action": "read"})),
    ]);
    lacks(&results[1], "network(");
    has(&results[2], "network(a.test)");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn without_namespaces_the_doctor_and_the_denial_say_that_hosts_cannot_ask() {
    if !in_own_network() {
        return;
    }
    // Without mounts, a home in the temporary folder would be exposed.
    let site = Site::under(&std::env::home_dir().unwrap());
    let run = |arguments| Ran::of(crate::sandbox::limited(&site, arguments).spawn().unwrap());
    has(run(&["doctor"]).out, "cannot ask for one host");
    site.server.play([shell(FETCH)]);
    has(run(&["exec", "--approve", "all", "go"]).err, "host by host");
    has(&site.server.last().results()[0], "without user namespaces");
}
