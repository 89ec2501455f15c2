//! `web_fetch`. Each test has a network of its own, with only loopback.

use serde_json::json;

use crate::support::*;

const PAGE: &str = "<html><script>hidden()</script><h1>Guide</h1><p>See <a href='/x'>this</a>.";

/// A site, a web server, and that server's host and port.
fn web() -> Option<(Site, Server, String)> {
    in_own_network().then(|| {
        let web = Server::start();
        web.page_with("/page", |_| raw(200, "content-type: text/html\r\n", PAGE));
        let host = web.url.replace("http://127.0.0.1", "localhost");
        (Site::new(), web, host)
    })
}

fn fetch(web: &Server, path: &str) -> Step {
    call("web_fetch", json!({"url": format!("{}{path}", web.url)}))
}

#[test]
#[ignore = "needs user namespaces"]
fn a_page_comes_as_markdown_under_a_network_rule() {
    let Some((site, web, host)) = web() else { return };
    has(&site.act([fetch(&web, "/page")])[0], &format!("--allow 'web_fetch({host})'"));
    let results = site.turn(&["--allow", &format!("network({host})")], [fetch(&web, "/page")]);
    has_all(&results[0], &["# Guide", "[this](/x)", "is data"]);
    lacks(&results[0], "hidden");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_deny_rule_beats_the_open_network() {
    let Some((site, web, host)) = web() else { return };
    let flags = ["--network", "--deny", &format!("network({host})")];
    has(&site.turn(&flags, [fetch(&web, "/page")])[0], "denied by the rule");
}

#[test]
#[ignore = "needs user namespaces"]
fn each_redirect_is_judged() {
    let Some((site, web, host)) = web() else { return };
    let other = Server::start();
    let away = format!("location: {}/page\r\n", other.url);
    web.page_with("/away", move |_| raw(302, &away, ""));
    web.page_with("/near", |_| raw(301, "location: page\r\n", ""));
    web.page_with("/loop", |_| raw(302, "location: loop\r\n", ""));
    let steps = ["/away", "/near", "/loop"].map(|path| fetch(&web, path));
    let results = site.turn(&["--allow", &format!("web_fetch({host})")], steps);
    has_each(&results, &["was refused", "# Guide", "more than 10 times"]);
}

#[test]
#[ignore = "needs user namespaces"]
fn a_long_page_is_paged_and_archived_and_an_endless_one_refused() {
    let Some((site, web, _)) = web() else { return };
    let long: String = (1..=20_000).map(|line| format!("line {line}\n")).collect();
    web.page_with("/long", move |_| raw(200, "", &long));
    web.page_with("/huge", |_| raw(200, "", &"x".repeat(6 << 20)));
    let later = call("web_fetch", json!({"url": format!("{}/long", web.url), "offset": 19_999}));
    let results = site.turn(&["--network"], [fetch(&web, "/long"), later, fetch(&web, "/huge")]);
    has_each(&results, &["go on with offset", "line 19999\nline 20000", "over 5 MiB"]);
    has(&site.server.last().results()[0], "has all of it");
}

#[test]
#[ignore = "needs Landlock, user namespaces and curl"]
fn a_lasting_yes_opens_nothing_to_commands() {
    let Some((site, web, _)) = web() else { return };
    let curl = shell(&format!("curl -s {}/page", web.url));
    site.server.play([fetch(&web, "/page"), fetch(&web, "/page"), curl]);
    let mut pty = site.ui(&["--approve", "all", "go on"]);
    has(pty.dialog("read a page"), "/page");
    pty.keys("a").dialog("Let a command connect");
    has(&site.server.last().results()[1], "# Guide");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_page_of_one_long_line_can_be_paged() {
    let Some((site, web, _)) = web() else { return };
    let line = format!("[{}\"last\"]", "\"item\",".repeat(10_000));
    web.page_with("/list", move |_| raw(200, "content-type: application/json\r\n", &line));
    let rest = call("web_fetch", json!({"url": format!("{}/list", web.url), "offset": 30}));
    has(&site.turn(&["--network"], [rest])[0], "\"last\"]");
}
