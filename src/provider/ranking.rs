//! Telling from their names which of a provider's models suit an agent best.

use std::cmp::Reverse;

const NOT_FOR_CHAT: [&str; 13] = [
    "embed",
    "whisper",
    "tts",
    "audio",
    "image",
    "dall-e",
    "realtime",
    "transcribe",
    "moderation",
    "guard",
    "rerank",
    "ocr",
    "live",
];
/// The smallest, the dearest, the specialised and the unfinished.
const SECOND_CHOICE: [&str; 15] = [
    "mini",
    "nano",
    "lite",
    "-luna",
    "-pro",
    "-astra",
    "-cyber",
    "-rosalind",
    "-healthcare",
    "search",
    "instruct",
    "-chat-",
    "preview",
    "exp",
    ":free",
];

/// How well a model suits as the one to start with. Greater is better, and an earlier field
/// outweighs all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    is_for_chat: bool,
    is_favourite: bool,
    is_first_choice: bool,
    version: Option<Vec<u8>>,
    /// A shorter name is the alias that follows the newest snapshot.
    brevity: Reverse<usize>,
}

/// `favourite` is a part of the names of the kind of model that is preferred at this vendor.
pub fn rank(name: &str, favourite: &str) -> Rank {
    // Otherwise every Gemini would count as a "mini".
    let words = name.replace("gemini", "");
    Rank {
        is_for_chat: is_for_chat(&words),
        is_favourite: name.contains(favourite),
        is_first_choice: !SECOND_CHOICE.iter().any(|mark| words.contains(mark)),
        version: version(name),
        brevity: Reverse(name.len()),
    }
}

pub fn is_for_chat(name: &str) -> bool {
    !NOT_FOR_CHAT.iter().any(|mark| name.contains(mark))
}

/// The major and minor version in a name. A tag, a size such as `7b`, and a date are none.
fn version(name: &str) -> Option<Vec<u8>> {
    let is_size = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_digit()) && part.ends_with(['b', 'B', 'm', 'k'])
    };
    let untagged = name.split(':').next()?;
    let parts = untagged.split('-').take_while(|part| !is_size(part));
    let version: Vec<u8> = parts
        .flat_map(|part| part.split(|c: char| !c.is_ascii_digit()))
        .take_while(|digits| digits.len() < 3)
        .filter_map(|digits| digits.parse().ok())
        .take(2)
        .collect();
    (*version.first()? < 20).then_some(version)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_model_to_start_with_is_the_newest_of_the_favourite_kind() {
        for (favourite, names) in [
            (
                "gpt-",
                &[
                    "gpt-5.2",
                    "gpt-5.2-2025-12-11",
                    "gpt-5.4-mini",
                    "gpt-6-realtime",
                    "gpt-4o",
                    "gpt-oss-120b",
                    "o9",
                ][..],
            ),
            (
                "sonnet",
                &[
                    "claude-sonnet-4-5-20250929",
                    "claude-3-7-sonnet-20250219",
                    "claude-sonnet-4-20250514",
                    "claude-opus-5",
                ],
            ),
            (
                "flash",
                &[
                    "gemini-2.5-flash",
                    "gemini-3-flash-lite",
                    "gemini-2.0-flash",
                    "gemini-3-flash-image",
                ],
            ),
            ("gpt-", &["gpt-7-sol", "gpt-7.1-astra", "gpt-7.1-luna", "gpt-6.2-sol"]),
            ("", &["qwen3.5:9b", "llava:7b", "gemma-7b-it", "nomic-embed-text"]),
        ] {
            assert_eq!(names.iter().max_by_key(|name| super::rank(name, favourite)), names.first());
        }
    }
}
