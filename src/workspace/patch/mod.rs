//! Applying hunks by their content. A line number only chooses between equal places.

mod parse;

use std::ops::Range;

pub use parse::{Hunk, parse};

use super::diff::split_lines;
use super::edit::{Looseness, nearest, rewrite};

pub fn apply(original: &str, hunks: &[Hunk]) -> Result<String, String> {
    // Every line is given an end for now, so that the last one compares like the others.
    let mut unended = !original.is_empty() && !original.ends_with('\n');
    let text = original.to_owned()
        + if !unended {
            ""
        } else if original.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
    let lines = split_lines(&text);
    let mut finder = Finder { lines: &lines, folded: Vec::new(), taken: Vec::new(), drift: 0 };
    let mut placed = Vec::new();
    for (number, hunk) in
        hunks.iter().enumerate().filter(|(_, hunk)| !hunk.old.is_empty() || !hunk.new.is_empty())
    {
        let (range, looseness) = finder.place(hunk).map_err(|places| match places[..] {
            [] => format!("hunk {} does not match. {}", number + 1, nearest(&text, &hunk.old)),
            _ => format!("hunk {} matches at lines {places:?}. Give it more context.", number + 1),
        })?;
        if range.end == lines.len() && hunk.unended != (false, false) {
            unended = hunk.unended.1;
        }
        placed.push((range, looseness, hunk));
    }
    placed.sort_by_key(|(range, ..)| (range.start, range.end));
    let offsets: Vec<usize> =
        std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let (mut result, mut copied) = (String::new(), 0);
    for (range, looseness, hunk) in placed {
        result += &text[copied..offsets[range.start]];
        copied = offsets[range.end];
        result += &rewrite(&text, offsets[range.start]..copied, &hunk.old, &hunk.new, looseness);
    }
    result += &text[copied..];
    let kept = result
        .strip_suffix("\r\n")
        .or(result.strip_suffix('\n'))
        .filter(|_| unended)
        .map_or(result.len(), str::len);
    result.truncate(kept);
    Ok(result)
}

struct Finder<'a> {
    lines: &'a [&'a str],
    /// The lines at each looseness that has been needed.
    folded: Vec<Vec<String>>,
    taken: Vec<Range<usize>>,
    /// How far off the last hunk's line number was.
    drift: isize,
}

impl Finder<'_> {
    /// The lines that the hunk replaces, or else the numbers of the lines where it could go.
    fn place(&mut self, hunk: &Hunk) -> Result<(Range<usize>, Looseness), Vec<usize>> {
        let old = split_lines(&hunk.old);
        let said = hunk.line.map(|line| line.saturating_sub(usize::from(!old.is_empty())));
        let expected = said.map(|line| line.saturating_add_signed(self.drift));
        for (level, looseness) in Looseness::ALL.into_iter().enumerate() {
            if self.folded.len() == level {
                self.folded.push(self.lines.iter().map(|line| looseness.fold(line)).collect());
            }
            let wanted: Vec<String> = old.iter().map(|line| looseness.fold(line)).collect();
            let is_free = |at: &usize| {
                self.taken.iter().all(|taken| taken.end <= *at || at + old.len() <= taken.start)
            };
            let mut places: Vec<usize> = (0..=self.lines.len())
                .filter(|at| self.folded[level][*at..].starts_with(&wanted))
                .filter(is_free)
                .collect();
            let after = self.taken.last().map_or(0, |taken| taken.end);
            if places.last().is_some_and(|last| *last >= after) {
                places.retain(|at| *at >= after);
            }
            let start = match (&places[..], expected) {
                ([], _) => continue,
                ([only], _) => Some(*only),
                (_, Some(expected)) if looseness <= Looseness::Endings => {
                    places.iter().copied().min_by_key(|at| at.abs_diff(expected))
                }
                _ => Some(self.lines.len()).filter(|_| old.is_empty()),
            };
            let start =
                start.ok_or_else(|| places.iter().take(10).map(|at| at + 1).collect::<Vec<_>>())?;
            self.drift = said.map_or(self.drift, |said| start as isize - said as isize);
            self.taken.push(start..start + old.len());
            return Ok((start..start + old.len(), looseness));
        }
        Err(Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patched(text: &str, hunks: &str) -> Result<String, String> {
        apply(text, &parse(&format!("--- a/f\n+++ b/f\n{hunks}"))?[0].hunks)
    }

    #[test]
    fn hunks_land_by_their_content() {
        for (text, hunks, expected) in [
            ("a\nb\nc\n", "@@ -40,9 +77,1 @@\n a\n-b\n+B\n", "a\nB\nc\n"),
            ("a\nb", "@@\n-a\n+A\n b\n", "A\nb"),
            ("a\nb", "@@\n-b\n\\ No newline at end of file\n+b\n", "a\nb\n"),
            ("a\n", "@@\n-a\n+A\n\\ No newline at end of file\n", "A"),
            ("a\r\nb\r\n", "@@\n a\n+x\n b\n", "a\r\nx\r\nb\r\n"),
            ("a\nb\n", "@@\r\n-a\r\n+A\r\n", "A\nb\n"),
            ("a\n\nb\n", "@@\n a\n\n-b\n+B\n\n```\nThat is all.\n", "a\n\nB\n"),
            ("x\ny\nx\ny\n", "@@ -3 +3 @@\n-x\n+X\n", "x\ny\nX\ny\n"),
            ("a\nb\n", "@@\n-b\n+B\n@@\n-a\n+A\n", "A\nB\n"),
            ("a\nb\n", "@@ -1,0 +2 @@\n+x\n", "a\nx\nb\n"),
            ("-- a\nb\n", "@@\n--- a\n+++ c\n b\n", "++ c\nb\n"),
            ("if x {\n\ty\n}\n", "@@\n-    y\n+    z\n", "if x {\n\tz\n}\n"),
        ] {
            assert_eq!(patched(text, hunks).as_deref(), Ok(expected), "{hunks:?}");
        }
    }

    #[test]
    fn doubt_is_an_error() {
        assert!(patched("x\ny\nx\n", "@@\n-x\n+X\n").unwrap_err().contains("lines [1, 3]"));
        assert!(patched("a\n", "@@\n-b\n+B\n").unwrap_err().contains("does not match"));
        assert!(patched("a\nb\n", "@@\n-a\nb\n+c\n").unwrap_err().contains("Line 5"));
    }

    #[test]
    fn headers_name_creations_deletions_and_renames() {
        let patch = "diff --git a/o n b/p\nrename from o n\nrename to p\ndiff --git a/e b/e\nnew file mode 100755\n--- a/gone\n+++ /dev/null\n\
                     --- \"a/\\344\\270\\255\"\n+++ \"b/\\344\\270\\255\"\n@@\n+x\n*** Add File: added\n+x\n*** End Patch\n";
        let files = parse(patch).unwrap();
        let names: Vec<_> = files
            .iter()
            .map(|file| (file.from.as_deref(), file.to.as_deref(), file.mode))
            .collect();
        assert_eq!(
            names,
            [
                (Some("o n"), Some("p"), None),
                (None, Some("e"), Some(0o755)),
                (Some("gone"), None, None),
                (Some("中"), Some("中"), None),
                (None, Some("added"), None)
            ]
        );
    }

    #[test]
    fn survives_fuzzing() {
        let seeds = [
            "diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ \"b/\\303g\"\n@@ -1,2 +1,2 @@\n a\n-b\n+é\n\\ No newline at end of file\n",
        ];
        crate::text::fuzz::run(&seeds, |text| {
            parse(text).iter().flatten().for_each(|file| _ = apply("a\r\nb\n\ta\nb", &file.hunks))
        });
    }
}
