//! The Landlock ruleset.

use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope,
};

use super::version::landlock_version;
use crate::sys::sandbox::rules::Sandbox;

/// The rights of a later Landlock are left alone.
const NEWEST: ABI = ABI::V9;
const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Safe only in the sandbox's own instance, which does not hold the user's terminal.
const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];

/// Rules that allow reading all that is not closed, and writing only what is writable.
pub fn ruleset(sandbox: &Sandbox) -> Result<RulesetCreated, RulesetError> {
    let version = ABI::from(landlock_version().min(NEWEST as u32).cast_signed());
    let mut handled = Ruleset::default().handle_access(AccessFs::from_all(version))?;
    let scopes = Scope::from_all(version);
    if !scopes.is_empty() {
        handled = handled.scope(scopes)?;
    }
    let mut ruleset = handled.create()?;

    // Disks and terminals are under `/dev`.
    let mut closed = vec![PathBuf::from("/dev")];
    closed.extend_from_slice(&sandbox.unreadable);
    // With namespaces, mounts do the hiding.
    if sandbox.namespaces.is_none() {
        closed.extend_from_slice(&sandbox.hidden);
    }
    let everywhere = [PathBuf::from("/")];
    for root in sandbox.readable.as_deref().unwrap_or(&everywhere) {
        if closed.iter().any(|closed| root.starts_with(closed)) {
            continue;
        }
        // In a layer, an earlier command may have put a link in its place.
        let is_layered = sandbox.layers.iter().any(|layer| root.starts_with(&layer.over));
        if is_layered && !root.canonicalize().is_ok_and(|real| real == *root) {
            continue;
        }
        if root.is_dir() {
            allow(&mut ruleset, root, AccessFs::ReadDir.into())?;
        }
        for path in all_but(root, &closed) {
            allow(&mut ruleset, &path, AccessFs::ReadFile | AccessFs::Execute)?;
        }
    }

    let mut writable = Vec::from(DEVICES.map(Path::new));
    if sandbox.namespaces.is_some() {
        writable.extend(TERMINALS.map(Path::new));
    }
    writable.extend(sandbox.writable.iter().map(PathBuf::as_path));
    writable.extend(sandbox.writable_layers().map(PathBuf::as_path));
    // No rule gives `ResolveUnix`, so only sockets that the command made itself can be reached.
    let everything = AccessFs::from_all(version)
        & !(AccessFs::ResolveUnix | AccessFs::MakeBlock | AccessFs::MakeChar);
    for path in writable {
        allow(&mut ruleset, path, everything)?;
    }
    Ok(ruleset)
}

/// Grants access to a path and all beneath it. A path that cannot be opened gets no rule.
fn allow(
    ruleset: &mut RulesetCreated,
    path: &Path,
    access: BitFlags<AccessFs>,
) -> Result<(), RulesetError> {
    if let Ok(opened) = PathFd::new(path) {
        ruleset.add_rule(PathBeneath::new(opened, access))?;
    }
    Ok(())
}

/// Paths that together cover all of `path` except what is closed. Landlock can only allow, so a
/// path is left out by allowing its neighbours at each level above it.
fn all_but(path: &Path, closed: &[PathBuf]) -> Vec<PathBuf> {
    if closed.iter().any(|closed| closed == path) {
        return Vec::new();
    }
    let closed: Vec<_> = closed.iter().filter(|closed| closed.starts_with(path)).cloned().collect();
    if closed.is_empty() {
        return vec![path.to_owned()];
    }
    let Ok(entries) = path.read_dir() else { return Vec::new() };
    let mut open = Vec::new();
    for entry in entries.flatten() {
        if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
            open.extend(all_but(&entry.path(), &closed));
        }
    }
    open
}
