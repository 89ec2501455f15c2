//! Terminal output as plain text: no escape codes, and only the last state of a progress bar.

/// A longer line is passed on in pieces, so that memory stays flat.
const LONGEST_LINE: usize = 1 << 16;
const ESCAPE: u8 = 0x1b;

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Text,
    Escape,
    /// `ESC [`, until a final letter.
    Sequence,
    /// `ESC ]` and its kin, until a bell or `ESC \`.
    Payload,
}

#[derive(Default)]
pub struct Cleaner {
    state: State,
    line: Vec<u8>,
    /// The cursor is back at the start, so more text replaces the line.
    returned: bool,
}

impl Cleaner {
    /// Appends the lines that these bytes complete.
    pub fn feed(&mut self, mut bytes: &[u8], finished: &mut String) {
        let plain = self.state == State::Text
            && !self.returned
            && memchr::memchr3(ESCAPE, b'\r', 0x08, bytes).is_none()
            && !bytes.contains(&0);
        if plain && let Some(last) = memchr::memrchr(b'\n', bytes) {
            self.line.extend_from_slice(&bytes[..=last]);
            self.flush(finished);
            bytes = &bytes[last + 1..];
        }
        for &byte in bytes {
            self.state = match (self.state, byte) {
                (_, ESCAPE) => State::Escape,
                (_, b'\n') | (State::Text, _) => {
                    self.put(byte, finished);
                    State::Text
                }
                (State::Escape, b'[') => State::Sequence,
                (State::Escape, b']' | b'P' | b'X' | b'^' | b'_') => State::Payload,
                (State::Escape, 0x20..=0x2f) => State::Escape,
                (State::Sequence, b'G') => {
                    self.returned = true;
                    State::Text
                }
                (State::Escape, _) | (State::Sequence, 0x40..=0x7e) | (State::Payload, 0x07) => {
                    State::Text
                }
                (state, _) => state,
            };
        }
    }

    fn put(&mut self, byte: u8, finished: &mut String) {
        match byte {
            b'\n' => {
                self.line.push(byte);
                self.flush(finished);
            }
            b'\r' => self.returned = true,
            0x08 => while self.line.pop().is_some_and(|byte| byte & 0xC0 == 0x80) {},
            0 => self.put(b' ', finished),
            _ => {
                if std::mem::take(&mut self.returned) {
                    self.line.clear();
                }
                if self.line.len() >= LONGEST_LINE
                    && (byte & 0xC0 != 0x80 || self.line.len() > LONGEST_LINE + 3)
                {
                    self.flush(finished);
                }
                self.line.push(byte);
            }
        }
    }

    /// The line that has not ended yet.
    pub fn unfinished(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.line)
    }

    pub fn flush(&mut self, finished: &mut String) {
        finished.push_str(&self.unfinished());
        self.line.clear();
        self.returned = false;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_cleaned_wherever_it_is_split() {
        let raw = "\x1b[1;31mred\x1b[0m\r\n10%\r50%\r\x1b[K100% 完成\n\x1b]0;title\x07a\x1b(Bx\x08b\x1b]8;;u\x1b\\c\nend".as_bytes();
        for at in 0..raw.len() {
            let (mut cleaner, mut text) = (Cleaner::default(), String::new());
            cleaner.feed(&raw[..at], &mut text);
            cleaner.feed(&raw[at..], &mut text);
            cleaner.flush(&mut text);
            assert_eq!(text, "red\n100% 完成\nabc\nend", "split at {at}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["\x1b[1;31mred\x1b[0m\r\n1%\r2%\x08\x1b]0;t\x07end\n"], |text| {
            let (mut cleaner, mut cleaned) = (Cleaner::default(), String::new());
            text.as_bytes().chunks(7).for_each(|bytes| cleaner.feed(bytes, &mut cleaned));
            cleaner.flush(&mut cleaned);
            assert!(!cleaned.contains(['\x1b', '\r']));
        });
    }
}
