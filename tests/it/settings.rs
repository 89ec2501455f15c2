//! Env files, their order, trust, and instruction files.

use crate::support::*;

fn model_lines(site: &Site, prefix: &str, model: &str) -> String {
    format!(
        "{prefix}_MODEL={model}\n{prefix}_BASE_URL={}/v1\n{prefix}_API_KEY=key-of-{model}\n",
        site.server.url
    )
}

fn model_used(site: &Site, flags: &[&str]) -> String {
    site.ok(&[&["exec", "hi"], flags].concat());
    site.server.last().body["model"].as_str().unwrap().to_owned()
}

#[test]
fn env_files_work_as_people_save_them() {
    let site = Site::new().without_model();
    let text = format!(
        "# 模型设置\r\nexport CHAT_MODEL_KEY_PREFIX = 'DS'\r\nDS_MODEL=\"m\" # mine\r\n\
         DS_BASE_URL={}/v1/\r\nDS_API_KEY=a$b$1\r\nDS_TEMPERATURE=0.3",
        site.server.url
    );
    let utf16 = |order: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    let marked = format!("\u{feff}{text}");
    let forms = [
        marked.clone().into_bytes(),
        text.replace("\r\n", "\r").into_bytes(),
        utf16(u16::to_le_bytes, &marked),
        utf16(u16::to_be_bytes, &marked),
        utf16(u16::to_le_bytes, &text),
        encoding_rs::GBK.encode(&text).0.into_owned(),
    ];
    for bytes in forms {
        site.write("../settings", bytes);
        assert_eq!(model_used(&site, &["--env_file", "../settings"]), "m");
        has(site.server.last().headers, "bearer a$b$1\n");
        assert_eq!(site.server.last().body["temperature"], 0.3);
    }
}

#[test]
fn the_highest_source_wins() {
    let mut site = Site::new().without_model();
    site.write("../home/.elpis/.env", model_lines(&site, "CHAT", "home"));
    site.write(".env", "CHAT_MODEL=project\n");
    site.write("../file", "CHAT_MODEL=file\n");
    site.set("CHAT_MODEL", "");
    assert_eq!(model_used(&site, &[]), "home");
    assert_eq!(model_used(&site, &["--trust"]), "project");
    site.set("CHAT_MODEL", "environment");
    assert_eq!(model_used(&site, &["--trust"]), "environment");
    assert_eq!(model_used(&site, &["--env-file", "../file"]), "file");
    assert_eq!(model_used(&site, &["--env-file", "../file", "-m", "flag"]), "flag");
}

#[test]
fn a_bad_setting_is_named_with_its_source() {
    let site = Site::new();
    for (line, message) in [
        ("CHAT_TEMPERATURE=warm", "CHAT_TEMPERATURE is 'warm' (from ../file)"),
        ("\nCHAT_MODEL=\"open", "../file, line 2"),
        ("CHAT_MODEL_TYPE=embedding", "Expected: chat"),
        ("CHAT_BASE_URL=localhost:8080", "http://"),
        ("CHAT_API_KEY=sk-密钥", "Paste it again"),
        ("CHAT_API_KEY=${MINE}", "${MINE}, which is not set"),
        ("CHAT_MODEL_KEY_PREFIX=TYPO", "put TYPO_MODEL"),
    ] {
        site.write("../file", line);
        has(site.run(&["exec", "hi", "--env-file", "../file"]).ended(2).err, message);
    }
}

#[test]
fn a_missing_env_file_is_named() {
    let site = Site::new();
    has(site.run(&["exec", "hi", "--env-file", "none"]).ended(2).err, "no file none");
}

#[test]
fn the_doctor_names_a_misspelt_setting() {
    let mut site = Site::new();
    site.set("ELPIS_APROVE", "all");
    let report = site.run(&["doctor"]).out;
    assert_eq!(report.matches("is no setting").count(), 1);
    has(&report, "ELPIS_APROVE is no setting");
}

#[test]
fn the_doctor_hides_a_password_that_has_special_characters() {
    let mut site = Site::new();
    site.set("TOOL_BASE_URL", "http://me:p@ss^word@127.0.0.1/v1");
    let report = site.run(&["doctor"]).out;
    has(&report, "TOOL_BASE_URL=http://me:••••@127.0.0.1/v1");
}

#[test]
fn the_doctor_tries_the_embedding_model() {
    let mut site = Site::new();
    site.set("EMBEDDING_MODEL", "absent");
    let report = site.run(&["doctor"]).ended(1).out;
    assert_eq!(report.matches("is no setting").count(), 0);
    has(&report, "Check EMBEDDING_MODEL");
}

#[test]
fn the_apps_own_env_file_is_left_alone() {
    let site = Site::new();
    site.write(
        ".env",
        "DATABASE_URL=\"broken\nnot a line\nLANG=zh\nOPENAI_API_KEY=theirs\n\
         SYSTEM_PROMPT=theirs\nELPIS_HOME=here\n",
    );
    assert_eq!(site.ok(&["exec", "hi", "--trust"]).err, "");
    lacks(site.server.last().text(), "theirs");
    assert!(!site.exists("here"));
}

#[test]
fn trust_lasts_until_our_lines_change() {
    let site = Site::new().without_model();
    let ours = model_lines(&site, "CHAT", "scripted");
    site.write(".env", format!("broken \"line\n{ours}"));
    has(site.run(&["exec", "hi"]).ended(2).err, "--trust");

    let mut pty = site.pty(&[]);
    lacks(pty.dialog(&format!("would go to {}/v1", site.server.url)), "key-of");
    pty.keys("y").settle("scripted");
    pty.quit();
    site.write(".env", format!("{ours}PORT=1\n"));
    assert_eq!(model_used(&site, &[]), "scripted");

    site.write(".env", format!("{ours}CHAT_TEMPERATURE=1\n"));
    let mut pty = site.pty(&[]);
    pty.dialog("CHAT_TEMPERATURE=1");
    pty.keys("n").wait("not trusted");
    lacks(site.pty(&[]).wait("not trusted"), "Use this project's");
    site.ok(&["exec", "/trust"]);
    site.pty(&[]).dialog("Use this project's");
}
