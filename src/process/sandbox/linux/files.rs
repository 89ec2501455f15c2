//! The Landlock ruleset.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};

use crate::process::Sandbox;

/// Rights that an older kernel lacks are left out by the library.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Safe only in the sandbox's own instance, which does not hold the user's terminal.
const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];

pub fn ruleset(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
    let mut ruleset = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?;
    let mut allow = |path: &Path, access: BitFlags<AccessFs>| match PathFd::new(path) {
        Ok(opened) => (&mut ruleset).add_rule(PathBeneath::new(opened, access)).map(drop),
        Err(_) => Ok(()),
    };
    // Disks and terminals are under `/dev`.
    let mut closed: Vec<PathBuf> =
        [PathBuf::from("/dev")].into_iter().chain(sandbox.unreadable.clone()).collect();
    if sandbox.namespaces.is_none() {
        closed.extend(sandbox.hidden.clone());
    }
    allow(Path::new("/"), AccessFs::ReadDir.into())?;
    all_but(Path::new("/"), &closed)
        .iter()
        .try_for_each(|path| allow(path, AccessFs::ReadFile | AccessFs::Execute))?;

    // No rule gives `ResolveUnix`, so only sockets that the command made itself can be reached.
    let everything = AccessFs::from_all(NEWEST)
        & !(AccessFs::ResolveUnix | AccessFs::MakeBlock | AccessFs::MakeChar);
    let devices = DEVICES
        .iter()
        .chain(TERMINALS.iter().filter(|_| sandbox.namespaces.is_some()))
        .map(Path::new);
    devices
        .chain(sandbox.writable.iter().map(PathBuf::as_path))
        .try_for_each(|path| allow(path, everything))?;
    Ok(ruleset)
}

/// Landlock can only allow. So a path is left out by allowing its neighbours at each level above it.
fn all_but(path: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    match closed.iter().filter(|closed| closed.starts_with(path)).min() {
        None => vec![path.to_owned()],
        Some(nearest) if nearest == path => Vec::new(),
        Some(_) => {
            let entries = path
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
            entries.flat_map(|entry| all_but(&entry.path(), closed)).collect()
        }
    }
}
