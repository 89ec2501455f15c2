//! How many images a provider takes in one request, and how it says that it did not take one.

use crate::config::Endpoint;

// What refusals say, in lower case.
const TOO_MUCH: [&str; 9] = [
    "too many images",
    "too much media",
    "number of images",
    "images per",
    "image(s) may be provided",
    "total image size",
    "payload size exceeds",
    "request_too_large",
    "entity too large",
];
/// These count only beside the word "image".
const BAD_IMAGE: [&str; 17] = [
    "exceed",
    "too large",
    "too small",
    "dimension",
    "pixels",
    "length and width",
    "could not process",
    "unable to process",
    "failed to process",
    "failed to load",
    "decode",
    "corrupt",
    "invalid image",
    "valid image",
    "image is not valid",
    "unknown format",
    "uploaded an unsupported",
];
/// llama.cpp, and Ollama in front of it, say this with the status of a passing fault.
const NO_VISION: [&str; 2] = ["image input is not supported", "missing data required for image"];

/// What the images of one request may add up to.
#[derive(Clone, Copy)]
pub struct ImageLimits {
    pub count: usize,
    /// In Base64.
    pub bytes: usize,
}

impl ImageLimits {
    pub fn at(endpoint: &Endpoint) -> Self {
        // Gemini and Bedrock take a body of 20 MB, which has to hold the text too.
        let usual = Self { count: 100, bytes: 15 << 20 };
        if endpoint.host_has("groq.com") {
            Self { count: 5, bytes: 7 << 19 }
        } else if endpoint.host_has("mistral.ai") {
            Self { count: 8, ..usual }
        } else if endpoint.host_has("bedrock") {
            Self { count: 20, ..usual }
        } else if endpoint.host_has(".azure.com") {
            Self { count: 50, ..usual }
        } else {
            usual
        }
    }
}

/// A refusal that leaving out some images may mend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ImageFault {
    /// The body has too many bytes or too many images.
    TooMuch,
    /// One image is at fault.
    Bad,
}

impl ImageFault {
    /// `said` is the error's body in lower case.
    pub(super) fn of(status: u16, said: &str) -> Option<Self> {
        let says = |marks: &[&str]| marks.iter().any(|mark| said.contains(mark));
        let is_about_window = says(&["tokens", "context"]);
        if status == 429 || is_about_window {
            None
        } else if status == 413 || says(&TOO_MUCH) {
            Some(Self::TooMuch)
        } else if said.contains("image") && says(&BAD_IMAGE) {
            Some(Self::Bad)
        } else {
            None
        }
    }
}

/// Whether an error's body, in lower case, says that the model takes no images at all.
pub(super) fn says_no_vision(said: &str) -> bool {
    NO_VISION.iter().any(|mark| said.contains(mark))
}
