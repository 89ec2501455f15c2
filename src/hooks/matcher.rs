//! Which tools, or other subjects, a hook is for.

use regex::Regex;

/// The `matcher` of a group of hooks.
#[derive(Clone, Debug)]
pub enum Matcher {
    All,
    Names(Vec<String>),
    /// It may match any part of a name.
    Pattern(Regex),
}

impl Matcher {
    pub fn parse(text: &str) -> Result<Self, regex::Error> {
        if matches!(text.trim(), "" | "*") {
            return Ok(Self::All);
        }
        if text.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c)) {
            let names = text.split([',', '|']).map(|name| name.trim().to_owned());
            return Ok(Self::Names(names.collect()));
        }
        Regex::new(text).map(Self::Pattern)
    }

    pub fn fits(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.iter().any(|listed| listed == name),
            Self::Pattern(pattern) => pattern.is_match(name),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_names_are_exact_and_anything_else_is_a_pattern() {
        for (matcher, name, fits) in [
            ("", "Bash", true),
            ("*", "Bash", true),
            ("Edit|Write", "Write", true),
            ("Edit, Write", "Write", true),
            ("Write", "TodoWrite", false),
            ("bash", "Bash", false),
            ("mcp__notes", "mcp__notes__add", false),
            ("mcp__notes__.*", "mcp__notes__add", true),
            ("Wr.te", "TodoWrite", true),
            ("^Write$", "TodoWrite", false),
        ] {
            assert_eq!(Matcher::parse(matcher).unwrap().fits(name), fits, "{matcher} {name}");
        }
    }
}
