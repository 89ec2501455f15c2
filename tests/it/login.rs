//! A ChatGPT plan. Each test runs with no network but loopback, where a proxy plays OpenAI.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const FILE: &str = "../home/.elpis/chatgpt.json";

/// `None` in the run that only starts the isolated one.
fn isolated() -> Option<(Site, Issuer)> {
    if !in_own_network() {
        return None;
    }
    let mut site = Site::new().without_model();
    site.behind_proxy("SSL_CERT_FILE");
    site.set("BROWSER", "true");
    let issuer = Issuer::on(&site.server);
    Some((site, issuer))
}

fn logged_in() -> Option<(Site, Issuer)> {
    let (site, issuer) = isolated()?;
    paste_login(&site, &issuer).ended(0);
    Some((site, issuer))
}

/// A running `elpis login`, and the page that it has printed.
fn start_login(site: &Site) -> (Child, String) {
    let mut child = site.program(ELPIS, &["login"]).stdin(Stdio::piped()).spawn().unwrap();
    let page = BufReader::new(child.stderr.as_mut().unwrap()).lines().nth(1).unwrap().unwrap();
    (child, page)
}

/// As over SSH, and with a slip first.
fn paste_login(site: &Site, issuer: &Issuer) -> Ran {
    let (mut child, page) = start_login(site);
    writeln!(child.stdin.take().unwrap(), "oops\n{}", issuer.agree(&page)).unwrap();
    Ran::of(child)
}

/// What a browser on this machine is answered.
fn visit(address: &str) -> String {
    let (host, path) = address.trim_start_matches("http://").split_once('/').unwrap();
    let mut stream = TcpStream::connect(host).unwrap();
    write!(stream, "GET /{path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n").unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

fn let_access_lapse(site: &Site) {
    let mut login: Value = serde_json::from_str(&site.read(FILE)).unwrap();
    login["tokens"]["expires"] = 0.into();
    site.write(FILE, login.to_string());
}

#[test]
#[ignore = "needs a network namespace"]
fn the_browsers_return_signs_in_and_no_other_visit_does() {
    let Some((site, issuer)) = isolated() else { return };
    let (child, page) = start_login(&site);
    let address = issuer.agree(&page);
    has(visit(&address.replace("state=", "state=x")), "400");
    has(visit(&address), "200");
    has(Ran::of(child).ended(0).out, "me@example.com");
    assert_eq!(site.work.join(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
#[ignore = "needs a network namespace"]
fn setup_continues_with_chatgpt() {
    let Some((mut site, issuer)) = isolated() else { return };
    site.write("../home/browser", "echo \"$1\" > ~/page.new; mv ~/page.new ~/page");
    site.set("BROWSER", &format!("sh {}/browser", site.home.display()));
    let mut pty = site.pty(&[]);
    pty.dialog("Continue with ChatGPT");
    pty.keys("\r");
    assert!(eventually(|| site.exists("../home/page")));
    visit(&issuer.agree(site.read("../home/page").trim()));
    lacks(pty.dialog("gpt-5.5"), "hidden");
    pty.keys("\r").settle("It works");
    pty.ask("hi", "Done.");
    lacks(site.read("../home/.elpis/.env"), "plan-");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_grant_that_does_not_hold_is_not_kept() {
    let Some((site, issuer)) = isolated() else { return };
    let claims = |wrong_claims| Account { wrong_claims, ..Account::default() };
    for (account, said) in [
        (claims(json!({"nonce": "other"})), "ID token"),
        (claims(json!({"aud": "other"})), "ID token"),
        (claims(json!({"iss": "https://other"})), "ID token"),
        (claims(json!({"exp": 1})), "ID token"),
        (Account { has_wrong_signature: true, ..Account::default() }, "ID token"),
        (Account { wrong_scope: Some("openid"), ..Account::default() }, "your plan"),
    ] {
        *issuer.0.lock().unwrap() = account;
        has(paste_login(&site, &issuer).ended(1).err, said);
        lacks(site.read(FILE), "plan-");
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn a_request_keeps_to_the_plans_rules() {
    let Some((mut site, _issuer)) = logged_in() else { return };
    site.set("CHAT_TEMPERATURE", "0.3");
    site.set("CHAT_MAX_OUTPUT", "1000");
    site.server.play([read("calc.py")]);
    has(site.ok(&["exec", "hi"]).err, "CHAT_TEMPERATURE");
    assert_eq!(site.server.last().body["model"], "gpt-5.5");
    assert_eq!(site.server.last().messages()[0]["type"], "additional_tools");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_plan_has_no_price() {
    let Some((mut site, _issuer)) = logged_in() else { return };
    let lines = site.ok(&["exec", "--json", "hi"]).lines();
    assert!(lines.iter().all(|line| line["cost"].is_null()), "{lines:?}");

    site.set("OPENAI_API_KEY", KEY);
    site.set("CHAT_MODEL_PROVIDER", "openai");
    site.server.play([say("Done.")]);
    let lines = site.ok(&["exec", "--json", "hi", "-m", "gpt-5.5"]).lines();
    assert!(lines.iter().any(|line| line["cost"].is_f64()), "with a key, the model has one");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_used_up_plan_is_not_asked_again() {
    let Some((site, _issuer)) = logged_in() else { return };
    site.server.play([fail(429, "subscription_sharing_usage_limit_exceeded")]);
    has(site.run(&["exec", "hi"]).ended(1).err, "chatgpt.com/settings/usage");
    assert_eq!(site.server.count(), 1);
}

#[test]
#[ignore = "needs a network namespace"]
fn processes_share_one_refresh() {
    let Some((site, issuer)) = logged_in() else { return };
    site.ok(&["exec", "hi"]);
    let_access_lapse(&site);
    let children: Vec<Child> = (0..5).map(|_| site.spawn(&["exec", "hi"])).collect();
    for child in children {
        Ran::of(child).ended(0);
    }
    assert_eq!(issuer.0.lock().unwrap().generation, 2);
}

#[test]
#[ignore = "needs a network namespace"]
fn a_refused_token_is_renewed() {
    let Some((site, issuer)) = logged_in() else { return };
    issuer.0.lock().unwrap().is_access_refused = true;
    assert_eq!(site.ok(&["exec", "hi"]).out, "Done.\n");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_refresh_that_fails_for_another_reason_keeps_the_login() {
    let Some((site, _issuer)) = logged_in() else { return };
    let_access_lapse(&site);
    site.server.page_with("/api/accounts/oauth/token", |_| fail(403, "blocked here"));
    has(site.run(&["exec", "hi"]).ended(1).err, "blocked here");
    has(site.read(FILE), "plan-refresh-0001");
}

#[test]
#[ignore = "needs a network namespace"]
fn a_revoked_login_says_so_keeps_the_prompt_and_bills_no_key() {
    let Some((mut site, issuer)) = logged_in() else { return };
    site.set("OPENAI_API_KEY", KEY);
    site.set("CHAT_MODEL", "gpt-5.5");
    issuer.0.lock().unwrap().is_revoked = true;
    for _ in 0..2 {
        has(site.run(&["exec", "my long prompt"]).ended(1).err, "elpis login");
    }
    paste_login(&site, &issuer).ended(0);
    site.ok(&["exec", "--continue", "go on"]);
    has(site.server.last().text(), "my long prompt");
    assert!(site.server.requests().iter().all(|request| !request.headers.contains(KEY)));
}

#[test]
#[ignore = "needs a network namespace"]
fn logout_revokes_and_keeps_the_registration() {
    let Some((site, issuer)) = logged_in() else { return };
    let host_id = issuer.0.lock().unwrap().asked["ext_agent_host_id"].clone();
    site.ok(&["logout"]);
    assert!(issuer.0.lock().unwrap().is_revoked);
    lacks(site.read(FILE), "plan-");
    paste_login(&site, &issuer).ended(0);
    assert_eq!(issuer.0.lock().unwrap().asked["client_id"], CLIENT_ID);
    assert_eq!(issuer.0.lock().unwrap().asked["ext_agent_host_id"], host_id);
}

#[test]
#[ignore = "needs a network namespace"]
fn a_logout_that_is_not_confirmed_says_so() {
    let Some((site, _issuer)) = logged_in() else { return };
    site.server.page_with("/api/accounts/oauth/revoke", |_| fail(500, "down"));
    has(site.run(&["logout"]).ended(1).err, "did not confirm");
    lacks(site.read(FILE), "plan-");
}

#[test]
#[ignore = "needs a network namespace"]
fn the_tokens_reach_no_command_and_no_model() {
    let Some((site, _issuer)) = logged_in() else { return };
    let_access_lapse(&site);
    site.write("notes", "plan-refresh-0001 plan-refresh-0002 plan-access-0002");
    site.server.play([read("notes"), shell("rev ~/.elpis/chatgpt.json")]);
    site.ok(&["exec", "--approve", "all", "hi"]);
    let sent = site.server.last().text();
    assert_eq!(sent.matches("[hidden key").count(), 3);
    if has_sandbox() {
        lacks(sent, "hserfer");
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn the_token_goes_to_no_other_address() {
    let Some((mut site, _issuer)) = logged_in() else { return };
    site.set("CHAT_BASE_URL", &format!("{}/v1", site.server.url));
    site.server.play([say("Done.")]);
    site.ok(&["exec", "hi"]);
    assert_eq!(site.server.last().header("authorization"), None);
    site.set("CHAT_MODEL_PROVIDER", "chatgpt");
    has(site.run(&["exec", "hi"]).err, "CHAT_BASE_URL");
    assert_eq!(site.server.count(), 1);
}
