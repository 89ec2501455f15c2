//! Pictures that a model can look at.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::output::Output;
use crate::protocol::{Blob, Image};
use crate::text;

/// What every provider takes: 5 MiB in Base64.
const LARGEST: usize = (5 << 20) / 4 * 3;

fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] if bytes.contains(&0) => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The file's bytes, if it is an image. Of one that is too large, only enough to tell so.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(64).read_to_end(&mut bytes).ok()?;
    media_type(&bytes)?;
    file.take(LARGEST as u64).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

impl Output {
    /// The error says, in English, what is wrong with the image.
    pub fn add_image(&mut self, bytes: Vec<u8>) -> Result<(), String> {
        let media_type = media_type(&bytes).ok_or("The image is not a PNG, JPEG, GIF or WebP.")?;
        if bytes.len() > LARGEST {
            let largest = text::size(LARGEST as u64);
            return Err(format!("The image is over {largest}. Scale it down."));
        }
        let blob = Blob::new(bytes);
        let size = text::size(blob.bytes.len() as u64);
        self.result.remark(&format!("{media_type}, {size}, {}", blob.hash.short()));
        let image = Image { media_type: media_type.to_owned(), hash: blob.hash.clone() };
        self.result.images.push(image);
        self.blobs.push(blob);
        Ok(())
    }
}
