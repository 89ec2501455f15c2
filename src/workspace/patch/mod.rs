//! Patches that a model writes. `parse` splits one into `Hunk`s for each file, and `apply` places
//! them by their content and their `@@` anchors. A line number only chooses between equal places.

mod anchor;
mod parse;
mod place;

pub use parse::{FilePatch, Hunk, parse};
use place::{Misfit, Placer};

use super::edit::{nearest, rewrite};
use super::spans::split_lines;

/// The text with the hunks applied, or what the model needs to mend its patch.
pub fn apply(original: &str, hunks: &[Hunk]) -> Result<String, String> {
    // The last line is lent an ending, so that it compares like the others.
    let mut lacks_newline = !original.is_empty() && !original.ends_with('\n');
    let mut text = original.to_owned();
    if lacks_newline {
        text += if original.contains("\r\n") { "\r\n" } else { "\n" };
    }
    let lines = split_lines(&text);
    let mut placer = Placer::new(&lines);
    let mut placed = Vec::new();
    for (index, hunk) in hunks.iter().enumerate() {
        if hunk.old.is_empty() && hunk.new.is_empty() {
            continue;
        }
        let place = placer.place(hunk).map_err(|misfit| explain(misfit, index + 1, hunk, &text))?;
        if place.lines.end == lines.len() && (hunk.old_lacks_newline || hunk.new_lacks_newline) {
            lacks_newline = hunk.new_lacks_newline;
        }
        placed.push((place, hunk));
    }
    placed.sort_by_key(|(place, _)| (place.lines.start, place.lines.end));

    let mut line_starts = vec![0];
    line_starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut result = String::new();
    let mut copied = 0;
    for (place, hunk) in placed {
        let span = line_starts[place.lines.start]..line_starts[place.lines.end];
        result += &text[copied..span.start];
        copied = span.end;
        result += &rewrite(&text, span, &hunk.old, &hunk.new, place.looseness);
    }
    result += &text[copied..];
    if lacks_newline && let Some(kept) = result.strip_suffix("\r\n").or(result.strip_suffix('\n')) {
        result.truncate(kept.len());
    }
    Ok(result)
}

fn explain(misfit: Misfit, number: usize, hunk: &Hunk, text: &str) -> String {
    match misfit {
        Misfit::NoMatch => format!("hunk {number} does not match. {}", nearest(text, &hunk.old)),
        Misfit::NoAnchor(anchor) => {
            format!(
                "hunk {number} has `@@ {anchor}`, but there is no such line. {}",
                nearest(text, &anchor)
            )
        }
        Misfit::Elsewhere(line) => format!(
            "hunk {number} matches at line {line}, but not where its `@@` line or \
             `*** End of File` puts it."
        ),
        Misfit::Ambiguous(lines) => {
            format!("hunk {number} matches at lines {lines:?}. Give it more context.")
        }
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

    const CLASSES: &str = "class A:\n  def f():\n    x\n  def fg():\n    x\n    y\n\
        class B:\n  def f():\n    x\n";

    #[test]
    fn anchors_and_the_end_mark_choose_the_place() {
        for (hunk, line) in [
            ("@@ def fg():\n+    new\n", 5),
            ("@@ def fg\n-    x\n+    new\n", 5),
            ("@@ def fg(): @@\n   def fg():\n+    new\n", 5),
            ("@@ class A:\n@@   def f\n-    x\n+    new\n", 3),
            ("@@ class B:\n@@   def f():\n+    new\n", 9),
            ("@@ class B\n-    x\n+    new\n", 9),
            ("@@ y\n-    x\n+    new\n", 9),
            ("@@\n     x\n+    new\n*** End of File\n", 10),
            ("@@ class B:\n+    new\n*** End of File\n", 10),
            ("@@ -3 +3 @@ not a line\n-    x\n+    new\n", 3),
        ] {
            let after = patched(CLASSES, hunk).unwrap();
            assert_eq!(after.lines().position(|text| text == "    new"), Some(line - 1), "{hunk}");
        }
    }

    #[test]
    fn a_hunk_that_is_not_where_its_marks_point_is_refused() {
        for (hunk, reason) in [
            ("@@ def h():\n+z\n", "no such line"),
            ("@@ class B:\n@@ def fg():\n+z\n", "no such line"),
            ("@@ def f():\n+z\n", "lines [3, 9]"),
            ("@@ def f():\n-    x\n", "lines [3, 9]"),
            ("@@ class A:\n-    x\n", "lines [3, 5]"),
            ("@@ def f():\n-    y\n", "at line 6, but not"),
            ("@@\n-    y\n*** End of File\n", "at line 6, but not"),
        ] {
            let error = patched(CLASSES, hunk).unwrap_err();
            assert!(error.contains(reason), "{hunk}: {error}");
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
        let patch = concat!(
            "diff --git a/o n b/p\nrename from o n\nrename to p\n",
            "diff --git a/e b/e\nnew file mode 100755\n",
            "--- a/gone\n+++ /dev/null\n",
            "--- \"a/\\344\\270\\255\"\n+++ \"b/\\344\\270\\255\"\n@@\n+x\n",
            "*** Add File: added\n+x\n*** End Patch\n",
        );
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
        let seed = concat!(
            "diff --git a/f b/g\nrename from f\nrename to g\n--- a/f\n+++ \"b/\\303g\"\n",
            "@@ -1,2 +1,2 @@\n a\n-b\n+é\n\\ No newline at end of file\n",
        );
        crate::text::fuzz::run(
            &[seed, "*** Update File: f\n@@ a\n@@ b\n-b\n+c\n*** End of File\n"],
            |text| {
                for file in parse(text).unwrap_or_default() {
                    _ = apply("a\r\nb\n\ta\nb", &file.hunks);
                }
            },
        );
    }
}
