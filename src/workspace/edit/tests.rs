//! Edits as models ask for them, in every encoding and line ending.

use encoding_rs::{Encoding, GBK, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::*;
use crate::workspace::text_file::TextFile;

#[test]
fn edits_land_and_touch_nothing_else() {
    for (text, old, new, expected) in [
        ("one\r\ntwo\r\n", "one", "1\nuno", "1\r\nuno\r\ntwo\r\n"),
        ("one\r\ntwo\r\n", "one\ntwo\n", "1\ntwo\n3\n", "1\r\ntwo\r\n3\r\n"),
        ("a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nB\nb2\nc\n", "a\r\nB\nb2\nc\r\nd\n"),
        ("a\r\nb\r\n", "\nb", "\nx\nb", "a\r\nx\r\nb\r\n"),
        ("a\r\nb\r\n", "a\r\n", "a\n", "a\nb\r\n"),
        ("a\nb", "a", "x", "x\nb"),
        ("a  \nb\t\nc \n", "a\nb\nc", "a\nB\nc", "a  \nB\nc \n"),
        (
            "func f() {\n\tif x {\n\t\ty()\n\t}\n}\n",
            "    if x {\n        y()\n    }",
            "    if x {\n        if z {\n            y()\n        }\n    }",
            "func f() {\n\tif x {\n\t\tif z {\n\t\t\ty()\n\t\t}\n\t}\n}\n",
        ),
        (
            "class A:\n    def f():\n        pass\n",
            "def f():\n    pass",
            "def f():\n    return 1\ndef g():\n    pass",
            "class A:\n    def f():\n        return 1\n    def g():\n        pass\n",
        ),
        ("if a:\n  b\n  c\n", "\tb\n\tc\n", "\tif b:\n\t\tc\nd\n", "if a:\n  if b:\n    c\nd\n"),
        (
            "“x” （全角）  \nsay(“hi”)\nend \n",
            "say(\"hi\")\nend",
            "say(\"hi\")\nfin",
            "“x” （全角）  \nsay(“hi”)\nfin \n",
        ),
    ] {
        assert_eq!(replace(text, old, new, false).as_deref(), Ok(expected), "{text:?}");
    }
}

#[test]
fn a_miss_shows_the_nearest_lines() {
    let miss = replace(&sample(), "fn total(item: &[u64]) -> u64 {", "", false).unwrap_err();
    assert!(miss.contains("21| fn total(items"), "{miss}");
    assert!(!miss.contains(" 1| "), "{miss}");
}

#[test]
fn a_tie_shows_each_place() {
    let tie = replace(&sample(), "x = 1", "x = 2", false).unwrap_err();
    assert!(tie.contains("At line 22"), "{tie}");
    assert!(tie.contains("At line 23"), "{tie}");
}

#[test]
fn all_replaces_each_place() {
    assert!(replace(&sample(), "x = 1", "x = 2", true).unwrap().ends_with("x = 2\nx = 2\n"));
}

#[test]
fn a_doubtful_match_is_refused() {
    assert!(replace("aaa", "aa", "b", false).is_err());
    assert!(replace("counter\n", "count ", "n ", false).is_err());
    assert!(
        replace("\ta\n\t\ta\n", "  a", "  b", true).is_err(),
        "a loose match is only ever unique"
    );
}

fn sample() -> String {
    "// filler\n".repeat(20) + "fn total(items: &[u32]) -> u32 {\nx = 1\nx = 1\n"
}

#[test]
fn overwriting_keeps_each_line_ending() {
    assert_eq!(overwrite("a\r\nb\nc\r\n", "a\nb\nC\nd\n"), "a\r\nb\nC\r\nd\r\n");
}

fn edit_bytes(bytes: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    let file = TextFile::decode(bytes).unwrap();
    file.with_text(&replace(&file.text, old, new, false)?)
}

#[test]
fn undecodable_bytes_stay_and_unwritable_text_is_refused() {
    let damaged = ["// é è ü ö ä\n".as_bytes(), b"a\xE4=1\n"].concat();
    assert_eq!(
        edit_bytes(&damaged, "=1", "+2").unwrap(),
        ["// é è ü ö ä\n".as_bytes(), b"a\xE4+2\n"].concat()
    );
    assert!(edit_bytes(&damaged, "a\u{fffd}=1", "b\u{fffd}=2").is_err());
    assert!(edit_bytes(b"caf\xE9 = 1\n", "1", "中").unwrap_err().contains("no character"));
}

fn encode(encoding: &'static Encoding, text: &str) -> Vec<u8> {
    match encoding.name() {
        "UTF-16LE" => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        "UTF-16BE" => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => encoding.encode(text).0.into_owned(),
    }
}

#[test]
fn an_edit_changes_only_its_span_in_every_encoding_and_line_ending() {
    let kinds = [
        (UTF_8, "", "é 中文 🙂"),
        (UTF_8, "\u{feff}", "é"),
        (UTF_16LE, "\u{feff}", "中文 🙂"),
        (UTF_16BE, "\u{feff}", "日本語"),
        (UTF_16LE, "", "é"),
        (GBK, "", "这是中文的注释"),
        (SHIFT_JIS, "", "これは日本語のコメントです"),
        (WINDOWS_1252, "", "déjà vu, à côté"),
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let (encoding, bom, words) = kinds[random.usize(..kinds.len())];
        let endings = [&["\n"][..], &["\r\n"], &["\n", "\r\n"]][random.usize(..3)];
        let count = random.usize(2..12);
        let mut lines: Vec<String> = (0..count)
            .map(|n| {
                format!(
                    "{}let v{n}_ = 1; // {words}{}{}",
                    ["", "\t", "  "][random.usize(..3)],
                    ["", " "][random.usize(..2)],
                    endings[random.usize(..endings.len())]
                )
            })
            .collect();
        let at = random.usize(..count - 1);
        if random.bool() {
            lines[count - 1] = lines[count - 1].trim_end().to_owned();
        }
        let before = encode(encoding, &format!("{bom}{}", lines.concat()));
        // Quoted as a model would: with LF only, and sometimes without the white space.
        let quote = |line: &str| {
            if at.is_multiple_of(2) {
                line.trim().to_owned()
            } else {
                line.trim_end_matches(['\r', '\n']).to_owned()
            }
        };
        let old =
            format!("{}\n{}", lines[at].trim_end_matches(['\r', '\n']), quote(&lines[at + 1]));
        let new = old.replacen("= 1", &format!("= '{words}'"), 1);
        lines[at] = lines[at].replacen("= 1", &format!("= '{words}'"), 1);
        let after = encode(encoding, &format!("{bom}{}", lines.concat()));
        assert_eq!(edit_bytes(&before, &old, &new), Ok(after), "{} {old:?}", encoding.name());
    }
}

#[test]
fn survives_fuzzing() {
    crate::text::fuzz::run(&["if a:\r\n\tb = “c” \n¦    b = \"c\"\n¦  d\n"], |text| {
        if let [file, old, new, ..] = text.split('¦').collect::<Vec<_>>()[..] {
            _ = replace(file, old, new, new.len() % 2 == 0);
            overwrite(file, new);
        }
    });
}
