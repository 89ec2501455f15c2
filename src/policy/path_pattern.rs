//! The pattern of a rule about paths.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobMatcher};
use unicode_normalization::UnicodeNormalization;

use crate::text;

/// A glob for a path relative to the workspace, or for an absolute one.
#[derive(Clone, Debug)]
pub struct PathPattern {
    glob: GlobMatcher,
    /// The same for `folded` paths, made when it is first needed.
    folded: OnceLock<Option<GlobMatcher>>,
    /// The same from where its start really is, as `/private/etc` is for `/etc` on macOS.
    real: Option<Box<PathPattern>>,
}

impl PathPattern {
    /// As in `.gitignore`, a pattern without a slash matches at any depth.
    pub fn parse(written: &str, user_home: &Path) -> Option<Self> {
        let written = written.replace(MAIN_SEPARATOR, "/");
        let pattern =
            written.strip_suffix('/').filter(|folder| !folder.is_empty()).unwrap_or(&written);
        let anchored = match pattern.strip_prefix("~/") {
            Some(rest) => format!("{}/{rest}", globset::escape(&text::slashed(user_home))),
            None if pattern.contains('/') => pattern.trim_start_matches("./").to_owned(),
            None => format!("**/{pattern}"),
        };
        Self::of_glob(&anchored, false)
    }

    pub fn of_glob(glob: &str, ignores_case: bool) -> Option<Self> {
        Some(Self { glob: compile(glob, ignores_case)?, folded: OnceLock::new(), real: None })
    }

    pub fn follow_links(&mut self, real: impl Fn(&str) -> PathBuf) {
        if !self.is_absolute() {
            return;
        }
        let start = text::slashed(&self.literal_start());
        let found = text::slashed(&real(&start));
        if start != "/"
            && found != start
            && let Some(rest) = self.text().strip_prefix(&start)
        {
            let glob = globset::escape(found.trim_end_matches('/')) + rest;
            self.real = Self::of_glob(&glob, false).map(Box::new);
        }
    }

    pub fn text(&self) -> &str {
        self.glob.glob().glob()
    }

    pub fn is_absolute(&self) -> bool {
        Path::new(self.text()).has_root()
    }

    /// Whether it matches the path or a folder above it. `is_folded` says that the path is.
    pub fn covers(&self, path: &Path, is_folded: bool) -> bool {
        if self.real.as_ref().is_some_and(|real| real.covers(path, is_folded)) {
            return true;
        }
        let mut glob = &self.glob;
        if is_folded {
            glob = self
                .folded
                .get_or_init(|| compile(&fold(self.text()), false))
                .as_ref()
                .unwrap_or(glob);
        }
        path.ancestors().any(|path| !path.as_os_str().is_empty() && glob.is_match(path))
            || (self.text().ends_with("/**") && glob.is_match(path.join("x")))
    }

    /// The part that comes before any wildcard.
    pub fn literal_start(&self) -> PathBuf {
        let is_literal = |part: &&str| !part.contains(['*', '?', '[', '{', '\\']);
        self.text()
            .split_inclusive('/')
            .take_while(is_literal)
            .collect::<PathBuf>()
            .components()
            .collect()
    }
}

fn compile(glob: &str, ignores_case: bool) -> Option<GlobMatcher> {
    let built =
        GlobBuilder::new(glob).literal_separator(true).case_insensitive(ignores_case).build();
    Some(built.ok()?.compile_matcher())
}

/// One spelling for all the paths that differ only in letter case or in Unicode form.
pub fn folded(path: &Path) -> PathBuf {
    fold(&path.to_string_lossy()).into()
}

/// Going through capitals brings together such letters as `s` and `ſ`.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
}
