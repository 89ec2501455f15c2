//! A small seeded fuzzer for the parsers' tests. `ELPIS_FUZZ_SECONDS` makes each run that long.
//! `scripts/fuzz` has libFuzzer choose the inputs instead.

#[cfg(fuzzing)]
#[path = "../../tests/fuzz/guided.rs"]
mod guided;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

const QUICK_ROUNDS: u64 = 500;
/// Pieces that parsers tend to trip on.
const AWKWARD: [&str; 20] = [
    "\n",
    "\r",
    "\t",
    " ",
    "\0",
    "\\",
    "\"",
    "'",
    "`",
    "é",
    "中",
    "😀",
    "\u{301}",
    "\u{3000}",
    "\u{feff}",
    "0",
    "-1",
    "18446744073709551615",
    "${",
    "*",
];

fn seconds() -> u64 {
    std::env::var("ELPIS_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap())
}

/// The seeds of the rounds to run.
pub fn rounds() -> impl Iterator<Item = u64> {
    let end = Instant::now() + Duration::from_secs(seconds());
    (0..).take_while(move |round| *round < QUICK_ROUNDS || Instant::now() < end)
}

/// Gives `check` changed copies of the samples, and names the one on which it panics.
pub fn run(samples: &[&str], check: impl Fn(&str)) {
    #[cfg(fuzzing)]
    guided::run(samples, seconds(), &check);
    for mut random in rounds().map(fastrand::Rng::with_seed) {
        let mut text = (*random.choice(samples).unwrap()).to_owned();
        for _ in 0..random.usize(1..8) {
            let donor = *random.choice(samples).unwrap();
            let piece = match random.u8(..4) {
                0 => String::new(),
                1 => (*random.choice(&AWKWARD).unwrap()).to_owned(),
                2 => donor[span(donor, 24, &mut random)].to_owned(),
                _ => donor[span(donor, 24, &mut random)].repeat(random.usize(..20)),
            };
            text.replace_range(span(&text, 6, &mut random), &piece);
        }
        assert!(catch_unwind(AssertUnwindSafe(|| check(&text))).is_ok(), "on {text:?}");
    }
}

/// A random span of the text, of about `longest` bytes at most.
fn span(text: &str, longest: usize, random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let start = text.floor_char_boundary(random.usize(..=text.len()));
    start..text.floor_char_boundary(start + random.usize(..longest))
}
