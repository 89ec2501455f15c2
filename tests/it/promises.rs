//! What a release could do, every later one can.
//!
//! Each test plays a scenario and notes what a program could depend on: no wording, ids or times.
//! `tests/promises` has a folder for each release, with the notes that its own binary gave.
//! docs/contributing.md says how to record them.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use crate::support::editor::{Editor, prompt};
use crate::support::*;
use crate::web::Ui;

const PROMISES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/promises");

/// The fields whose values differ from run to run, or are wording. Only their types are promised.
const UNSTEADY: &str = "id sessionId toolCallId message title hint description cwd version score \
    input cached output created updated updatedAt time millis mode";

fn releases() -> Vec<PathBuf> {
    std::fs::read_dir(PROMISES).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn steady(value: &Value) -> Value {
    let Value::Object(fields) = value else {
        return match value {
            Value::Array(items) => items.iter().map(steady).collect(),
            other => other.clone(),
        };
    };
    let mut kept = Map::new();
    for (name, value) in fields {
        let is_unsteady = UNSTEADY.split_whitespace().any(|unsteady| unsteady == name);
        let value = match value {
            Value::String(_) if is_unsteady => json!("<string>"),
            Value::Number(_) if is_unsteady => json!("<number>"),
            other => steady(other),
        };
        kept.insert(name.clone(), value);
    }
    kept.into()
}

/// Where `new` lacks something that `old` has. It may have more fields, and more items in a list.
fn breaks(place: &str, new: &Value, old: &Value) -> Vec<String> {
    let mut found = Vec::new();
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            for (name, old) in old {
                found.extend(breaks(&format!("{place}/{name}"), &new[name], old));
            }
        }
        (Value::Array(new), Value::Array(old)) => {
            let mut rest = &new[..];
            for old in old {
                match rest.iter().position(|new| breaks("", new, old).is_empty()) {
                    Some(at) => rest = &rest[at + 1..],
                    None => found.push(format!("{place}: {old} is not in {}", json!(rest))),
                }
            }
        }
        _ if new != old => found.push(format!("{place}: {old} became {new}")),
        _ => {}
    }
    found
}

/// Compares the notes with each release's, after recording them if that was asked for.
#[track_caller]
fn assert_kept(scenario: &str, notes: impl Into<Value>) {
    let notes = steady(&notes.into());
    let file = format!("{scenario}.json");
    if let Ok(release) = std::env::var("ELPIS_TEST_RELEASE") {
        let folder = PathBuf::from(PROMISES).join(release);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(&file), format!("{notes:#}\n")).unwrap();
    }
    for release in releases() {
        let recorded = serde_json::from_slice(&std::fs::read(release.join(&file)).unwrap());
        let broken = breaks(scenario, &notes, &recorded.unwrap());
        assert!(broken.is_empty(), "since {release:?}:\n{}", broken.join("\n"));
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

#[test]
fn only_what_is_lost_or_changed_is_a_break() {
    let old = json!({"a": [1, {"b": 2}], "c": null});
    assert!(breaks("", &json!({"a": [0, 1, {"b": 2, "d": 3}], "e": 4}), &old).is_empty());
    for new in [json!({"a": [{"b": 2}, 1]}), json!({"a": [1, {"b": "2"}]}), json!({})] {
        assert_eq!(breaks("", &new, &old).len(), 1, "{new}");
    }
}

/// `command-lines.txt` has each command, flag and choice of a release's help. A line that starts
/// with `ANY` has flags for every command.
#[test]
fn each_command_flag_and_choice_is_accepted() {
    let site = Site::new();
    let parse = |line: &str| site.run(&words(&format!("{line} --help")));
    // The help comes only once all before it has been accepted.
    for wrong in ["exec --unknown", "exec --mode unknown", "sessions unknown"] {
        parse(wrong).ended(2);
    }
    for release in releases() {
        let text = site.read(release.join("command-lines.txt"));
        let shared = text.lines().find_map(|line| line.strip_prefix("ANY")).unwrap();
        for line in text.lines() {
            let line = line.strip_prefix("ANY").map_or(format!("{line}{shared}"), str::to_owned);
            let ran = parse(&line);
            assert_eq!(ran.status, 0, "{line}: {}", ran.err);
        }
    }
}

/// A command's status, and what it printed if that is JSON.
fn outcome(ran: &Ran) -> Value {
    let lines: Result<Vec<Value>, _> = ran.out.lines().map(serde_json::from_str).collect();
    json!({"status": ran.status, "lines": lines.unwrap_or_default()})
}

/// Runs each line, and notes its outcome and whether it printed the text beside it.
fn run_each(site: &Site, lines: &[(&str, &str)]) -> Map<String, Value> {
    let mut notes = Map::new();
    for (at, (line, text)) in lines.iter().enumerate() {
        let ran = site.run(&words(line));
        let mut note = outcome(&ran);
        note["has"] = json!(ran.out.contains(text).then_some(text));
        notes.insert(format!("{at:02} {line}"), note);
    }
    notes
}

#[test]
fn the_commands_for_sessions_and_undo_work() {
    let site = Site::new();
    site.server.play([edit("calc.py", "a - b", "a + b")]);
    let lines = [
        ("exec -s first --approve edits mend the sum", "Done."),
        ("sessions list --json", ""),
        ("sessions list", "first"),
        ("sessions show first", "mend the sum"),
        ("sessions search mend sum", "first"),
        ("sessions export first", "mend the sum"),
        ("sessions export first --format md", "mend the sum"),
        ("undo --yes", ""),
        ("search add", "a - b"),
        ("redo -y -s first", ""),
        ("search add", "a + b"),
        ("sessions fork first second", ""),
        ("sessions fork first", ""),
        ("sessions rename second third", ""),
        ("sessions show third", "mend the sum"),
        ("sessions delete third", ""),
        ("sessions show third", ""),
        ("sessions rename missing other", ""),
        ("undo -s missing --yes", ""),
    ];
    assert_kept("sessions", run_each(&site, &lines));
}

#[test]
fn an_export_has_its_entries() {
    let site = Site::new();
    site.server.play([read("calc.py").thinking("Hm."), edit("calc.py", "a - b", "a + b")]);
    site.ok(&["exec", "-s", "s", "--approve", "edits", "mend it"]);
    let mut lines = site.ok(&["sessions", "export", "s", "--format", "jsonl"]).lines();
    // The system prompt is wording, and the tools have a test of their own.
    lines.retain(|line| line["type"] != "setup");
    assert_kept("export", lines);
}

#[test]
fn the_commands_for_search_and_memory_work() {
    let site = Site::new();
    let first = [
        ("index", ""),
        ("search add --limit 1 --json", ""),
        ("search nothing_like_it --json", ""),
        ("memory add Indent with spaces. --label coding_style --scope project", ""),
        ("memory add Answer briefly. --scope user", ""),
        ("memory list --json", ""),
        ("memory search indent", "Indent with spaces."),
    ];
    let first = run_each(&site, &first);
    let listed = site.ok(&["memory", "list", "--json"]).lines();
    let id = listed[0][0]["id"].as_str().unwrap();
    let edited = site.run(&["memory", "edit", id, "Use", "tabs."]).status;
    let then = run_each(&site, &[("memory list", "Use tabs."), ("memory forget missing", "")]);
    let forgotten = site.run(&["memory", "forget", id]).status;
    lacks(site.ok(&["memory", "list"]).out, "Use tabs.");
    let notes = json!({"first": first, "edit": edited, "then": then, "forget": forgotten});
    assert_kept("knowledge", notes);
}

#[test]
fn the_other_commands_work() {
    let site = Site::new();
    let recording = [
        json!({"type": "user", "text": "look"}),
        json!({"type": "tool", "step": 1, "kind": "read", "target": "a", "args": {"path": "a"},
               "ok": true, "output": "its text"}),
        json!({"type": "assistant", "step": 2, "text": "Seen."}),
    ];
    site.write("run.jsonl", recording.map(|line| format!("{line}\n")).concat());
    let add_own = format!("mcp add own -e A=b -- {} mcp serve", binary());
    site.ok(&words(&add_own));
    let add_web = format!("mcp add web {}/mcp -H A:b --scope project", site.server.url);
    site.ok(&words(&add_web));
    let own: Value = serde_json::from_str(&site.read("../home/.elpis/mcp.json")).unwrap();
    let lines = [
        ("mcp remove web", ""),
        ("mcp list", "own"),
        ("mcp remove own", ""),
        ("mcp remove own", ""),
        ("mcp login missing", ""),
        ("doctor", "CHAT_MODEL=scripted"),
        ("-V", "elpis "),
        ("completions bash", "sessions"),
        ("completions elvish", "sessions"),
        ("completions fish", "sessions"),
        ("completions powershell", "sessions"),
        ("completions zsh", "sessions"),
        ("hello", ""),
        ("context replay missing.jsonl", ""),
    ];
    has(Site::new().pipe(&["--plain"], "say hello\n").ended(0).out, "Done.");
    let replayed = site.ok(&["context", "replay", "run.jsonl", "--prune", "off"]).lines();
    let last_message = |body: &Value| body["messages"].as_array().unwrap().last().unwrap().clone();
    let own = &own["mcpServers"]["own"];
    let notes = json!({
        "commands": run_each(&site, &lines),
        "server": {"args": own["args"], "env": own["env"]},
        "replay": {"requests": replayed.len(), "role": last_message(&replayed[1])["role"]},
    });
    assert_kept("commands", notes);
}

/// The model's answers are too short to come in pieces, which differ from run to run.
fn terse_site() -> Site {
    let site = Site::new();
    site.server.answer_with(|_| say("Ok."));
    site
}

#[test]
fn a_headless_turn_has_its_json_lines_and_statuses() {
    let turns = [
        ("finished", "", vec![say("See").thinking("Hm.").with(read("calc.py"))]),
        ("failed call", "", vec![read("missing")]),
        ("refused", "", vec![shell("touch ran")]),
        ("denied", "--deny read_file", vec![read("calc.py")]),
        ("retried", "", vec![fail(500, "later")]),
        ("bad key", "", vec![fail(401, "no")]),
        ("bad request", "", vec![fail(400, "no")]),
        ("capped", "--max-steps 1", vec![read("calc.py")]),
        ("out of tokens", "--token-budget 1", vec![read("calc.py")]),
        ("no price", "--max-cost 1", vec![]),
        ("bad rule", "--allow nothing(", vec![]),
        ("no folder", "-C missing", vec![]),
        ("no settings", "--env-file missing", vec![]),
    ];
    let mut notes = Map::new();
    for (name, flags, steps) in turns {
        let site = terse_site();
        site.server.play(steps);
        let ran = site.run(&words(&format!("exec --json -s s {flags} go")));
        notes.insert(name.to_owned(), outcome(&ran));
    }
    let site = terse_site();
    notes.insert("piped".into(), outcome(&site.pipe(&words("exec --json -s s --stdin"), "hi")));
    notes.insert("no prompt".into(), outcome(&site.run(&words("exec --json"))));

    site.server.play([say("").ending(Ending::Hang)]);
    let child = site.spawn(&words("exec --json -s s go"));
    site.server.await_requests(2);
    signal(child.id(), rustix::process::Signal::INT);
    notes.insert("interrupted".into(), outcome(&Ran::of(child)));
    notes.insert(
        "no model".into(),
        outcome(&site.without_model().run(&words("exec --json -s s go"))),
    );
    assert_kept("exec", notes);
}

/// Each tool's arguments by name. An argument that was optional must stay so.
fn arguments_by_tool<'a>(
    schemas: impl Iterator<Item = (&'a Value, &'a Value)>,
) -> Map<String, Value> {
    let mut tools = Map::new();
    for (name, schema) in schemas {
        let mut arguments = Map::new();
        for (argument, property) in schema["properties"].as_object().unwrap() {
            let is_required = schema["required"].to_string().contains(&format!("\"{argument}\""));
            let mut note = json!({"type": property["type"]});
            if !is_required {
                note["optional"] = json!(true);
            }
            arguments.insert(argument.clone(), note);
        }
        tools.insert(name.as_str().unwrap().to_owned(), arguments.into());
    }
    tools
}

#[test]
fn each_tool_is_offered_with_its_arguments() {
    let mut notes = Map::new();
    for mode in ["plan", "build", "verify", "auto"] {
        let site = Site::new();
        site.ok(&["exec", "--mode", mode, "go"]);
        let request = site.server.last();
        let tools = request.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]);
        let schemas = tools.map(|tool| (&tool["name"], &tool["parameters"]));
        let mut tools = arguments_by_tool(schemas);
        // The model reaches it through `find_tools`, and a call of it works as ever.
        tools.remove("define_tool");
        notes.insert(mode.to_owned(), tools.into());
    }
    assert_kept("schemas", notes);
}

/// A call of each tool with all its arguments, and a text that its result has.
fn calls() -> Vec<(&'static str, Value, &'static str)> {
    let step = json!({"text": "mend it", "status": "in_progress"});
    let patch = "--- a/sub/a.txt\n+++ b/sub/a.txt\n@@ -1,2 +1,2 @@\n-1 1\n+one\n two\n";
    let command = json!({"command": "cat - a.txt; echo $WORD", "cwd": "sub", "stdin": "first\n",
                         "env": {"WORD": "last"}, "timeout": 20});
    let defined = json!({"name": "greet", "description": "Greets", "schema": {"type": "object"},
                         "script": "#!/bin/sh\necho greetings\n"});
    vec![
        ("create_file", json!({"path": "sub/a.txt", "content": "x x\ntwo\n"}), ""),
        ("edit_file", json!({"path": "sub/a.txt", "old": "x", "new": "1", "all": true}), ""),
        ("apply_patch", json!({"patch": patch}), ""),
        ("read_file", json!({"path": "sub/a.txt", "offset": 2, "limit": 1}), "two"),
        ("list_dir", json!({"path": "sub"}), "a.txt"),
        ("file_search", json!({"query": "**/*.txt"}), "sub/a.txt"),
        ("grep_search", json!({"query": "(?i)TWO", "path": "sub", "glob": "*.txt"}), "a.txt:2:two"),
        ("codebase_search", json!({"query": "add", "path": "."}), "calc.py"),
        ("run_terminal_cmd", command, "first\none\ntwo\nlast"),
        ("run_terminal_cmd", json!({"command": "sleep 60", "background": true}), ""),
        ("job", json!({"id": 1, "action": "read"}), ""),
        ("job", json!({"id": 1, "action": "stop"}), ""),
        ("run_terminal_cmd", json!({"command": "touch out", "escalate": "To try it"}), ""),
        ("recall", json!({"query": "last", "offset": 1, "limit": 5}), "last"),
        ("update_plan", json!({"goal": "a sum", "constraints": ["short"], "steps": [step]}), ""),
        ("remember", json!({"text": "Use tabs.", "label": "fact", "scope": "project"}), ""),
        ("define_tool", defined, ""),
        ("find_tools", json!({"query": "greet"}), "Greets"),
        ("call_tool", json!({"name": "greet", "arguments": {}}), "greetings"),
        ("delete_file", json!({"path": "calc.py"}), ""),
    ]
}

#[test]
fn each_tool_takes_its_arguments() {
    let site = Site::new();
    site.server.play(calls().into_iter().map(|(tool, arguments, _)| call(tool, arguments)));
    let flags = "exec --json --approve all --allow remember --allow define_tool --trust go";
    let mut results = site.ok(&words(flags)).lines();
    results.retain(|line| line["type"] == "tool_result");
    let mut notes = Map::new();
    for (at, ((tool, _, text), result)) in calls().into_iter().zip(results).enumerate() {
        let output = result["output"].as_str().unwrap();
        lacks(output.to_lowercase(), "ignored");
        let has = output.contains(text).then_some(text);
        notes.insert(format!("{at:02} {tool}"), json!({"ok": result["ok"], "has": has}));
    }
    notes.insert("calc.py".into(), json!(site.exists("calc.py")));
    notes.insert("memory".into(), json!(site.ok(&["memory", "list"]).out.contains("Use tabs.")));
    assert_kept("tools", notes);
}

/// What comes of a turn that reads, writes and runs, with these variables and flags. `URL` stands
/// for the server's address.
fn effects(settings: &str) -> Value {
    let mut site = Site::new();
    site.server.be_lenient();
    site.write("other.env", "CHAT_MODEL=other\n");
    site.write(".env", "ELPIS_MODE=plan\n".repeat(usize::from(settings.contains("--trust"))));
    let settings = settings.replace("URL ", &format!("{}/v1 ", site.server.url));
    let mut arguments = words("exec --json go");
    for word in words(&settings) {
        match word.split_once('=') {
            Some((name, value)) => site.set(name, value),
            None => arguments.push(word),
        }
    }
    site.server.play([read("calc.py").with(create("made", "x")).with(shell("touch ran"))]);
    let ran = site.run(&arguments);
    let mut note = json!({
        "status": ran.status,
        "made": site.exists("made"),
        "ran": site.exists("ran"),
        "files": ([".elpis/memory.db", "elsewhere", "../home/.elpis/debug.log"].map(|it| site.exists(it))),
    });
    if let Some(request) = site.server.requests().last() {
        note["read"] = json!(request.text().contains("return a - b"));
        note["prompt"] = json!(request.text().contains("OWN_PROMPT"));
        note["path"] = json!(request.path);
        note["key"] = json!(request.header("authorization"));
        for field in ["model", "temperature", "max_tokens", "reasoning_effort"] {
            note[field] = request.body[field].clone();
        }
    }
    note.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    note
}

fn effects_of_each(settings: &[&str]) -> Map<String, Value> {
    settings.iter().map(|settings| ((*settings).to_owned(), effects(settings))).collect()
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn each_flag_has_its_effect() {
    let flags = [
        "--approve ask",
        "--approve edits",
        "--approve all",
        "--approve all --mode plan",
        "--approve all --mode build",
        "--approve all --mode verify",
        "--approve all --sandbox read-only",
        "--approve all --sandbox off",
        "--approve all --network --prune off --lang zh --multi_mode -v --runtime native",
        "--approve all --ask create_file --deny read_file(*.py)",
        "--approve all --trust",
        "--allow create_file --allow run_terminal_cmd",
        "--model other",
        "--env-file other.env",
        "--continue",
    ];
    assert_kept("flags", effects_of_each(&flags));
}

#[test]
#[ignore = "needs Landlock and user namespaces"]
fn each_variable_has_its_effect() {
    let variables = [
        "ELPIS_APPROVE=edits",
        "ELPIS_APPROVE=all ELPIS_MODE=verify",
        "ELPIS_APPROVE=all ELPIS_SANDBOX=read-only",
        "ELPIS_APPROVE=all ELPIS_ASK=create_file ELPIS_DENY=read_file,job",
        "ELPIS_ALLOW=create_file,run_terminal_cmd",
        "ELPIS_MAX_STEPS=1",
        "ELPIS_TOKEN_BUDGET=1",
        "ELPIS_MAX_COST=0.0001 CHAT_PRICE=100,10,100,125",
        "ELPIS_STORE=workspace ELPIS_DEBUG=on",
        "ELPIS_HOME=elsewhere",
        "SYSTEM_PROMPT=OWN_PROMPT",
        "CHAT_TEMPERATURE=0.5 CHAT_MAX_OUTPUT=2k CHAT_THINKING=high CHAT_MODEL_TYPE=chat",
        "CHAT_CONTEXT_WINDOW=100",
        "CHAT_MODEL_KEY_PREFIX=OWN OWN_BASE_URL=URL OWN_MODEL=own OWN_API_KEY=sk-own-0123456789",
        "CHAT_MODEL_PROVIDER=openai",
        "CHAT_MODEL_PROVIDER=openai-chat",
        "CHAT_MODEL_PROVIDER=openai-responses CHAT_MODEL=other",
        "CHAT_MODEL_PROVIDER=anthropic CHAT_MODEL=other CHAT_MAX_OUTPUT=2k",
        "CHAT_MODEL_PROVIDER=gemini",
        "CHAT_MODEL_PROVIDER=ollama CHAT_BASE_URL= CHAT_API_KEY=",
    ];
    assert_kept("variables", effects_of_each(&variables));
}

/// Each variable that has a fixed form, with values that the manual gave for it.
const FORMS: [(&str, &str); 31] = [
    ("CHAT_CONTEXT_WINDOW", "128k 32000"),
    ("CHAT_KEEP_THOUGHTS", "on off"),
    ("CHAT_MODEL_TYPE", "chat"),
    ("CHAT_PRICE", "1,0.1,5 1,0.1,5,1.25"),
    ("CHAT_THINKING", "off low medium high 4096"),
    ("ELPIS_APPROVE", "ask edits all"),
    ("ELPIS_BELL", "on off"),
    ("ELPIS_CHUNKING", "syntax lines"),
    ("ELPIS_CHUNK_LINES", "60"),
    ("ELPIS_COMMAND_TIMEOUT", "120"),
    ("ELPIS_DEBUG", "on off"),
    ("ELPIS_MAX_STEPS", "200"),
    ("ELPIS_MEMORY", "on off"),
    ("ELPIS_MEMORY_BUDGET", "600"),
    ("ELPIS_MEMORY_EXTRACTOR", "rules model"),
    ("ELPIS_MEMORY_LABELS", "fact,note"),
    ("ELPIS_MEMORY_WRITE", "off dry-run confirm always"),
    ("ELPIS_MODE", "auto plan build verify"),
    ("ELPIS_MOUSE", "on off"),
    ("ELPIS_MULTI_MODE", "on off"),
    ("ELPIS_NETWORK", "on off"),
    ("ELPIS_OUTPUT_LIMIT", "32000"),
    ("ELPIS_PRUNE", "auto off"),
    ("ELPIS_RUNTIME", "native codex gemini claude opencode custom"),
    ("ELPIS_RUNTIME_COMMAND", "agent"),
    ("ELPIS_SANDBOX", "workspace read-only off"),
    ("ELPIS_STALL_TIMEOUT", "300"),
    ("ELPIS_STORE", "home workspace"),
    ("ELPIS_VERBOSE", "on off"),
    ("ELPIS_WRITABLE", "/tmp:/var/tmp"),
    ("MAX_MEMORY_MESSAGES", "20"),
];

/// A variable is still read if it still refuses nonsense.
#[test]
fn each_variable_takes_its_values() {
    let mut site = Site::new();
    let usual = site.env.clone();
    let mut notes = Map::new();
    for (name, values) in FORMS {
        for value in values.split(' ').chain(["nonsense"]) {
            site.env = usual.clone();
            site.set(name, value);
            let status = site.run(&["sessions", "list"]).status;
            if value != "nonsense" || status != 0 {
                notes.insert(format!("{name}={value}"), json!(status));
            }
        }
    }
    assert_kept("values", notes);
}

/// The status and the media type of a response.
fn head(response: &str) -> Value {
    let media_type = response.lines().find_map(|line| line.strip_prefix("content-type: "));
    json!({"status": response.split(' ').nth(1), "type": media_type})
}

fn body(response: &str) -> Value {
    serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
}

/// Reads a page's stream up to a message of which this holds, and returns that.
fn await_message(stream: &mut BufReader<impl Read>, holds: impl Fn(&Value) -> bool) -> Value {
    let started = std::time::Instant::now();
    for line in stream.lines() {
        // The stream is never silent for long, since the server keeps it alive.
        assert!(started.elapsed() < PATIENCE, "the message did not come");
        let line = line.unwrap();
        let Some(data) = line.strip_prefix("data: ") else { continue };
        let messages: Vec<Value> = serde_json::from_str(data).unwrap();
        if let Some(message) = messages.into_iter().find(&holds) {
            return message;
        }
    }
    panic!("the stream has ended");
}

#[test]
fn each_route_answers() {
    let site = Site::new();
    site.server.play([edit("calc.py", "a - b", "a + b")]);
    let ui = Ui::start(&site, &["--no-open", "--port", "0"]);
    let mut notes = Map::new();
    let files = "style.css app.js chart.js composer.js dialog.js dom.js transcript.js";
    for path in words(files).into_iter().chain(["", "live/missing", "live/missing/before/1"]) {
        notes.insert(format!("GET {path}"), head(&ui.send(&format!("GET PAGE/{path}"), "", "")));
    }
    notes.insert("no token".into(), head(&ui.send("GET /", "", "")));

    let slot = body(&ui.send("POST PAGE/open", "", r#"{"name": "s"}"#))["slot"].clone();
    let again = body(&ui.send("POST PAGE/open", "", &json!({"slot": slot}).to_string()));
    assert_eq!(again["slot"], slot);
    let live = format!("PAGE/live/{}", slot.as_str().unwrap());
    let stream = ui.connect(&format!("GET {live}"), "", "");
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut stream = BufReader::new(stream);
    let mut order = |order: Value| {
        let response = ui.send(&format!("POST {live}"), "", &order.to_string());
        notes.insert(format!("POST {}", order["type"].as_str().unwrap()), head(&response));
    };
    order(json!({"type": "submit", "text": "mend it"}));
    let is_question = |it: &Value| it["type"] == "question" && !it["value"].is_null();
    let question = await_message(&mut stream, is_question)["value"].clone();
    order(json!({"type": "answer", "id": question["id"], "answer": {"key": "y"}}));
    await_message(&mut stream, |it| it["type"] == "busy" && it["value"] == false);
    has(site.read("calc.py"), "a + b");
    order(json!({"type": "mode", "mode": "plan"}));
    await_message(&mut stream, |it| it["type"] == "status" && it["value"]["mode"] == "plan");
    order(json!({"type": "complete", "query": "calc"}));
    let completions = await_message(&mut stream, |it| it["type"] == "completions");
    order(json!({"type": "interrupt"}));

    notes.insert("completions".into(), completions);
    notes.insert("sessions".into(), body(&ui.send("GET PAGE/sessions", "", "")));
    let mut page = body(&ui.send(&format!("GET {live}/before/1000"), "", ""));
    page["items"].as_array_mut().unwrap().retain(|item| item["kind"] == "user");
    notes.insert("page".into(), page);
    assert_kept("routes", notes);
}

#[test]
fn an_editor_gets_its_answers_and_updates() {
    let site = terse_site();
    let plan = json!({"steps": [{"text": "mend it", "status": "in_progress"}]});
    site.server.play([
        say("See").thinking("Hm.").with(read("calc.py")).and("update_plan", plan),
        edit("calc.py", "a - b", "a + b"),
    ]);
    let mut editor = Editor::start(&site, &["--approve", "edits"]);
    let mut notes = Map::new();
    let place = json!({"cwd": site.work, "mcpServers": []});
    let opened = editor.request("session/new", place.clone());
    let session = opened["result"]["sessionId"].clone();
    notes.insert("session/new".into(), opened);
    for (method, parameters) in [
        ("initialize", json!({"protocolVersion": 1})),
        ("authenticate", json!({"methodId": "any"})),
        ("session/prompt", prompt(&session, "mend it")),
        ("session/list", place),
        ("session/load", json!({"sessionId": session, "cwd": site.work, "mcpServers": []})),
        ("session/set_mode", json!({"sessionId": session, "modeId": "plan"})),
        ("unknown", json!({})),
    ] {
        notes.insert(method.to_owned(), editor.request(method, parameters));
    }
    let heard = editor.leave().replace(site.work.to_str().unwrap(), "WORK");
    let messages = serde_json::Deserializer::from_str(&heard).into_iter::<Value>();
    let mut updates: Vec<Value> =
        messages.map(|it| it.unwrap()["params"]["update"].take()).collect();
    updates.retain(|update| !update.is_null());
    for update in &mut updates {
        // A tool's result is wording.
        update.pointer_mut("/content/0/content/text").map(Value::take);
    }
    notes.insert("updates".into(), updates.into());
    assert_kept("acp", notes);
}

#[test]
fn the_mcp_server_has_its_tools() {
    let mut site = Site::new();
    site.set("ELPIS_MEMORY_WRITE", "always");
    let mut client = Editor::start_as(&site, &["mcp", "serve"]);
    let mut request = |method: &str, parameters: Value| {
        client.send(&[json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters})]);
        let result = client.answer()["result"].take();
        if method == "initialize" {
            client.send(&[json!({"jsonrpc": "2.0", "method": "notifications/initialized"})]);
        }
        result
    };
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {},
                       "clientInfo": {"name": "test", "version": "1"}});
    let greeting = request("initialize", hello);
    let listed = request("tools/list", json!({}));
    let tools = listed["tools"].as_array().unwrap().iter();
    let tools = arguments_by_tool(tools.map(|tool| (&tool["name"], &tool["inputSchema"])));
    for (tool, arguments, text) in [
        ("codebase_search", json!({"query": "add", "path": "."}), "calc.py"),
        (
            "remember",
            json!({"text": "Indent with tabs.", "label": "fact", "scope": "user"}),
            "Saved",
        ),
        ("memory_search", json!({"query": "indent"}), "Indent with tabs."),
    ] {
        let result = request("tools/call", json!({"name": tool, "arguments": arguments}));
        has(result["content"][0]["text"].as_str().unwrap(), text);
    }
    assert_kept("mcp", json!({"initialize": greeting, "tools": tools}));
}
