//! Finding the one true spelling of a path, on a file system that takes several.

use std::io;
use std::path::{Path, PathBuf};

/// `canonicalize` without the `\\?\` that Windows adds, which neither people nor git can use. The
/// standard library puts it back where a path is too long to do without.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    // Most paths that are asked about do not exist, which one call tells instead of one for each part.
    path.metadata()?;
    if is_direct(path) {
        return Ok(path.components().collect());
    }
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

/// Whether an absolute path surely has no `..`, and no link in the part of it that exists.
#[cfg(target_os = "linux")]
pub fn is_direct(path: &Path) -> bool {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    if path.is_relative() || path.iter().any(|part| part == "..") {
        return false;
    }
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let opened = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
    matches!(opened, Ok(_) | Err(rustix::io::Errno::NOENT))
}

/// Only Linux can tell in one call.
#[cfg(not(target_os = "linux"))]
pub fn is_direct(_: &Path) -> bool {
    false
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_direct_only_with_no_link_and_no_way_back() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::fs::create_dir(top.join("real")).unwrap();
        std::os::unix::fs::symlink("real", top.join("link")).unwrap();
        std::os::unix::fs::symlink("gone", top.join("dangling")).unwrap();
        for path in ["real", "real/", "real/new/file"] {
            assert!(is_direct(&top.join(path)), "{path}");
        }
        for path in ["link", "link/new", "dangling", "dangling/new", "new/../link"] {
            assert!(!is_direct(&top.join(path)), "{path}");
        }
    }
}
