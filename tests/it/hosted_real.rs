//! The real Codex and the real opencode, on the scripted model server, with nothing but loopback.

use serde_json::json;

use crate::support::*;

/// `edit` is the agent's own way to mend `calc.py`.
fn carry_a_task(site: &Site, runtime: &str, settings_file: &str, edit: Step) {
    let original = site.read("calc.py");
    let settings = site.read(settings_file);
    site.server.answer_with(move |request| {
        let asks_for_it = request.messages().last().unwrap().to_string().contains("mend it")
            && request.body["tools"].is_array();
        if asks_for_it { edit.clone() } else { say("Over to you.") }
    });
    let mut pty = site.pty(&["--runtime", runtime, "-s", "s"]);
    pty.wait(runtime);
    pty.line("The goal is a sound calculator: mend it").dialog("+     return a + b");
    pty.keys("n").line("").settle("rejected");
    assert_eq!(site.read("calc.py"), original);
    pty.line("Please mend it").dialog("+     return a + b");
    pty.keys("y").settle("+1 −1");
    has(site.read("calc.py"), "a + b");
    pty.quit();

    site.ok(&["undo", "--yes"]);
    assert_eq!(site.read("calc.py"), original);
    lacks(site.ok(&["exec", "-s", "s", "Are you there?"]).err, "from a checkpoint");
    let resumed = site.server.last().text();
    has_all(&resumed, &["a sound calculator", "codebase_search"]);
    lacks(&resumed, "Checkpoint");

    site.ok(&["exec", "-s", "s", "--runtime", "native", "Go on."]);
    assert_eq!(site.server.last().body["model"], "scripted");
    has(site.server.last().text(), "The goal is a sound calculator");
    assert_eq!(site.read(settings_file), settings);
    assert!(eventually(|| processes(site.work.to_str().unwrap()).is_empty()));
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn with_codex() {
    if !in_own_network() {
        return;
    }
    // Codex does not put its helpers in a temporary folder.
    let site = Site::under(env!("CARGO_TARGET_TMPDIR").as_ref());
    site.server.be_lenient();
    site.sh("git init -q");
    let settings = format!(
        "model = 'theirs'\nmodel_provider = 'test'\n\
         check_for_update_on_startup = false\nanalytics.enabled = false\n\
         features = {{ plugins = false, apps = false }}\n\
         [model_providers.test]\nname = 'test'\nwire_api = 'responses'\nbase_url = '{}/v1'\n",
        site.server.url
    );
    site.write("../home/.codex/config.toml", settings);
    let patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: calc.py\n@@\n\
         -    return a - b\n+    return a + b\n*** End Patch\nEND";
    carry_a_task(
        &site,
        "codex",
        "../home/.codex/config.toml",
        call("exec_command", json!({"cmd": patch})),
    );
}

#[test]
#[ignore = "needs the programs in tests/components"]
fn with_opencode() {
    if !in_own_network() {
        return;
    }
    let mut site = Site::new();
    site.server.be_lenient();
    for name in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
        site.set(&format!("OPENCODE_DISABLE_{name}"), "1");
    }
    site.set("npm_config_offline", "true");
    let provider = json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{}/v1", site.server.url)},
        "models": {"theirs": {}},
    });
    let settings = json!({
        "$schema": "",
        "model": "test/theirs",
        "provider": {"test": provider},
        "enabled_providers": ["test"],
    });
    site.write(
        "../home/.config/opencode/opencode.json",
        settings.to_string().replace("\"\"", "\"https://opencode.ai/config.json\""),
    );
    let edit = call(
        "edit",
        json!({"filePath": site.work.join("calc.py"), "oldString": "a - b", "newString": "a + b"}),
    );
    carry_a_task(&site, "opencode", "../home/.config/opencode/opencode.json", edit);
}
