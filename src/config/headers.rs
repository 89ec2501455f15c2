//! Further HTTP headers for a provider: `Name: value` pairs, a line each or separated by `\n`.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::layers::Layers;
use super::source::Source;
use crate::protocol::{Failure, Result};
use crate::text::t;

/// These describe the body's length, which only the sender can know.
const FRAMING: [&str; 2] = ["content-length", "transfer-encoding"];

/// These never hold a secret, and hiding their values would garble ordinary text.
const PUBLIC: [&str; 8] = [
    "accept",
    "anthropic-beta",
    "anthropic-version",
    "content-type",
    "http-referer",
    "user-agent",
    "x-goog-user-project",
    "x-title",
];

/// Headers, and where they were set. `Debug` shows no value.
#[derive(Clone, Debug, PartialEq)]
pub struct Headers {
    pub map: HeaderMap,
    pub variable: String,
    pub source: Source,
}

impl Headers {
    /// A failure tells which header is wrong by its number, since its text may be a secret.
    pub fn parse(text: &str, variable: &str, source: Source) -> Result<Self> {
        let mut map = HeaderMap::new();
        for (line, number) in lines(text).zip(1..) {
            let Some((name, value)) = parse_header(line) else {
                let message =
                    t!("settings.bad_header", name = variable, source = source, number = number);
                return Err(Failure::settings(message));
            };
            map.append(name, value);
        }
        Ok(Self { map, variable: variable.to_owned(), source })
    }

    pub(super) fn read(layers: &Layers, variable: &str) -> Result<Option<Self>> {
        let Some(text) = layers.text(variable)? else { return Ok(None) };
        let Some(source) = layers.source(variable) else { return Ok(None) };
        Self::parse(&text, variable, source.clone()).map(Some)
    }

    /// The headers as their variable would hold them.
    pub fn written(&self) -> String {
        let mut lines = Vec::new();
        for (name, value) in &self.map {
            lines.push(format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())));
        }
        lines.join("\n")
    }
}

/// What may be a secret in such a variable: each value, without a scheme such as `Bearer`.
pub fn secret_values(text: &str) -> Vec<&str> {
    let mut secrets = Vec::new();
    for line in lines(text) {
        let (name, value) = line.split_once(':').unwrap_or(("", line));
        if PUBLIC.contains(&name.trim().to_lowercase().as_str()) {
            continue;
        }
        secrets.push(match value.trim().split_once(' ') {
            Some(("Bearer" | "bearer" | "Basic" | "Token", token)) => token.trim(),
            _ => value.trim(),
        });
    }
    secrets
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.split("\\n")).map(str::trim).filter(|line| !line.is_empty())
}

fn parse_header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    let name: HeaderName = name.trim().parse().ok()?;
    let has_unset_reference = value.contains("${");
    if has_unset_reference || FRAMING.contains(&name.as_str()) {
        return None;
    }
    let mut value: HeaderValue = value.trim().parse().ok()?;
    value.set_sensitive(true);
    Some((name, value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_are_separated_by_line_ends_real_or_written() {
        let headers = Headers::parse("A: 1\\nB: x:y\r\n\nC:3", "H", Source::Flag).unwrap();
        assert_eq!(headers.written(), "a: 1\nb: x:y\nc: 3");
    }

    #[test]
    fn a_wrong_header_is_named_by_its_number_alone() {
        for wrong in
            ["secret", "a b: secret", "a: secret\u{1}", "a: ${secret}", "Content-Length: 1"]
        {
            let failure = Headers::parse(&format!("A: 1\n{wrong}"), "H", Source::Flag).unwrap_err();
            assert!(failure.message.contains("Header 2 of H"), "{failure}");
            assert!(!failure.message.contains("secret"), "{failure}");
        }
    }

    #[test]
    fn secrets_are_the_values_that_are_not_public() {
        let text = "Authorization: Bearer abc\nContent-Type: application/json\nX-Key: d e";
        assert_eq!(secret_values(text), ["abc", "d e"]);
    }
}
