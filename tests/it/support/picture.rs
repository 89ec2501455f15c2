//! A real image, as small as can be.

use base64::prelude::{BASE64_STANDARD, Engine};

/// A PNG of one pixel.
pub const PNG_BASE64: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

pub fn png() -> Vec<u8> {
    BASE64_STANDARD.decode(PNG_BASE64).unwrap()
}
