//! The two ways to move through a text, a list or the past.

/// `Back` is towards the start, or towards what is older.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Back,
    Forward,
}
