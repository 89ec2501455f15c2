//! Finding the one true spelling of a path, on a file system that takes several.

use std::path::PathBuf;

/// The part of the path that exists as the file system spells it, and then the rest as it is.
pub fn of_existing_part(path: PathBuf) -> PathBuf {
    for start in path.ancestors() {
        if let Ok(mut spelled) = dunce::canonicalize(start)
            && let Ok(rest) = path.strip_prefix(start)
        {
            spelled.extend(rest);
            return spelled;
        }
    }
    path
}
