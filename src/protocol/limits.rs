//! Limits that several floors enforce.

/// The most that a file to edit, a prompt or one stream event may hold.
pub const MAX_INPUT_BYTES: usize = 16 << 20;
