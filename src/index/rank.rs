//! Ranking that knows code. It starts from how well each chunk's words, or its vector, match.

use std::collections::HashMap;

use crate::text::terms::{are_akin, keywords, parts};

const SIDE_FOLDERS: [&str; 17] = [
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
const FRONT_FILES: [&str; 4] = ["index", "__init__", "mod", "lib"];

#[derive(Clone)]
pub struct Candidate {
    pub path: String,
    pub first: u32,
    pub last: u32,
    pub names: String,
    pub digest: i64,
    pub score: f64,
}

pub struct Query {
    pub words: Vec<String>,
    /// The words that are written as names in code, or the only word.
    pub symbols: Vec<String>,
    is_symbol: bool,
}

impl Query {
    pub fn new(text: &str) -> Self {
        let written: Vec<&str> = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty())
            .take(64)
            .collect();
        let is_symbol = !text.trim().contains(char::is_whitespace);
        let is_name = |(at, word): &(usize, &&str)| {
            is_symbol || parts(word).len() > 1 || (*at > 0 && word.starts_with(char::is_uppercase))
        };
        let symbols = written
            .iter()
            .enumerate()
            .filter(is_name)
            .map(|(_, word)| (*word).to_owned())
            .collect();
        Self { words: keywords(text).into_iter().take(64).collect(), symbols, is_symbol }
    }

    /// The share of a name's parts that the query has.
    fn covers(&self, name: &str) -> f64 {
        let parts: Vec<String> = parts(name).iter().map(|part| part.to_lowercase()).collect();
        let is_asked = |part: &String| self.words.iter().any(|word| are_akin(word, part));
        if self.words.contains(&parts.concat()) {
            1.0
        } else {
            parts.iter().filter(|part| is_asked(part)).count() as f64 / parts.len().max(1) as f64
        }
    }

    /// Definitions count for more than uses.
    fn definition_bonus(&self, names: &str) -> f64 {
        let bonus = |name: &str| {
            let (bare, is_inner) = (name.trim_start_matches('.'), name.starts_with('.'));
            let fit = match self.symbols.iter().find(|symbol| symbol.eq_ignore_ascii_case(bare)) {
                Some(symbol) => {
                    (if symbol == bare { 1.0 } else { 0.4 })
                        * if self.is_symbol { 3.0 } else { 0.6 }
                }
                None if self.covers(bare) == 1.0 => 0.1 * parts(bare).len().min(3) as f64,
                None => 0.0,
            };
            if is_inner { fit * 0.6 } else { fit }
        };
        names.split_whitespace().map(bonus).fold(0.0, f64::max)
    }

    /// A file's name says what it is about, and for `mod.rs` or `index.js` its folder's does.
    fn path_bonus(&self, path: &str) -> f64 {
        let mut names = path
            .rsplit('/')
            .map(|name| name.trim_start_matches('.').split('.').next().unwrap_or_default());
        let (file, folder) =
            (names.next().unwrap_or_default(), self.covers(names.next().unwrap_or_default()));
        if FRONT_FILES.contains(&file) {
            0.45 * folder
        } else {
            0.6 * self.covers(file) + 0.15 * folder
        }
    }

    /// Whether it lies in a folder such as `v1`, while a later version or a plain twin matches too.
    fn is_superseded(&self, path: &str, matching: &HashMap<String, f64>) -> bool {
        let Some((before, version, after)) =
            versioned(path).filter(|(_, version, _)| !self.words.contains(&format!("v{version}")))
        else {
            return false;
        };
        let is_later = |other: &String| {
            versioned(other).is_some_and(|(place, theirs, _)| place == before && theirs > version)
        };
        matching.contains_key(&format!("{before}{after}")) || matching.keys().any(is_later)
    }

    fn weight(&self, candidate: &Candidate, matching: &HashMap<String, f64>) -> f64 {
        let words: Vec<String> =
            parts(&candidate.path).iter().map(|part| part.to_lowercase()).collect();
        let is_aside = |word: &String| {
            SIDE_FOLDERS.contains(&word.as_str())
                && !self.words.iter().any(|asked| are_akin(asked, word))
        };
        let is_prose = [".md", ".rst", ".txt", ".d.ts", ".pyi"]
            .iter()
            .any(|ending| candidate.path.ends_with(ending));
        match () {
            () if words.iter().any(is_aside) || self.is_superseded(&candidate.path, matching) => {
                0.4
            }
            // Imports, re-exports and headers define nothing.
            () if is_prose || (candidate.names.is_empty() && candidate.first == 1) => 0.8,
            () => 1.0,
        }
    }
}

/// What comes before a folder such as `v2`, its number, and what comes after.
fn versioned(path: &str) -> Option<(&str, u32, &str)> {
    path.match_indices('v').filter(|(at, _)| *at == 0 || path[..*at].ends_with('/')).find_map(
        |(at, _)| {
            let (number, after) = path[at + 1..].split_once('/')?;
            Some((&path[..at], number.parse().ok()?, after))
        },
    )
}

fn sort(candidates: &mut [Candidate]) {
    candidates.sort_by(|a, b| {
        b.score.total_cmp(&a.score).then_with(|| (&a.path, a.first).cmp(&(&b.path, b.first)))
    });
}

pub fn rank(query: &Query, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    let best = candidates.iter().map(|candidate| candidate.score).fold(f64::MIN_POSITIVE, f64::max);
    let mut mass: HashMap<String, f64> = HashMap::new();
    for candidate in &candidates {
        *mass.entry(candidate.path.clone()).or_default() += (candidate.score / best).powi(3);
    }
    let most = mass.values().copied().fold(f64::MIN_POSITIVE, f64::max);
    for candidate in &mut candidates {
        let several_hits = 0.4 * (mass[&candidate.path] / most).sqrt();
        let bonus = query.definition_bonus(&candidate.names)
            + query.path_bonus(&candidate.path)
            + several_hits;
        candidate.score = (candidate.score / best + bonus) * query.weight(candidate, &mass);
    }
    sort(&mut candidates);
    // Each further chunk of a file says less that is new.
    let mut weights: HashMap<String, f64> = HashMap::new();
    for candidate in &mut candidates {
        let weight = weights.entry(candidate.path.clone()).or_insert(1.0);
        (candidate.score, *weight) = (candidate.score * *weight, *weight * 0.6);
    }
    sort(&mut candidates);
    candidates
}

/// Similarities have no scale that holds across models, so only their rank counts. The nearest
/// chunk gains 0.6 of the best score for words, and the eleventh half of that.
pub fn fuse(by_words: Vec<(i64, f64)>, nearest: &[i64]) -> Vec<(i64, f64)> {
    let best = by_words.iter().map(|(_, score)| *score).fold(f64::MIN_POSITIVE, f64::max);
    let mut fused: HashMap<i64, f64> =
        by_words.into_iter().map(|(id, score)| (id, score / best)).collect();
    for (rank, id) in nearest.iter().enumerate() {
        *fused.entry(*id).or_default() += 6.0 / (rank + 10) as f64;
    }
    fused.into_iter().collect()
}
