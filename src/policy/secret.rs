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
/// Parts of a name that mark a file as a model to copy, as in `.env.example`.
const TEMPLATES: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// The secret files, as patterns for `.gitattributes`.
pub(super) fn secret_patterns() -> Vec<String> {
    let mut secrets = Vec::from(NAMES.map(str::to_owned));
    secrets.extend([".env.*", "*.env", "*.env~"].map(str::to_owned));
    secrets.extend(EXTENSIONS.map(|extension| format!("*.{extension}")));
    secrets.extend(EXTENSIONS.map(|extension| format!("*.{extension}~")));
    secrets.extend(KEY_NAMES.map(|key| format!("{key}*")));
    secrets.extend(FOLDERS.map(|folder| format!("**/{folder}/**")));
    secrets
}

/// The exceptions to those.
pub(super) fn template_patterns() -> Vec<String> {
    Vec::from(TEMPLATES.map(|template| format!("*.{template}")))
}

/// Whether a file at this path usually holds credentials. Templates and public keys do not.
pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if is_template(&name) || name.ends_with(".pub") {
        return false;
    }
    name.starts_with(".env.")
        || NAMES.contains(&name.as_str())
        || has_secret_extension(&name)
        || KEY_NAMES.iter().any(|key| name.starts_with(key))
        || path.iter().any(|part| FOLDERS.iter().any(|folder| part == *folder))
}

fn is_template(name: &str) -> bool {
    name == "example.env" || name.split('.').skip(1).any(|part| TEMPLATES.contains(&part))
}

fn has_secret_extension(name: &str) -> bool {
    // These are JavaScript, not files.
    if matches!(name, "process.env" | "import.meta.env") {
        return false;
    }
    let Some((_, extension)) = name.rsplit_once('.') else { return false };
    // An editor's backup holds the same secret.
    let extension = extension.trim_end_matches('~');
    extension == "env" || EXTENSIONS.contains(&extension)
}
