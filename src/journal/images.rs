//! Loading the images of a request.

use std::collections::HashMap;
use std::sync::Mutex;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::protocol::{Image, ImageData, ImagesByHash};
use crate::store::Store;
use crate::sys::{LockExt, LogErr};
use crate::workspace::picture;

/// Earlier versions stored images at their full size. Those are scaled when they are first sent.
#[derive(Default)]
pub struct ImageLoader {
    /// What was scaled for the last request, which the next one is likely to need.
    scaled: Mutex<ImagesByHash>,
}

impl ImageLoader {
    /// An image that cannot be loaded is left out.
    pub fn load(&self, store: &Store, images: Vec<Image>) -> ImagesByHash {
        let mut scaled = self.scaled.locked();
        scaled.retain(|hash, _| images.iter().any(|image| image.hash == *hash));
        let mut loaded = HashMap::clone(&scaled);
        for Image { media_type, hash } in images {
            if loaded.contains_key(&hash) {
                continue;
            }
            let Some(Some(bytes)) = store.exact_blob(&hash).log_err() else { continue };
            if picture::is_ready(&bytes) {
                loaded.insert(hash, encode(&media_type, &bytes));
                continue;
            }
            let data = match picture::fit(&bytes) {
                Ok(picture) => encode(picture.media_type, &picture.bytes),
                // The provider may still take it. If not, it is left out with a word.
                Err(_) => encode(&media_type, &bytes),
            };
            scaled.insert(hash.clone(), data.clone());
            loaded.insert(hash, data);
        }
        loaded
    }
}

fn encode(media_type: &str, bytes: &[u8]) -> ImageData {
    ImageData { media_type: media_type.to_owned(), base64: BASE64_STANDARD.encode(bytes) }
}
