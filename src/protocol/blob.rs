//! Content that is stored beside the log, and that entries refer to by its hash.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::text;

/// The SHA-256 of some content, in hex.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hash(pub String);

impl Hash {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(text::hex(&Sha256::digest(bytes)))
    }

    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

/// Content that is stored once, under its hash, and loaded on demand.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    pub hash: Hash,
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { hash: Hash::of(&bytes), bytes }
    }
}

/// A picture that the model is shown. Its bytes are a blob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub hash: Hash,
}
