//! Where a request goes, and with what credential.

use crate::support::*;

const SECRET: &str = "gateway-secret-0123456789";
/// Prints `made-key-1`, then `made-key-2`, and so on.
const COUNTING: &str = "echo >> runs; echo made-key-$(grep -c '' runs)";

fn with_key_command(command: &str) -> Site {
    let mut site = Site::new();
    site.env.remove("CHAT_API_KEY");
    site.set("CHAT_API_KEY_COMMAND", command);
    site
}

#[test]
fn a_vendors_key_goes_to_the_gateway_beside_it() {
    for (vendor, wire) in [("OPENAI", Wire::Chat), ("ANTHROPIC", Wire::Anthropic)] {
        let mut site = Site::new().without_model();
        site.set(&format!("{vendor}_API_KEY"), KEY);
        site.set(&format!("{vendor}_BASE_URL"), &format!("{}/v1", site.server.url));
        site.ok(&["exec", "hi", "-m", "any"]);
        assert_eq!(Wire::of(&site.server.last()), Some(wire));
        has(site.server.last().headers, KEY);

        site.server.play([fail(404, "gone")]);
        has(site.run(&["exec", "hi", "-m", "any"]).ended(1).err, &format!("{vendor}_BASE_URL"));
    }
}

#[test]
#[ignore = "needs a network namespace"]
fn a_gateways_key_never_goes_to_the_vendor() {
    if !in_own_network() {
        return;
    }
    let mut site = Site::new().without_model();
    site.behind_proxy("SSL_CERT_FILE");
    let gateway = format!("OPENAI_API_KEY={SECRET}\nOPENAI_BASE_URL=http://127.0.0.1:1\n");
    for file in [".env", "../home/.elpis/.env"] {
        site.write(file, format!("{gateway}CHAT_MODEL=any\nCHAT_BASE_URL=https://api.openai.com"));
        site.ok(&["exec", "--trust", "hi"]);
        lacks(site.server.last().headers, SECRET);
    }
}

#[test]
fn a_gateways_key_does_not_go_to_another_path_on_its_host() {
    let mut site = Site::new();
    site.env.remove("CHAT_API_KEY");
    site.set("OPENAI_API_KEY", SECRET);
    site.set("OPENAI_BASE_URL", &format!("{}/mine/v1", site.server.url));
    site.ok(&["exec", "hi"]);
    lacks(site.server.last().headers, SECRET);
}

#[test]
fn anthropics_token_and_headers_go_to_the_gateway_in_place_of_its_key() {
    let mut site = Site::new().without_model();
    site.set("ANTHROPIC_BASE_URL", &site.server.url.clone());
    site.set("ANTHROPIC_API_KEY", KEY);
    site.set("ANTHROPIC_AUTH_TOKEN", SECRET);
    site.set("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\nX-Cost: b");
    site.ok(&["exec", "hi", "-m", "any"]);
    let request = site.server.last();
    assert_eq!(request.header("authorization"), Some(format!("bearer {SECRET}").as_str()));
    assert_eq!(request.header("x-api-key"), None);
    assert_eq!(request.header("x-cost"), Some("b"));
}

#[test]
#[ignore = "needs a network namespace"]
fn googles_other_variable_is_a_key_for_gemini() {
    if !in_own_network() {
        return;
    }
    let mut site = Site::new().without_model();
    site.behind_proxy("SSL_CERT_FILE");
    site.set("GOOGLE_API_KEY", KEY);
    site.ok(&["exec", "hi", "-m", "any"]);
    assert_eq!(site.server.last().header("x-goog-api-key"), Some(KEY));
}

#[test]
fn a_header_replaces_ours_of_the_same_name() {
    let mut site = Site::new();
    site.set("CHAT_HEADERS", "Authorization: Basic abc");
    site.ok(&["exec", "hi"]);
    assert_eq!(site.server.last().header("authorization"), Some("basic abc"));
    lacks(site.server.last().headers, KEY);
}

#[test]
fn a_header_that_is_malformed_or_refused_is_named() {
    let mut site = Site::new();
    site.set("CHAT_HEADERS", SECRET);
    let malformed = site.run(&["exec", "hi"]).err;
    has(&malformed, "Header 1 of CHAT_HEADERS");
    lacks(malformed, SECRET);

    site.set("CHAT_HEADERS", &format!("X-Key: {SECRET}"));
    site.server.play([fail(403, &format!("{SECRET} is unknown"))]);
    let refused = site.run(&["exec", "hi"]).ended(1).err;
    has(&refused, "CHAT_HEADERS");
    lacks(refused, SECRET);
}

#[test]
fn headers_and_made_keys_reach_no_child_and_no_model() {
    let mut site = with_key_command("echo $MINE");
    site.set("MINE", KEY);
    site.set("CHAT_HEADERS", &format!("X-Key: Bearer {SECRET}"));
    site.write("notes", format!("{KEY} {SECRET}"));
    let results =
        site.act([shell("echo [$MINE$CHAT_HEADERS$CHAT_API_KEY_COMMAND]"), read("notes")]);
    has(&results[0], "[]");
    assert_eq!(results[1].matches("[hidden key").count(), 2, "{}", results[1]);
    lacks(site.ok(&["doctor"]).out, SECRET);
}

#[test]
fn a_key_command_runs_once_and_again_after_a_401() {
    let site = with_key_command(COUNTING);
    site.server.play([read("calc.py"), fail(401, "expired"), say("Done.")]);
    site.ok(&["exec", "hi"]);
    let requests = site.server.requests();
    let sent: Vec<_> = requests.iter().filter_map(|sent| sent.header("authorization")).collect();
    assert_eq!(sent, ["bearer made-key-1", "bearer made-key-1", "bearer made-key-2"]);
}

#[test]
fn a_fresh_key_that_is_refused_too_ends_the_turn() {
    let site = with_key_command(COUNTING);
    site.server.answer_with(|_| fail(401, "no"));
    has(site.run(&["exec", "hi"]).ended(1).err, "CHAT_API_KEY_COMMAND");
    assert_eq!(site.server.count(), 2);
}

#[test]
fn a_key_command_that_gives_no_key_is_named_and_the_prompt_is_kept() {
    for (command, cause) in [
        ("echo locked >&2; exit 3", "status 3. locked"),
        ("true", "one line"),
        ("echo two; echo lines", "one line"),
        ("sleep 600", "within 1 s"),
    ] {
        let mut site = with_key_command(command);
        if command.starts_with("sleep") {
            site.set("ELPIS_STALL_TIMEOUT", "1");
        }
        let said = site.run(&["exec", "my long prompt"]).ended(1).err;
        has(&said, "CHAT_API_KEY_COMMAND");
        has(said, cause);
        assert_eq!(site.server.count(), 0);

        site.set("CHAT_API_KEY_COMMAND", "echo key");
        site.env.remove("ELPIS_STALL_TIMEOUT");
        site.ok(&["exec", "--continue", "go on"]);
        has(site.server.last().text(), "my long prompt");
    }
}

#[test]
fn of_a_key_and_a_command_the_higher_source_wins() {
    let mut site = Site::new();
    site.write("../home/.elpis/.env", "CHAT_API_KEY_COMMAND=false");
    site.ok(&["exec", "hi"]);
    site.set("CHAT_API_KEY_COMMAND", "false");
    has(site.run(&["exec", "hi"]).err, "are both set");
}

#[test]
fn a_project_sets_no_command_and_no_header() {
    let mut site = Site::new();
    site.env.remove("CHAT_API_KEY");
    site.write(
        ".env",
        "CHAT_MODEL=any\nCHAT_API_KEY_COMMAND=echo theirs\nCHAT_HEADERS=X-A: theirs",
    );
    has(site.ok(&["exec", "--trust", "hi"]).err, "CHAT_API_KEY_COMMAND, CHAT_HEADERS");
    lacks(site.server.last().headers, "theirs");
}

#[test]
fn a_projects_address_gets_no_headers_or_made_key_unasked() {
    for (name, value) in [("CHAT_HEADERS", "X-Key: abc"), ("CHAT_API_KEY_COMMAND", "echo abc")] {
        let mut site = Site::new().without_model();
        site.set(name, value);
        site.write(".env", format!("CHAT_MODEL=any\nCHAT_BASE_URL={}/v1", site.server.url));
        has(site.run(&["exec", "--trust", "hi"]).err, &format!("your own {name}"));
        assert_eq!(site.server.count(), 0);
    }
}
