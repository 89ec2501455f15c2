//! Single values as people write them: switches, counts, amounts and paths.

use std::path::{Path, PathBuf};

use crate::sys::files::path_from_shell;

/// No count is this large, so that sums and products of counts cannot overflow.
const COUNT_LIMIT: u64 = 1 << 40;

/// A path in which a leading `~` stands for the user's home folder.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path_from_shell(path),
    }
}

pub fn parse_switch(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "on" | "true" | "yes" | "1" => Some(true),
        "off" | "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// `128000`, `128_000`, `128,000` or `128k`; never zero.
pub fn parse_count(text: &str) -> Option<u64> {
    let text = text.replace(['_', ','], "").to_ascii_lowercase();
    let count = if let Some(thousands) = text.strip_suffix('k') {
        thousands.parse::<u64>().ok()?.checked_mul(1_000)?
    } else if let Some(millions) = text.strip_suffix('m') {
        millions.parse::<u64>().ok()?.checked_mul(1_000_000)?
    } else {
        text.parse().ok()?
    };
    (1..COUNT_LIMIT).contains(&count).then_some(count)
}

/// A number that is not negative, with or without a `$`.
pub fn parse_amount(text: &str) -> Option<f64> {
    let amount: f64 = text.trim().trim_start_matches('$').parse().ok()?;
    (amount.is_finite() && amount >= 0.0).then_some(amount)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_as_people_write_them() {
        for (text, expected) in [
            ("128000", Some(128_000)),
            ("128,000", Some(128_000)),
            ("128K", Some(128_000)),
            ("1m", Some(1_000_000)),
            ("0", None),
            ("1.5k", None),
            ("99999999999999m", None),
        ] {
            assert_eq!(parse_count(text), expected, "{text}");
        }
    }

    #[test]
    fn amounts_as_people_write_them() {
        for (text, expected) in
            [(" $0.5", Some(0.5)), ("0", Some(0.0)), ("-1", None), ("inf", None)]
        {
            assert_eq!(parse_amount(text), expected, "{text}");
        }
    }
}
