//! Finding the one true spelling of a path, on a file system that takes several.

use std::io;
use std::path::{Path, PathBuf};

/// `canonicalize` without the `\\?\` that Windows adds, which neither people nor git can use. The
/// standard library puts it back where a path is too long to do without.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    // Most paths that are asked about do not exist, which one call tells instead of one for each part.
    path.metadata()?;
    let real = path.canonicalize()?;
    let Some(rest) = real.to_str().and_then(|text| text.strip_prefix(r"\\?\")) else {
        return Ok(real);
    };
    Ok(match rest.strip_prefix(r"UNC\") {
        Some(share) => format!(r"\\{share}").into(),
        None if rest.get(1..2) == Some(":") => rest.into(),
        None => real,
    })
}

/// The part of the path that exists as the file system spells it, and then the rest as it is.
#[cfg(any(windows, target_os = "macos"))]
pub fn of_existing_part(path: PathBuf) -> PathBuf {
    for start in path.ancestors() {
        if let Ok(mut spelled) = canonical(start)
            && let Ok(rest) = path.strip_prefix(start)
        {
            spelled.extend(rest);
            return spelled;
        }
    }
    path
}
