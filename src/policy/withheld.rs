//! What `Policy::hides` covers, in git's terms. git shows old versions of a file from its objects,
//! which no file permission guards, but it prints nothing of a file that it takes to be binary.

use super::permissions::Policy;
use super::rule::Starts;
use super::secret::{secret_patterns, template_patterns};
use crate::text;

/// What stands in for a pattern that git cannot express.
const EVERYTHING: &str = "*";

impl Policy {
    /// The lines of an attributes file that make every hidden file binary, and take the diff
    /// drivers, which are programs, from all others.
    pub fn git_attributes(&self) -> String {
        let mut lines = String::from("* !diff\n");
        for pattern in secret_patterns() {
            lines += &format!("{} -diff\n", in_either_case(&pattern));
        }
        for pattern in template_patterns() {
            lines += &format!("{pattern} !diff\n");
        }
        for pattern in self.denied_patterns() {
            let pattern = pattern.replace(char::is_whitespace, "?");
            lines += &format!("{pattern} -diff\n{pattern}/** -diff\n");
        }
        lines
    }

    /// The patterns of the rules against reading, and of elpis's own files. Each holds at any
    /// depth, which withholds no less than it does from either of a rule's starting points.
    fn denied_patterns(&self) -> Vec<String> {
        let project = globset::escape(&text::slashed(&self.project));
        let mut patterns = Vec::new();
        for rule in self.restrictions().filter(|rule| rule.is_about_reading()) {
            let Some(glob) = rule.path_pattern() else { continue };
            let inside = glob.strip_prefix(&format!("{project}/")).unwrap_or(glob);
            let is_from_above = inside.starts_with('/')
                && rule.covers_path(
                    &self.project,
                    Starts { workspace: &self.project, project: &self.project, is_folded: false },
                );
            if is_from_above || glob.contains(['{', '\\']) {
                patterns.push(EVERYTHING.to_owned());
            } else {
                patterns.push(format!("**/{}", inside.trim_start_matches('/')));
            }
        }
        for own in self.own.iter().filter(|own| !self.workspace.starts_with(own)) {
            if let Ok(inside) = own.strip_prefix(&self.project) {
                patterns.push(format!("/{}", globset::escape(&inside.to_string_lossy())));
            }
        }
        patterns
    }
}

fn in_either_case(pattern: &str) -> String {
    let mut either = String::new();
    for c in pattern.chars() {
        if c.is_ascii_lowercase() {
            either += &format!("[{c}{}]", c.to_ascii_uppercase());
        } else {
            either.push(c);
        }
    }
    either
}
