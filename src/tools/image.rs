//! Pictures that a model can look at.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::output::Output;
use crate::protocol::{Blob, Image};
use crate::text;
use crate::workspace::picture::{self, BadPicture};

/// The file's bytes, if it is an image. Of one that is too large, only enough to tell so.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    if !path.is_file() {
        return None;
    }
    let mut file = File::open(path).ok()?;
    let mut bytes = Vec::new();
    file.by_ref().take(64).read_to_end(&mut bytes).ok()?;
    picture::media_type(&bytes)?;
    file.take(picture::LARGEST_FILE).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

impl Output {
    /// Adds the image at a size that every provider takes. It belongs on a worker thread.
    pub fn add_image(&mut self, bytes: &[u8]) -> Result<(), BadPicture> {
        let picture = picture::fit(bytes)?;
        let media_type = picture.media_type;
        let blob = Blob::new(picture.bytes);
        let weight = text::size(blob.bytes.len() as u64);
        let mut remark = format!("{media_type}, {weight}, {}", blob.hash.short());
        if let Some((width, height)) = picture.scaled_from {
            let (new_width, new_height) = picture.size;
            remark += &format!(", scaled from {width}x{height} to {new_width}x{new_height}");
        }
        self.result.remark(&remark);
        let image = Image { media_type: media_type.to_owned(), hash: blob.hash.clone() };
        self.result.images.push(image);
        self.blobs.push(blob);
        Ok(())
    }
}
