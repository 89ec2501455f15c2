//! The values in a project's secret files, so that they can be masked in what a command prints.

use std::io::Read;
use std::path::Path;

use super::access::open_regular;

const MOST_FILES: usize = 64;
const READ_BYTES: u64 = 64 << 10;

/// A file that cannot be read has none. Short and ordinary values are for the caller to drop.
pub fn read<'a>(files: impl IntoIterator<Item = &'a Path>) -> Vec<String> {
    let mut values = Vec::new();
    for path in files.into_iter().take(MOST_FILES) {
        let mut bytes = Vec::new();
        if open_regular(path).and_then(|file| file.take(READ_BYTES).read_to_end(&mut bytes)).is_ok()
        {
            let text = String::from_utf8_lossy(&bytes);
            values.extend(text.lines().flat_map(values_in).map(str::to_owned));
        }
    }
    values
}

/// One line of an env file, of JSON, YAML or TOML, or of a key.
fn values_in(line: &str) -> Vec<&str> {
    let line = line.trim().trim_start_matches('\u{feff}');
    if line.starts_with(['#', '[']) || line.starts_with("-----") {
        return Vec::new();
    }
    // Base64 ends with `=`, and has no other.
    let separator = line.trim_end_matches('=').find('=').into_iter().chain(line.find(": ")).min();
    let value = separator.map_or(line, |at| line[at + 1..].trim());
    let value = match value.strip_prefix(['"', '\'']) {
        Some(quoted) => quoted.split(&value[..1]).next().unwrap_or_default(),
        None => value.split(" #").next().unwrap_or_default().trim_end(),
    };
    match value.split_once("://") {
        Some((_, address)) => match address.rsplit_once('@') {
            Some((login, _)) => vec![value, login.split_once(':').map_or(login, |(_, word)| word)],
            // An address is no secret unless it has room for one.
            None if address.len() > 40 => vec![value],
            None => Vec::new(),
        },
        None if value.starts_with("./") => Vec::new(),
        None => vec![value],
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_found_in_the_usual_formats() {
        for (line, expected) in [
            ("TOKEN=abc123 # ours", &["abc123"][..]),
            ("export TOKEN=\"a b=c\"\r", &["a b=c"]),
            ("  \"token\": \"abc=\",", &["abc="]),
            ("password: 'x: y'", &["x: y"]),
            ("DB=postgres://me:pw1@host/db", &["postgres://me:pw1@host/db", "pw1"]),
            ("MIIEvQIBADANBg==", &["MIIEvQIBADANBg=="]),
            ("URL=http://localhost:3000", &[]),
            ("# TOKEN=old", &[]),
            ("-----BEGIN PRIVATE KEY-----", &[]),
        ] {
            assert_eq!(super::values_in(line), expected, "{line}");
        }
    }
}
