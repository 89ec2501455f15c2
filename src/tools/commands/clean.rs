//! Terminal output as plain text: no escape codes, and only the last state of a progress bar.

/// A longer line is passed on in pieces, so that memory stays flat.
const LONGEST_LINE: usize = 1 << 16;
const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;
const BACKSPACE: u8 = 0x08;

/// Where in an escape code the output is.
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

/// Turns output into plain lines as it arrives, wherever it is split.
#[derive(Default)]
pub struct OutputCleaner {
    state: State,
    line: Vec<u8>,
    /// The cursor is back at the start, so more text replaces the line.
    returned: bool,
}

impl OutputCleaner {
    /// Appends the lines that these bytes complete.
    pub fn feed(&mut self, mut bytes: &[u8], finished: &mut String) {
        // Most output has nothing to clean, and its whole lines are copied at once.
        let plain = self.state == State::Text
            && !self.returned
            && memchr::memchr3(ESCAPE, b'\r', BACKSPACE, bytes).is_none()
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
                // A move to a column, which progress bars use in place of a carriage return.
                (State::Sequence, b'G') => {
                    self.returned = true;
                    State::Text
                }
                (State::Escape, _) | (State::Sequence, 0x40..=0x7e) | (State::Payload, BELL) => {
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
            BACKSPACE => self.erase_character(),
            0 => self.put(b' ', finished),
            _ => {
                if std::mem::take(&mut self.returned) {
                    self.line.clear();
                }
                // A long line is cut between characters, unless it is not UTF-8.
                if self.line.len() >= LONGEST_LINE
                    && (!continues_character(byte) || self.line.len() > LONGEST_LINE + 3)
                {
                    self.flush(finished);
                }
                self.line.push(byte);
            }
        }
    }

    fn erase_character(&mut self) {
        let start = self.line.iter().rposition(|byte| !continues_character(*byte));
        self.line.truncate(start.unwrap_or(0));
    }

    /// The line that has not ended yet.
    pub fn unfinished(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.line)
    }

    /// Appends the present line, whether or not it has ended.
    pub fn flush(&mut self, finished: &mut String) {
        finished.push_str(&self.unfinished());
        self.line.clear();
        self.returned = false;
    }
}

/// Whether this is a byte of a UTF-8 character other than its first.
fn continues_character(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_cleaned_wherever_it_is_split() {
        let raw = concat!(
            "\x1b[1;31mred\x1b[0m\r\n",
            "10%\r50%\r\x1b[K100% 完成\n",
            "\x1b]0;title\x07a\x1b(Bx\x08b\x1b]8;;u\x1b\\c\nend",
        )
        .as_bytes();
        for at in 0..raw.len() {
            let mut cleaner = OutputCleaner::default();
            let mut text = String::new();
            cleaner.feed(&raw[..at], &mut text);
            cleaner.feed(&raw[at..], &mut text);
            cleaner.flush(&mut text);
            assert_eq!(text, "red\n100% 完成\nabc\nend", "split at {at}");
        }
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["\x1b[1;31mred\x1b[0m\r\n1%\r2%\x08\x1b]0;t\x07end\n"], |text| {
            let mut cleaner = OutputCleaner::default();
            let mut cleaned = String::new();
            for bytes in text.as_bytes().chunks(7) {
                cleaner.feed(bytes, &mut cleaned);
            }
            cleaner.flush(&mut cleaned);
            assert!(!cleaned.contains(['\x1b', '\r']));
        });
    }
}
