//! Styled text as rows of a given width.
//!
//! A `Line` is text with styles, and makes text from outside harmless as it comes in. `wrap` cuts
//! a line into `Row`s, which are what the screen shows. `markdown` and `diff` make rows of theirs.

pub mod diff;
mod line;
pub mod markdown;
mod row;
mod style;
mod table;

pub use line::{Line, cell_width};
pub use row::{Row, note_folded_lines, pack, paragraph, wrap};
pub use style::{ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, MARKED, PLAIN, Tint};
