//! `grep_search`, on ripgrep's libraries.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use globset::GlobSet;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use ignore::WalkState;
use ignore::types::{Types, TypesBuilder};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::ToolKind;
use crate::sys::{LockExt, LogErr};
use crate::tools::context::Context;
use crate::tools::hits::{self, Hits, Listing, MOST_MATCHES};
use crate::tools::listing;
use crate::tools::output::Output;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::{self, TextFile};

const MOST_CONTEXT: usize = 200;

/// A call that searches the text of files for a pattern.
#[derive(Deserialize, JsonSchema)]
pub struct GrepSearch {
    /// A regex; (?i) ignores case
    query: String,
    /// File or folder
    path: Option<String>,
    /// Such as *.py
    glob: Option<String>,
    /// Lines around each match
    context: Option<usize>,
    #[schemars(skip)]
    before: Option<usize>,
    #[schemars(skip)]
    after: Option<usize>,
    #[schemars(skip)]
    ignore_case: Option<bool>,
    #[schemars(skip)]
    literal: Option<bool>,
    #[schemars(skip)]
    limit: Option<usize>,
    #[schemars(skip)]
    output_mode: Option<Listing>,
    #[schemars(skip)]
    r#type: Option<String>,
}

impl Tool for GrepSearch {
    const NAME: &str = "grep_search";
    const DESCRIPTION: &str = "Search file contents. Gives path:line:text. Skips ignored files.";
    const KIND: ToolKind = ToolKind::Search;
    const PRIORITY: Priority = Priority::Essential;
    const UNLISTED: &[&str] =
        &["before", "after", "ignore_case", "literal", "limit", "output_mode", "type"];

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let start = context.resolve(self.path.as_deref().unwrap_or("."))?;
        let most_asked = self.before.or(self.context).max(self.after.or(self.context));
        let filter = match self.glob.as_deref() {
            None | Some("") => None,
            Some(pattern) => Some(NameFilter {
                glob: listing::glob(
                    pattern.trim_start_matches('!'),
                    &[&start, &context.workspace.root],
                )?,
                excludes: pattern.starts_with('!'),
            }),
        };
        let as_regex = self.matcher(self.literal == Some(true));
        let search = Search {
            start: start.clone(),
            filter,
            is_plain_text: as_regex.is_err(),
            matcher: as_regex.or_else(|error| self.matcher(true).map_err(|_| error))?,
            is_ascii: self.query.is_ascii(),
            types: self.file_types()?,
            before: self.before.or(self.context).unwrap_or(0).min(MOST_CONTEXT),
            after: self.after.or(self.context).unwrap_or(0).min(MOST_CONTEXT),
            listing: self.output_mode.unwrap_or_default(),
            most: self.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX).min(MOST_MATCHES),
            found: Mutex::default(),
            entries: AtomicUsize::new(0),
        };
        let mut prepared = PreparedCall::read(start, |context| search.run(context));
        if most_asked > Some(MOST_CONTEXT) {
            prepared.remark = Some(format!("context is at most {MOST_CONTEXT} lines"));
        }
        Ok(prepared)
    }
}

impl GrepSearch {
    fn matcher(&self, as_plain_text: bool) -> OrError<RegexMatcher> {
        let mut builder = RegexMatcherBuilder::new();
        builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
        builder.fixed_strings(as_plain_text).case_insensitive(self.ignore_case == Some(true));
        builder.build(&self.query).map_err(|error| format!("Bad regex: {error}"))
    }

    /// The files of ripgrep's type of this name, such as `py`.
    fn file_types(&self) -> OrError<Types> {
        let Some(name) = self.r#type.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(Types::empty());
        };
        let types = TypesBuilder::new().add_defaults().select(name).build();
        types.map_err(|error| format!("Bad type: {error}. Use `glob`."))
    }
}

struct NameFilter {
    glob: GlobSet,
    excludes: bool,
}

/// One search, which the walk's threads share.
struct Search {
    start: PathBuf,
    filter: Option<NameFilter>,
    matcher: RegexMatcher,
    /// The query was no valid regex.
    is_plain_text: bool,
    is_ascii: bool,
    types: Types,
    /// Lines of context.
    before: usize,
    after: usize,
    listing: Listing,
    most: usize,
    /// By each file's path as it is shown.
    found: Mutex<BTreeMap<String, Hits>>,
    /// How many matches or files there are to list so far.
    entries: AtomicUsize,
}

impl Search {
    fn run(self, context: &Context) -> OrError<Output> {
        for source in context.sources_of(&self.start) {
            self.search_under(context, &source)?;
        }
        let mut result = hits::list(self.found.locked().iter(), self.listing, self.most);
        if self.is_plain_text {
            result.output.insert_str(0, "[not a valid regex, so searched for as plain text]\n");
        }
        Ok(result.into())
    }

    /// `source` is where the files under `start` are kept.
    fn search_under(&self, context: &Context, source: &Path) -> OrError<()> {
        if let Err(error) = source.metadata() {
            let shown = context.workspace.show(&self.start);
            return Err(format!(
                "Cannot search {shown}: {error}.{}",
                context.near_name(&self.start)
            ));
        }
        let search = self;
        workspace::walk(source).types(self.types.clone()).build_parallel().run(|| {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .before_context(search.before)
                .after_context(search.after)
                .heap_limit(Some(16 << 20))
                .build();
            // A matcher of its own spares each thread the others' locks.
            let matcher = search.matcher.clone();
            Box::new(move |entry| {
                if let Some(entry) = entry.log_err()
                    && entry.file_type().is_some_and(|kind| kind.is_file())
                    && let Ok(inside) = entry.path().strip_prefix(source)
                    && let path = search.start.iter().chain(inside).collect::<PathBuf>()
                    && search.wants(context, &path)
                {
                    search.search_file(context, &mut searcher, &matcher, entry.path(), &path);
                }
                if context.cancel.is_cancelled()
                    || search.entries.load(Ordering::Relaxed) > MOST_MATCHES
                {
                    return WalkState::Quit;
                }
                WalkState::Continue
            })
        });
        Ok(())
    }

    fn wants(&self, context: &Context, path: &Path) -> bool {
        // A secret that is named outright has been asked about.
        if path == self.start {
            return true;
        }
        if let Some(NameFilter { glob, excludes }) = &self.filter {
            let matches_from = |base| glob.is_match(path.strip_prefix(base).unwrap_or(path));
            let matches = matches_from(&self.start) || matches_from(&context.workspace.root);
            if matches == *excludes {
                return false;
            }
        }
        !context.policy.hides(path)
    }

    fn search_file(
        &self,
        context: &Context,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        source: &Path,
        path: &Path,
    ) {
        let mut hits = Hits::new(self.listing);
        searcher.search_path(matcher, source, &mut hits).log_err();
        // Only a query that is not ASCII can miss because of a file's encoding.
        if (!self.is_ascii || hits.has_cr_endings)
            && let Ok(Some(bytes)) = TextFile::read(source)
            && let Some(file) = TextFile::decode(&bytes)
        {
            hits = Hits::new(self.listing);
            searcher.search_slice(matcher, file.text.as_bytes(), &mut hits).log_err();
        }
        if hits.matches > 0 {
            let entries = if self.listing == Listing::Content { hits.matches } else { 1 };
            self.entries.fetch_add(entries, Ordering::Relaxed);
            self.found.locked().entry(context.workspace.show(path)).or_insert(hits);
        }
    }
}
