use super::*;

fn translated(tool: &str, arguments: &Value) -> Option<(String, Value)> {
    let call = translate(&Call::new(String::new(), tool.to_owned(), arguments.to_string()))?;
    Some((call.name.clone(), call.object()))
}

fn check(tool: &str, rows: &[(Value, Value)]) {
    for (theirs, ours) in rows {
        assert_eq!(translated(tool, theirs), Some((tool.to_owned(), ours.clone())), "{theirs}");
    }
}

#[test]
fn a_last_line_becomes_a_number_of_lines() {
    check(
        "read_file",
        &[
            (json!({"start_line": 3, "end_line": "5"}), json!({"offset": 3, "limit": 3})),
            (json!({"end_line": 5}), json!({"limit": 5})),
            (json!({"view_range": [2, 2]}), json!({"offset": 2, "limit": 1})),
            (json!({"view_range": [2, -1]}), json!({"offset": 2})),
            (json!({"start_line": 9, "end_line": 5}), json!({"offset": 9, "end_line": 5})),
        ],
    );
}

#[test]
fn a_command_takes_the_forms_of_other_agents() {
    check(
        "run_terminal_cmd",
        &[
            (json!({"command": ["bash", "-lc", "a | b"]}), json!({"command": "a | b"})),
            (json!({"cmd": ["echo", "a; b"]}), json!({"command": "echo 'a; b'"})),
            (json!({"timeout": 180_000}), json!({"timeout": 180})),
            (json!({"timeout_ms": 1500}), json!({"timeout": 2})),
            (
                json!({"workdir": "a", "run_in_background": true}),
                json!({"cwd": "a", "background": true}),
            ),
            (
                json!({"sandbox_permissions": "require_escalated", "justification": "why"}),
                json!({"escalate": "why"}),
            ),
            (json!({"dangerouslyDisableSandbox": false}), json!({})),
        ],
    );
}

#[test]
fn what_is_ours_or_another_tools_is_left_alone() {
    for (tool, arguments) in [
        ("run_terminal_cmd", json!({"command": "make", "timeout": 7200})),
        ("run_terminal_cmd", json!({"command": "apply_patch <<EOF\nx\nEOF\nmake"})),
        ("run_terminal_cmd", json!({"command": "apply_patch 'x' && make"})),
        ("run_terminal_cmd", json!({"command": "cat <<EOF\napply_patch <<A\nx\nA\nEOF"})),
        ("read_file", json!({"path": "a", "file_path": "b"})),
        ("mcp__files__read", json!({"file_path": "a"})),
    ] {
        assert_eq!(translated(tool, &arguments), None, "{arguments}");
    }
}

#[test]
fn a_patch_in_the_shell_is_a_patch() {
    for (theirs, ours) in [
        (json!({"command": "apply_patch <<'EOF'\n$x\nEOF\n"}), json!({"patch": "$x\n"})),
        (json!({"command": ["apply_patch", "it's\n$x"]}), json!({"patch": "it's\n$x"})),
        (
            json!({"command": ["bash", "-lc", "cd 'b c' && apply_patch <<P\nx\nP"], "workdir": "a"}),
            json!({"patch": "x\n", "cwd": "a/b c"}),
        ),
    ] {
        assert_eq!(translated("run_terminal_cmd", &theirs), Some(("apply_patch".to_owned(), ours)));
    }
}
