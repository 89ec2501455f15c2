//! Small files that people edit, and files that only the user may read.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::protocol::{Failure, FailureKind, Result};
use crate::text::t;

pub const MAX_SETTINGS_BYTES: u64 = 1 << 20;

/// The encoding of these bytes, which may be only the start of a file, and the length of its BOM.
/// `None` if they are not text.
pub fn sniff(bytes: &[u8]) -> Option<(&'static Encoding, usize)> {
    if let Some(marked) = Encoding::for_bom(bytes) {
        return Some(marked);
    }
    let start = &bytes[..bytes.len().min(8192)];
    if start.contains(&0) {
        return unmarked_utf16(start).map(|encoding| (encoding, 0));
    }
    // A few damaged bytes among many good characters are still UTF-8.
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|byte| *byte >= 0xC0).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    if good >= bad * 4 {
        return Some((UTF_8, 0));
    }
    let first = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or(0);
    let sample = &bytes[first.saturating_sub(64)..bytes.len().min(first + 65_536)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    Some((detector.guess(None, Utf8Detection::Deny), 0))
}

/// Mostly ASCII text in UTF-16 has a zero in every other byte.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let printable = |byte: u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let mostly = |low: usize| {
        let ascii = bytes.chunks_exact(2).filter(|unit| unit[1 - low] == 0 && printable(unit[low]));
        ascii.count() * 3 > bytes.len()
    };
    let has_null = bytes.chunks_exact(2).any(|unit| unit == [0, 0]);
    [(UTF_16LE, 0), (UTF_16BE, 1)]
        .into_iter()
        .find(|(_, low)| !has_null && mostly(*low))
        .map(|(found, _)| found)
}

/// A settings file as text with `\n` line ends, however it was saved. `None` if there is no file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let failed = |error: io::Error| Failure::settings(format!("{}: {error}", path.display()));
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        // A folder named `.env` is usually a Python environment.
        Ok(_) => return Ok(None),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            return Ok(None);
        }
        Err(error) => return Err(failed(error)),
    }
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_SETTINGS_BYTES + 1).read_to_end(&mut bytes))
        .map_err(failed)?;
    if bytes.len() as u64 > MAX_SETTINGS_BYTES {
        return Err(Failure::settings(t!("settings.too_large", path = path.display())));
    }
    let text = decode(&bytes)
        .ok_or_else(|| Failure::settings(t!("settings.not_text", path = path.display())))?;
    Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")))
}

/// For reading only: damaged bytes are replaced. `None` if they are not text.
pub fn decode(bytes: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    sniff(bytes).map(|(encoding, bom)| encoding.decode_without_bom_handling(&bytes[bom..]).0)
}

pub fn create_private_dir(path: &Path) -> Result<()> {
    let created = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    created.map_err(|error| cannot_write(path, error))
}

/// Replaces a file in one step. A link to it stays a link.
pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().unwrap_or(Path::new("."));
    create_private_dir(folder)?;
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_ref())?;
        file.persist(&path).map(drop).map_err(io::Error::from)
    };
    write().map_err(|error| cannot_write(&path, error))
}

pub fn cannot_write(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::new(FailureKind::Store, t!("store.cannot_write", path = path.display(), error = error))
}
