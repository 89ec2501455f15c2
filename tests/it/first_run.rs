//! Starting with one key, or with nothing.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::*;

#[test]
fn one_vendor_key_is_enough_also_behind_a_proxy_with_its_own_authority() {
    let gemini = |name: &str, method: &str| {
        let name = format!("models/{name}");
        json!({"name": name, "supportedGenerationMethods": [method]})
    };
    for (variable, roots, listing, models, wire, header) in [
        (
            "OPENAI_API_KEY",
            "SSL_CERT_FILE",
            "/v1/models",
            json!({"data": [{"id": "gpt-4o"}, {"id": "gpt-5"}]}),
            Wire::Responses,
            "authorization: bearer",
        ),
        (
            "ANTHROPIC_API_KEY",
            "NODE_EXTRA_CA_CERTS",
            "/v1/models",
            json!({"data": [{"id": "opus-6"}, {"id": "sonnet-5"}]}),
            Wire::Anthropic,
            "authorization: bearer",
        ),
        (
            "GEMINI_API_KEY",
            "REQUESTS_CA_BUNDLE",
            "/v1beta/models",
            json!({"models": [
                gemini("flash-6", "predict"),
                gemini("flash-5", "generateContent"),
            ]}),
            Wire::Gemini,
            "x-goog-api-key:",
        ),
    ] {
        let mut site = Site::new().without_model();
        site.behind_proxy(roots);
        site.set(variable, KEY);
        site.server.page(listing, models);
        has(site.ok(&["exec", "hi"]).err, "-5 at https://");
        assert_eq!(Wire::of(&site.server.last()), Some(wire));
        has(site.server.last().headers, &format!("{header} {KEY}"));

        site.server.page_with(listing, |_| fail(500, "asked again"));
        has(site.ok(&["doctor"]).out, "-5 answers at https://");
        site.env.remove(roots);
        has(site.run(&["exec", "hi"]).ended(1).err, "Cannot reach https://");

        site.set("CHAT_BASE_URL", &format!("{}/v1", site.server.url));
        site.ok(&["exec", "hi", "-m", "any"]);
        lacks(site.server.last().headers, KEY);
    }
}

#[test]
fn setup_saves_a_key_that_works_for_the_user_alone() {
    let mut site = Site::new().without_model();
    site.behind_proxy("SSL_CERT_FILE");
    site.write("../home/.elpis/.env", "# mine\nELPIS_BELL=off");
    site.server.page_with("/v1/models", |request| {
        if request.headers.contains(KEY) {
            raw(200, "", r#"{"data": [{"id": "sonnet-5"}]}"#)
        } else {
            fail(401, "wrong key")
        }
    });
    let mut pty = site.pty(&[]);
    pty.dialog("Anthropic");
    pty.line("anth");
    for (key, shown) in [("mistyped", "Your key"), (KEY, "refused: wrong key")] {
        pty.dialog(shown);
        pty.keys(key).wait("••••••••");
        pty.keys("\r");
    }
    pty.dialog("sonnet-5");
    pty.keys("\r").settle("It works");
    pty.ask("hi", "Done.");
    lacks(pty.bytes(), KEY);
    let saved = site.home.join(".elpis/.env");
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    has(site.read(saved), "# mine\nELPIS_BELL=off\nCHAT_MODEL=\"sonnet-5\"");
    lacks(site.ok(&["doctor"]).out, KEY);
}

#[test]
fn setup_offers_a_running_ollama_first() {
    let site = Site::new().without_model();
    site.server
        .page("/api/tags", json!({"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]}));
    has(site.run(&["doctor"]).ended(1).out, "No model is set");
    site.pipe(&["--plain"], "1\n1\nhi\n").ended(0);
    assert_eq!(site.server.last().path, "/api/chat");
    assert_eq!(site.server.last().body["model"], "qwen3:8b");
}

#[test]
fn a_key_from_elsewhere_does_not_go_to_the_address_chosen_in_setup() {
    let mut site = Site::new().without_model();
    site.set("CHAT_API_KEY", KEY);
    site.server.page("/v1/models", json!({"data": [{"id": "only"}]}));
    let address = site.server.url.trim_start_matches("http://");
    site.pipe(&["--plain"], format!("16\n{address}\ntyped-key\n1\nhi\n")).ended(0);
    site.ok(&["exec", "again"]);
    assert_eq!(site.server.count(), 3, "the trial in setup, and the two prompts");
    for request in site.server.requests() {
        has(request.headers, "typed-key");
    }
}

#[test]
fn a_project_cannot_pick_a_key_of_the_users_by_its_prefix() {
    let mut site = Site::new();
    site.behind_proxy("SSL_CERT_FILE");
    site.set("OTHER_API_KEY", "the-users-other-key");
    site.write(".env", "CHAT_MODEL_KEY_PREFIX=OTHER\nOTHER_MODEL=any\n");
    has(site.ok(&["exec", "--trust", "hi"]).err, "OTHER_API_KEY");
    lacks(site.server.last().headers, "other-key");
}

#[test]
fn setup_offers_an_ollama_that_does_not_answer_yet() {
    let site = Site::new().without_model();
    let ran = site.pipe(&["--plain"], "");
    has(ran.out + &ran.err, "does not answer yet");
}

#[test]
fn setup_asks_for_the_workspace_of_a_key_that_has_several() {
    let site = Site::new().without_model();
    site.server.page_with("/v1/models", |request| match request.header("anthropic-workspace-id") {
        Some(_) => raw(200, "", r#"{"data": [{"id": "only"}]}"#),
        None => fail(400, "anthropic-workspace-id is required"),
    });
    let typed = format!("16\n{}/v1/messages\n{KEY}\nwrkspc_1\n1\n", site.server.url);
    site.pipe(&["--plain"], typed).ended(0);
    site.ok(&["exec", "hi"]);
    assert_eq!(site.server.last().header("anthropic-workspace-id"), Some("wrkspc_1"));
}

#[test]
#[ignore = "needs a network namespace"]
fn setup_knows_the_clouds() {
    if !in_own_network() {
        return;
    }
    let vertex = "aiplatform.googleapis.com/v1/projects/p/locations/global/publishers";
    for (typed, address, header) in [
        ("12\nmine\ngpt\nkey", "mine.openai.azure.com/openai/v1/responses", "api-key: key"),
        (
            "13\nus-east-1\ngpt\nkey",
            "bedrock-runtime.us-east-1.amazonaws.com/openai/v1/responses",
            "bearer key",
        ),
        (
            "13\nus-east-1\nclaude\nkey",
            "bedrock-mantle.us-east-1.api.aws/anthropic/v1/messages",
            "bearer key",
        ),
        (
            "14\np\nclaude",
            &format!("{vertex}/anthropic/models/claude:streamRawPredict"),
            "bearer ya29.",
        ),
        (
            "14\np\ngemini",
            &format!("{vertex}/google/models/gemini:streamGenerateContent"),
            "bearer ya29.",
        ),
    ] {
        let mut site = Site::new().without_model();
        site.behind_proxy("SSL_CERT_FILE");
        site.write("../home/gcloud", "#!/bin/sh\necho ya29.token");
        site.sh("chmod +x ~/gcloud");
        site.set("PATH", &format!("{}:{}", site.home.display(), site.env["PATH"]));
        site.pipe(&["--plain"], format!("{typed}\n")).ended(0);
        site.ok(&["exec", "hi"]);
        let request = site.server.last();
        has(format!("{}{}", request.header("host").unwrap(), request.path), address);
        has(request.headers, header);
    }
}
