//! The variables that another agent's settings may not set for commands.

/// Each decides what a command line really runs, where it connects, or which key is sent.
const NAMES: [&str; 25] = [
    "BROWSER",
    "CDPATH",
    "EDITOR",
    "ENV",
    "EXECIGNORE",
    "GCONV_PATH",
    "GLOBIGNORE",
    "HOME",
    "IFS",
    "LESSOPEN",
    "MAKEFILES",
    "MAKEFLAGS",
    "OLDPWD",
    "PATH",
    "PERL5OPT",
    "POSIXLY_CORRECT",
    "PROMPT_COMMAND",
    "PWD",
    "PYTHONSTARTUP",
    "RIPGREP_CONFIG_PATH",
    "RUBYOPT",
    "TMPDIR",
    "VISUAL",
    "ZDOTDIR",
    "ZIPOPT",
];
const STARTS: [&str; 13] = [
    "ANTHROPIC_",
    "BASH",
    "CLAUDE_",
    "DYLD_",
    "ELPIS_",
    "GIT_",
    "LD_",
    "NPM_CONFIG_",
    "OPENAI_",
    "SHELL",
    "SSH_",
    "SSL_",
    "XDG_",
];
const ENDS: [&str; 7] =
    ["ASKPASS", "PAGER", "_CA_BUNDLE", "_CA_CERTS", "_OPTIONS", "_PROXY", "_WRAPPER"];

pub fn is_reserved_variable(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_prompt = matches!(name.as_bytes(), [b'P', b'S', b'0'..=b'4']);
    is_prompt
        || NAMES.contains(&name.as_str())
        || STARTS.iter().any(|start| name.starts_with(start))
        || ENDS.iter().any(|end| name.ends_with(end))
}
