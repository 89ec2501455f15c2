//! Shortcuts on a keyboard whose letters are not Latin.
//!
//! With extended keys, a terminal reports Ctrl with the letter that the layout prints, and crossterm
//! drops the Latin one that may come with it. So the letter is found by its place on the keyboard.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const LATIN: &str = "qwertyuiopasdfghjklzxcvbnm";
/// What the usual layout of each language has on those keys. A space is a key without a letter.
const LAYOUTS: [(&str, &str); 10] = [
    ("Russian", "йцукенгшщзфывапролдячсмить"),
    ("Ukrainian", "йцукенгшщзфівапролдячсмить"),
    ("Belarusian", "йцукенгшўзфывапролдячсміть"),
    ("Greek", " ςερτυθιοπασδφγηξκλζχψωβνμ"),
    ("Hebrew", "  קראטוןםפשדגכעיחלךזסבהנמצ"),
    ("Arabic", "ضصثقفغعهخحشسيبلاتنمئءؤرﻻىة"),
    ("Persian", "ضصثقفغعهخحشسیبلاتنمظطزرذدپ"),
    ("Georgian", "ქწერტყუიოპასდფგჰჯკლზხცვბნმ"),
    ("Thai", "ๆไำพะัีรนยฟหกดเ้่าสผปแอิืท"),
    ("Korean", "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ"),
];

/// A shortcut as a Latin layout would have sent it. Any other key stays as it is.
pub fn as_latin(key: KeyEvent) -> KeyEvent {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let alt = key.modifiers.contains(KeyModifiers::ALT);
    // AltGr arrives as Ctrl and Alt together, and types.
    if control != alt
        && let Some(latin) = key.code.as_char().and_then(latin_letter)
    {
        return KeyEvent { code: KeyCode::Char(latin), ..key };
    }
    key
}

fn latin_letter(letter: char) -> Option<char> {
    if letter.is_ascii() {
        return None;
    }
    let place = LAYOUTS.iter().find_map(|(_, keys)| keys.chars().position(|key| key == letter))?;
    LATIN.chars().nth(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_has_every_key() {
        for (language, keys) in LAYOUTS {
            assert_eq!(keys.chars().count(), LATIN.len(), "{language}");
        }
    }
}
