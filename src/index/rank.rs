//! Ranking that knows code. A chunk starts from how well its words or its vector match, as a share
//! of the best match. It gains bonuses for its names and its file, and is weighted by where it is.

use std::collections::HashMap;

use super::chunk::StoredChunk;
use super::query::Query;
use crate::text::terms::parts;

/// Words in a path that mark what lies beside the main code.
const SIDE_WORDS: [&str; 17] = [
    "test",
    "tests",
    "testdata",
    "spec",
    "fixtures",
    "mock",
    "mocks",
    "example",
    "examples",
    "bench",
    "benches",
    "benchmarks",
    "vendor",
    "legacy",
    "deprecated",
    "compat",
    "docs",
];
/// Files that stand for their folder.
const FRONT_FILES: [&str; 4] = ["index", "__init__", "mod", "lib"];
/// Files that describe code and hold none.
const PROSE_ENDINGS: [&str; 5] = [".md", ".rst", ".txt", ".d.ts", ".pyi"];

/// A chunk that a look-up found. A higher score is better.
pub struct Match {
    pub chunk_id: i64,
    pub score: f64,
}

/// A `Match` with its chunk loaded.
pub struct Candidate {
    pub chunk: StoredChunk,
    pub score: f64,
}

/// How much of the matching there is in each file, by path.
type FileScores = HashMap<String, f64>;

/// Joins the two look-ups. Similarities have no scale that holds across models, so only their order
/// counts. The nearest chunk gains 0.6 of the best score for words, and the eleventh half of that.
pub fn fuse(by_words: &[Match], nearest: &[Match]) -> Vec<Match> {
    let best = highest(by_words.iter().map(|found| found.score));
    let mut scores = HashMap::new();
    for found in by_words {
        scores.insert(found.chunk_id, found.score / best);
    }
    for (position, found) in nearest.iter().enumerate() {
        *scores.entry(found.chunk_id).or_default() += 6.0 / (position + 10) as f64;
    }
    scores.into_iter().map(|(chunk_id, score)| Match { chunk_id, score }).collect()
}

/// The candidates with their final scores, the best first.
pub fn rank(query: &Query, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let best = highest(candidates.iter().map(|candidate| candidate.score));
    let mut files = FileScores::new();
    for Candidate { chunk, score } in &candidates {
        *files.entry(chunk.path.clone()).or_default() += (score / best).powi(3);
    }
    let best_file = highest(files.values().copied());
    for Candidate { chunk, score } in &mut candidates {
        let several_hits = 0.4 * (files[&chunk.path] / best_file).sqrt();
        let bonus =
            names_bonus(query, &chunk.names) + path_bonus(query, &chunk.path) + several_hits;
        *score = (*score / best + bonus) * weight(query, chunk, &files);
    }
    sort(&mut candidates);
    // Each further chunk of a file says less that is new.
    let mut novelties: HashMap<String, f64> = HashMap::new();
    for Candidate { chunk, score } in &mut candidates {
        let novelty = novelties.entry(chunk.path.clone()).or_insert(1.0);
        *score *= *novelty;
        *novelty *= 0.6;
    }
    sort(&mut candidates);
    candidates
}

/// Never zero, so that one can divide by it.
fn highest(scores: impl Iterator<Item = f64>) -> f64 {
    scores.fold(f64::MIN_POSITIVE, f64::max)
}

fn sort(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then_with(|| a.chunk.path.cmp(&b.chunk.path))
            .then(a.chunk.first_line.cmp(&b.chunk.first_line))
    });
}

/// Definitions count for more than uses, and inner definitions for less than outer ones.
fn names_bonus(query: &Query, names: &str) -> f64 {
    let mut best: f64 = 0.0;
    for name in names.split_whitespace() {
        let share = if name.starts_with('.') { 0.6 } else { 1.0 };
        best = best.max(share * definition_bonus(query, name.trim_start_matches('.')));
    }
    best
}

fn definition_bonus(query: &Query, name: &str) -> f64 {
    if let Some(symbol) = query.symbols.iter().find(|symbol| symbol.eq_ignore_ascii_case(name)) {
        let exactness = if symbol == name { 1.0 } else { 0.4 };
        let importance = if query.is_symbol { 3.0 } else { 0.6 };
        exactness * importance
    } else if query.coverage(name) == 1.0 {
        0.1 * parts(name).len().min(3) as f64
    } else {
        0.0
    }
}

/// A file's name says what it is about, and for `mod.rs` or `index.js` its folder's does.
fn path_bonus(query: &Query, path: &str) -> f64 {
    let mut stems = path.rsplit('/').map(stem);
    let file = stems.next().unwrap_or_default();
    let folder = stems.next().unwrap_or_default();
    if FRONT_FILES.contains(&file) {
        0.45 * query.coverage(folder)
    } else {
        0.6 * query.coverage(file) + 0.15 * query.coverage(folder)
    }
}

fn stem(name: &str) -> &str {
    name.trim_start_matches('.').split('.').next().unwrap_or_default()
}

/// Tests, examples and old versions count for less, unless the query asks for them.
fn weight(query: &Query, chunk: &StoredChunk, files: &FileScores) -> f64 {
    let is_aside = parts(&chunk.path).iter().any(|part| {
        let word = part.to_lowercase();
        SIDE_WORDS.contains(&word.as_str()) && !query.mentions(&word)
    });
    let is_prose = PROSE_ENDINGS.iter().any(|ending| chunk.path.ends_with(ending));
    // Imports, re-exports and headers define nothing.
    let is_header = chunk.first_line == 1 && chunk.names.is_empty();
    if is_aside || is_superseded(query, &chunk.path, files) {
        0.4
    } else if is_prose || is_header {
        0.8
    } else {
        1.0
    }
}

/// Whether it lies in a folder such as `v1`, while a later version or a plain twin matches too.
fn is_superseded(query: &Query, path: &str, files: &FileScores) -> bool {
    let Some(own) = VersionedPath::parse(path) else { return false };
    if query.words.contains(&format!("v{}", own.version)) {
        return false;
    }
    let twin = format!("{}{}", own.before, own.after);
    let mut others = files.keys().filter_map(|path| VersionedPath::parse(path));
    files.contains_key(&twin)
        || others.any(|other| other.before == own.before && other.version > own.version)
}

/// A path that is split at its first folder with a name such as `v2`.
struct VersionedPath<'a> {
    before: &'a str,
    version: u32,
    after: &'a str,
}

impl<'a> VersionedPath<'a> {
    fn parse(path: &'a str) -> Option<Self> {
        for (at, _) in path.match_indices('v') {
            let before = &path[..at];
            if (before.is_empty() || before.ends_with('/'))
                && let Some((number, after)) = path[at + 1..].split_once('/')
                && let Ok(version) = number.parse()
            {
                return Some(Self { before, version, after });
            }
        }
        None
    }
}
