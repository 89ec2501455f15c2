//! Reading the instruction files of some folders, with all that they import.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use super::admission::{Admission, Author, Outside, admit};
use super::markdown::{self, Import, MOST_IMPORTS};
use super::places::{self, MOST_ENTRIES, Place, Role};
use super::rule::{self, When};
use super::scope::Scope;
use crate::config::{Found, FoundKind, Settings, at_line, expand_home, files};
use crate::policy::Policy;
use crate::sys::Canonical;
use crate::text::{self, t};
use crate::workspace::paths::real_path;

const MOST_HOPS: usize = 4;
/// What one reading takes in all.
const MOST_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct InstructionFile {
    pub path: PathBuf,
    pub text: String,
}

/// One file and then those that it imports, which hold where it does.
pub struct Source {
    pub scope: Scope,
    pub files: Vec<InstructionFile>,
}

/// What some folders hold, the most general first.
#[derive(Default)]
pub struct Reading {
    pub sources: Vec<Source>,
    /// What became of each file.
    pub found: Vec<Found>,
    /// What is skipped until the user agrees to it.
    pub unasked: Vec<Outside>,
}

impl Reading {
    /// The user's files, and the project's from its root down to the workspace.
    pub fn of_workspace(settings: &Settings, policy: &Policy) -> Self {
        let mut reader = Reader::new(settings, policy, Author::User);
        for place in places::of_user(settings) {
            reader.add(place, &policy.project, Scope::Everywhere);
        }
        reader.author = Author::Project;
        let folders: Vec<&Path> = settings.workspace.ancestors().collect();
        for folder in folders.iter().rev().filter(|folder| folder.starts_with(&policy.project)) {
            for place in places::in_folder(settings, folder) {
                reader.add(place, folder, Scope::Everywhere);
            }
        }
        reader.reading
    }

    /// The files of other folders of the project, which hold only there.
    pub fn of_folders(settings: &Settings, policy: &Policy, folders: &[PathBuf]) -> Self {
        let mut reader = Reader::new(settings, policy, Author::Project);
        for folder in folders {
            for place in places::in_folder(settings, folder) {
                reader.add(place, folder, Scope::Folder(folder.clone()));
            }
        }
        reader.reading
    }

    /// The files that hold everywhere, less those that repeat another.
    pub fn standing(&self) -> Vec<InstructionFile> {
        let mut texts = HashSet::new();
        let mut files = Vec::new();
        for source in self.sources.iter().filter(|it| matches!(it.scope, Scope::Everywhere)) {
            files.extend(source.files.iter().filter(|file| texts.insert(&file.text)).cloned());
        }
        files
    }
}

struct Reader<'a> {
    settings: &'a Settings,
    policy: &'a Policy,
    author: Author,
    reading: Reading,
    bytes: usize,
    /// The texts that have been counted for some file.
    counted: HashSet<String>,
}

/// A file that has been read, and whose imports have not.
struct Opened {
    found: Found,
    real: PathBuf,
    body: String,
    /// The lines of its front matter.
    lines_before: usize,
    hops: usize,
}

impl Opened {
    /// `body` is the end of `text`.
    fn new(found: Found, real: PathBuf, text: &str, body: &str) -> Self {
        let lines_before = text[..text.len() - body.len()].lines().count();
        Self { found, real, body: body.to_owned(), lines_before, hops: 0 }
    }
}

impl<'a> Reader<'a> {
    fn new(settings: &'a Settings, policy: &'a Policy, author: Author) -> Self {
        let reading = Reading::default();
        Self { settings, policy, author, reading, bytes: 0, counted: HashSet::new() }
    }

    /// Adds a file of `folder`, which has this scope unless it gives itself another.
    fn add(&mut self, Place { path, role }: Place, folder: &Path, mut scope: Scope) {
        let (kind, opened) = match role {
            Role::Plain => (FoundKind::Instructions, self.open(&path)),
            Role::Rule(_) => (FoundKind::Rules, self.open(&path)),
            Role::Overfull => {
                let path = path.display();
                (
                    FoundKind::Rules,
                    Err(t!("instructions.overfull", path = path, most = MOST_ENTRIES)),
                )
            }
        };
        let mut found = Found::new(kind, path);
        let (real, text) = match opened {
            Ok(opened) => opened,
            Err(problem) => {
                found.problems.push(problem);
                return self.record(found);
            }
        };
        let (when, body) = match role {
            Role::Rule(dialect) => rule::parse(dialect, &text, folder, &mut found),
            Role::Plain | Role::Overfull => (When::Always, text.as_str()),
        };
        let mut file = Opened::new(found, real, &text, body);
        match when {
            When::Always => {}
            When::Touching(matching) => scope = matching,
            When::Fitting(description) => {
                file.body = format!("Read this file if it fits the task: {description}");
            }
            When::Never => return self.record(file.found),
        }
        let files = self.with_imports(file);
        self.reading.sources.push(Source { scope, files });
    }

    /// The nearest imports come first, so that each file is reached by its shortest way.
    fn with_imports(&mut self, first: Opened) -> Vec<InstructionFile> {
        let mut files = Vec::new();
        let mut reached = HashSet::from([first.real.clone()]);
        let mut queue = VecDeque::from([first]);
        while let Some(mut file) = queue.pop_front() {
            let markdown = markdown::parse(&file.body);
            for (place, import) in markdown.imports.iter().enumerate() {
                let imported = if place < MOST_IMPORTS {
                    self.import(&file, import, &mut reached)
                } else {
                    Err(t!("instructions.too_many", most = MOST_IMPORTS))
                };
                match imported {
                    Ok(imported) => queue.extend(imported),
                    Err(cause) => {
                        let line = file.lines_before + import.line;
                        let problem = at_line(&file.found.path, line, cause);
                        file.found.problems.push(problem);
                    }
                }
            }
            if !markdown.text.is_empty() {
                file.found.count = usize::from(self.counted.insert(markdown.text.clone()));
                files.push(InstructionFile { path: file.found.path.clone(), text: markdown.text });
            }
            self.record(file.found);
        }
        files
    }

    /// `None` if the word is no import, or names a file that has been reached already.
    fn import(
        &mut self,
        importer: &Opened,
        import: &Import,
        reached: &mut HashSet<PathBuf>,
    ) -> Result<Option<Opened>, String> {
        let Some(path) = locate(importer, import) else {
            if places::is_markdown(Path::new(import.bare())) {
                return Err(t!("instructions.missing", path = import.bare()));
            }
            return Ok(None);
        };
        if real_path(&path).is_ok_and(|real| reached.contains(&real)) {
            return Ok(None);
        }
        if importer.hops == MOST_HOPS {
            return Err(t!("instructions.too_deep", path = import.bare(), most = MOST_HOPS));
        }
        let (real, text) = self.open(&path)?;
        reached.insert(real.clone());
        // One agent's file often imports another's rules, which must then count as the same text.
        let body = rule::without_front_matter(&real, &text);
        let found = Found::new(FoundKind::Instructions, real.clone());
        Ok(Some(Opened { hops: importer.hops + 1, ..Opened::new(found, real, &text, body) }))
    }

    /// Where the path leads and the text there, or else the sentence that says why not.
    fn open(&mut self, path: &Path) -> Result<(PathBuf, String), String> {
        let shown = path.display();
        let Some(real) = path.canonical().ok().filter(|real| real.is_file()) else {
            return Err(t!("instructions.missing", path = shown));
        };
        match admit(self.settings, self.policy, self.author, path, &real) {
            Admission::Admitted => {}
            Admission::Private => return Err(t!("instructions.private", path = shown)),
            Admission::Declined => return Err(t!("instructions.declined", path = real.display())),
            Admission::Unasked(outside) => {
                if !self.reading.unasked.iter().any(|known| known.path == real) {
                    self.reading.unasked.push(outside);
                }
                return Err(t!("instructions.outside", path = real.display()));
            }
        }
        if self.bytes > MOST_BYTES {
            let most = text::size(MOST_BYTES as u64);
            return Err(t!("instructions.too_much", path = shown, most = most));
        }
        let text = files::read_text(path).map_err(|failure| failure.message)?.unwrap_or_default();
        self.bytes += text.len();
        Ok((real, text))
    }

    /// A file that several others import is listed once.
    fn record(&mut self, found: Found) {
        if !self.reading.found.iter().any(|known| known.path == found.path) {
            self.reading.found.push(found);
        }
    }
}

/// The file that an import names: from the importer's folder or, for a link, its target's.
fn locate(importer: &Opened, import: &Import) -> Option<PathBuf> {
    for file in [&importer.found.path, &importer.real] {
        for word in [&import.word, import.bare()] {
            let path = file.parent()?.join(expand_home(word));
            if path.is_file() {
                return Some(path);
            }
        }
    }
    None
}
