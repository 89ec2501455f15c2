//! `elpis ui`: its locks, and a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::json;

use crate::support::*;

pub struct Ui {
    child: Child,
    address: String,
}

impl Ui {
    pub fn start(site: &Site, flags: &[&str]) -> Self {
        let mut child = site.spawn(&[&["ui"], flags].concat());
        let address = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { child, address }
    }

    fn host(&self) -> &str {
        self.address.split('/').nth(2).unwrap()
    }

    /// `PAGE/` in the request line stands for the path of the page.
    pub fn connect(&self, request: &str, headers: &str, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.host()).unwrap();
        let page = self.address.split_once(self.host()).unwrap().1;
        let host = if headers.contains("Host:") {
            String::new()
        } else {
            format!("Host: {}\r\n", self.host())
        };
        let head = format!(
            "{} HTTP/1.1\r\n{host}{headers}Connection: close\r\nContent-Type: application/json\r\n",
            request.replace("PAGE/", page)
        );
        _ = write!(stream, "{head}Content-Length: {}\r\n\r\n{body}", body.len());
        stream
    }

    pub fn send(&self, request: &str, headers: &str, body: &str) -> String {
        let mut response = String::new();
        _ = self.connect(request, headers, body).read_to_string(&mut response);
        response
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        signal(self.child.id(), rustix::process::Signal::TERM);
        self.child.wait().unwrap();
    }
}

#[test]
fn each_run_has_a_loopback_address_of_its_own() {
    let site = Site::new();
    let ui = Ui::start(&site, &["--no-open"]);
    assert!(ui.host().starts_with("127.0.0.1:"), "{}", ui.address);
    assert_ne!(ui.address, Ui::start(&site, &["--no-open"]).address);
}

#[test]
fn only_our_own_page_with_the_token_is_answered() {
    let site = Site::new();
    let ui = Ui::start(&site, &["--no-open"]);
    has(ui.send("GET PAGE/", "", ""), "default-src 'none'");
    has(ui.send("POST PAGE/open", &format!("Origin: http://{}\r\n", ui.host()), "{}"), "200 OK");
    for (request, headers) in [
        ("GET /", ""),
        ("GET /app.js", ""),
        ("POST /0123456789abcdef0123456789abcdef/open", ""),
        ("POST PAGE/open", "Origin: http://127.0.0.1:1\r\n"),
        ("POST PAGE/open", "Origin: null\r\n"),
        ("GET PAGE/sessions", "Host: rebound.test\r\n"),
    ] {
        has(ui.send(request, headers, ""), "403 Forbidden");
    }
}

#[test]
fn an_oversized_request_is_refused() {
    let site = Site::new();
    let ui = Ui::start(&site, &["--no-open"]);
    lacks(
        ui.send("POST PAGE/open", "", &json!({"name": "x".repeat(18 << 20)}).to_string()),
        "200 OK",
    );
}

#[test]
fn the_browser_gets_a_ticket_that_works_once() {
    let mut site = Site::new();
    site.write("browser.sh", "echo \"$1\" > opened");
    site.set("BROWSER", "sh browser.sh");
    let ui = Ui::start(&site, &[]);
    assert!(eventually(|| site.read("opened").ends_with('\n')));
    let ticket = format!("GET /{}", site.read("opened").trim().rsplit('/').next().unwrap());
    has(ui.send(&ticket, "", ""), &ui.address);
    has(ui.send(&ticket, "", ""), "403 Forbidden");
}

#[test]
fn a_tab_that_reads_nothing_does_not_hold_up_the_agent() {
    let site = Site::new();
    site.write("wide.txt", "\"\n".repeat(4000));
    site.server.play(
        (0..60).map(|_| (0..9).fold(read("wide.txt"), |step, _| step.with(read("wide.txt")))),
    );
    let ui = Ui::start(&site, &["--no-open"]);
    let slot = ui.send("POST PAGE/open", "", "{}").rsplit('"').nth(1).unwrap().to_owned();
    let _stuck = ui.connect(&format!("GET PAGE/live/{slot}"), "", "");
    ui.send(&format!("POST PAGE/live/{slot}"), "", r#"{"type": "submit", "text": "go"}"#);
    // Ten at a time, so that a slow machine has patience enough for each ten.
    for tens in 1..=6 {
        site.server.await_requests(10 * tens);
    }
}

/// Opens a session, has it run the command, and returns what its tab hears up to `last`.
fn heard_after(ui: &Ui, command: &str, last: &str) -> String {
    let slot = ui.send("POST PAGE/open", "", "{}").rsplit('"').nth(1).unwrap().to_owned();
    let tab = ui.connect(&format!("GET PAGE/live/{slot}"), "", "");
    tab.set_read_timeout(Some(std::time::Duration::from_secs(30))).unwrap();
    let submit = json!({"type": "submit", "text": command}).to_string();
    ui.send(&format!("POST PAGE/live/{slot}"), "", &submit);
    let mut heard = String::new();
    let mut lines = BufReader::new(tab);
    while !heard.contains(last) {
        assert_ne!(lines.read_line(&mut heard).unwrap(), 0, "{heard}");
    }
    heard
}

#[test]
fn each_session_has_its_own_language() {
    let site = Site::new();
    let ui = Ui::start(&site, &["--no-open"]);
    heard_after(&ui, "/lang zh", "发送");
    lacks(heard_after(&ui, "/jobs", "background jobs"), "发送");
}

/// The steps of the task that a browser and an editor each carry through.
pub fn task(site: &Site) {
    let hostile =
        "<script>document.title='run'</script><img src=x onerror=\"document.title='run'\">";
    site.write("<b>name.txt", hostile);
    let words: String =
        (1..=60).map(|n| format!("w{n}{}", if n % 10 == 0 { "\n\n" } else { " " })).collect();
    let plan = json!({"steps": [{"text": "mend add", "status": "in_progress"}]});
    site.server.play([
        say(&format!("{words}{hostile}\n\n![far](http://127.0.0.1:1/pixel.png)"))
            .thinking("Hmm.")
            .with(read("<b>name.txt"))
            .and("update_plan", plan)
            .paced(20_000),
        edit("calc.py", "a - b", "a + b"),
        shell("touch ran"),
        say("**Fixed.** It adds now:\n\n```py\ndef add(a, b):\n    return a + b\n```"),
        say("Going on and on").ending(Ending::Hang),
    ]);
}

pub fn terminal_resumes_the_task(site: &Site) {
    has(site.read("calc.py"), "a + b");
    assert!(!site.exists("ran"));
    let mut pty = site.ui(&["-c"]);
    has(pty.wait("Going on and on"), "touch ran  rejected");
    pty.ask("thanks", "Done.");
    has(site.server.last().text(), "fix the add test");
}

pub fn run_client(site: &Site, script: &str, argument: &str) {
    let script = format!("{}/tests/components/{script}", env!("CARGO_MANIFEST_DIR"));
    let pictures = std::env::var("ELPIS_TEST_PICTURES").unwrap_or_default();
    Ran::of(site.program("node", &[&script, argument, &pictures]).spawn().unwrap()).ended(0);
}

#[test]
#[ignore = "needs Chromium and the programs in tests/components"]
fn a_browser_carries_a_task_through() {
    if in_own_network() {
        let site = Site::new();
        task(&site);
        let ui = Ui::start(&site, &["--no-open"]);
        run_client(&site, "browser.js", &ui.address);
        drop(ui);
        terminal_resumes_the_task(&site);
    }
}

#[test]
fn a_false_claim_is_contradicted_on_the_page() {
    let site = crate::verdicts::tested();
    site.server.play(crate::verdicts::false_claim());
    let ui = Ui::start(&site, &["--no-open", "--approve", "all"]);
    has(heard_after(&ui, "go", "calc.py changed"), "sh test_calc.sh failed");
}

#[test]
fn the_models_question_comes_with_a_row_for_each_option() {
    let site = Site::new();
    site.server.play([crate::asking::asking()]);
    let ui = Ui::start(&site, &["--no-open"]);
    has(heard_after(&ui, "go", "Something else"), r#""label":"green""#);
}
