//! The pictures of a draft, each of which stands in its text as a label.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::text::t;

/// Of the pictures that the draft no longer names, the latest so many are kept.
const MOST_SPARE: usize = 10;

/// They outlast their draft, since a prompt may be recalled, or come back unsent.
#[derive(Default)]
pub struct Pictures {
    kept: Vec<Picture>,
    last_number: usize,
}

struct Picture {
    label: String,
    base64: String,
}

impl Pictures {
    /// Returns the new picture's label. `draft` is the text so far.
    pub fn add(&mut self, name: &str, bytes: &[u8], draft: &str) -> String {
        let is_spare = |picture: &Picture| !draft.contains(&picture.label);
        while self.kept.iter().filter(|picture| is_spare(picture)).count() > MOST_SPARE
            && let Some(oldest) = self.kept.iter().position(is_spare)
        {
            self.kept.remove(oldest);
        }
        self.last_number += 1;
        let label = t!("composer.picture", number = self.last_number, name = name);
        self.kept.push(Picture { label: label.clone(), base64: BASE64_STANDARD.encode(bytes) });
        label
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.kept.iter().map(|picture| picture.label.as_str())
    }

    /// Those whose labels are in this text, in its order and in Base64.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        let mut named: Vec<&Picture> =
            self.kept.iter().filter(|picture| text.contains(&picture.label)).collect();
        named.sort_by_key(|picture| text.find(&picture.label));
        named.into_iter().map(|picture| picture.base64.clone()).collect()
    }
}
