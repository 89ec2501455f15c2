//! Files that usually hold credentials, known by their names.

use std::path::Path;

const NAMES: [&str; 14] = [
    ".envrc",
    ".netrc",
    "_netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
];
const EXTENSIONS: [&str; 9] =
    ["pem", "key", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];
const KEY_NAMES: [&str; 4] = ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const FOLDERS: [&str; 3] = [".ssh", ".gnupg", ".aws"];
const TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// The same files as patterns for `.gitattributes`, and then the exceptions.
pub fn secret_patterns() -> [Vec<String>; 2] {
    let named = NAMES.iter().chain(&[".env.*", "*.env"]).map(|name| (*name).to_owned());
    let others = EXTENSIONS
        .iter()
        .map(|extension| format!("*.{extension}"))
        .chain(KEY_NAMES.map(|key| format!("{key}*")))
        .chain(FOLDERS.map(|folder| format!("**/{folder}/**")));
    [named.chain(others).collect(), TEMPLATES.map(|template| format!("*.{template}")).into()]
}

pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if name.split('.').skip(1).any(|part| TEMPLATES.contains(&part))
        || name == "example.env"
        || name.ends_with(".pub")
    {
        return false;
    }
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.trim_end_matches('~'));
    // `process.env` is JavaScript, not a file.
    let extension =
        extension.filter(|_| !matches!(name.as_str(), "process.env" | "import.meta.env"));
    name.starts_with(".env.")
        || NAMES.contains(&name.as_str())
        || extension.is_some_and(|extension| extension == "env" || EXTENSIONS.contains(&extension))
        || KEY_NAMES.iter().any(|key| name.starts_with(key))
        || path.iter().any(|part| FOLDERS.iter().any(|folder| part == *folder))
}
