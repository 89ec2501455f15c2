//! What enforces a sandbox, and what each such thing can do.

/// The first Landlock that can let a file move to another folder.
pub const KNOWS_MOVES: u32 = 2;
/// The first Landlock that can refuse a connection to a Unix socket by its path.
pub const KNOWS_UNIX_SOCKETS: u32 = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(dead_code, reason = "each system has only its own back end")]
pub enum Backend {
    /// With its version.
    Landlock(u32),
    Seatbelt,
    /// The system has one, which did not hold when it was tried.
    Broken,
    Missing,
}

impl Backend {
    pub fn is_available(self) -> bool {
        matches!(self, Self::Landlock(_) | Self::Seatbelt)
    }

    pub fn is_landlock_before(self, version: u32) -> bool {
        matches!(self, Self::Landlock(present) if present < version)
    }
}
