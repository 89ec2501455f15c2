//! Skills and custom commands: Markdown files with a few fields at the top.

use std::path::{Path, PathBuf};

use super::instructions::{any_case, read_confined};
use crate::config::{Settings, files, project_root};
use crate::protocol::{Notice, Result};
use crate::text;

const MOST_FILES: usize = 500;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub name: String,
    pub path: PathBuf,
    pub body: String,
    fields: Vec<(String, String)>,
}

impl Document {
    /// The fields are YAML, but often not valid YAML, so only `key: value` and its continuation lines are read.
    pub fn parse(name: &str, text: &str) -> Self {
        let front = text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
        let (front, body) = front.map_or(("", text), |(front, after)| {
            (front, after.split_once('\n').map_or("", |(_, body)| body))
        });
        let mut fields: Vec<(String, String)> = Vec::new();
        for line in front.lines().filter(|line| !line.starts_with('#')) {
            let is_indented = line.starts_with(char::is_whitespace) && !fields.is_empty();
            match (line.split_once([':', '：']).filter(|_| !is_indented), fields.last_mut()) {
                (Some((key, value)), _) => fields.push((
                    plain_key(key),
                    value.trim().trim_start_matches(['>', '|', '-', '+']).to_owned(),
                )),
                (None, Some((_, value))) => value.extend([" ", line.trim()]),
                (None, None) => {}
            }
        }
        Self { name: name.to_owned(), path: PathBuf::new(), body: body.trim().to_owned(), fields }
    }

    pub fn field(&self, key: &str) -> Option<&str> {
        let value = self.fields.iter().find(|(name, _)| *name == plain_key(key))?.1.trim();
        let ends_value =
            |(_, after): &(&str, &str)| after.is_empty() || after.trim_start().starts_with('#');
        let quoted = ['"', '\'']
            .iter()
            .find_map(|quote| value.strip_prefix(*quote)?.rsplit_once(*quote).filter(ends_value));
        Some(quoted.or(value.split_once(" # ")).map_or(value, |(value, _)| value))
            .filter(|value| !value.is_empty())
    }

    /// These switches restrict, so anything but a clear no turns one on.
    pub fn is_on(&self, key: &str) -> bool {
        self.field(key).is_some_and(|value| {
            !["false", "no", "off", "0"].contains(&value.trim().to_lowercase().as_str())
        })
    }

    pub fn description(&self) -> String {
        text::one_line(
            self.field("description").unwrap_or(self.body.trim_start_matches(['#', ' '])),
            1024,
        )
    }
}

fn plain_key(key: &str) -> String {
    key.trim().replace(['-', '_'], "").to_lowercase()
}

#[derive(Default)]
pub struct Shelf {
    pub documents: Vec<Document>,
    pub notices: Vec<Notice>,
}

impl Shelf {
    /// The first of a name stands. A project's file may not lead out of `root`.
    fn add(
        &mut self,
        folder: &Path,
        prefix: &str,
        root: Option<&Path>,
        locate: impl Fn(&Path) -> Option<PathBuf>,
    ) {
        for entry in entries(folder) {
            let name = format!("{prefix}{}", name_of(&entry));
            let Some(path) =
                locate(&entry).filter(|_| self.documents.iter().all(|known| known.name != name))
            else {
                continue;
            };
            match read(&path, root) {
                Ok(text) => self.documents.extend(text.map(|text| Document {
                    path: path.canonicalize().unwrap_or(path),
                    ..Document::parse(&name, &text)
                })),
                Err(failure) => self.notices.push(Notice::new("file_skipped", failure.message)),
            }
        }
    }
}

fn name_of(path: &Path) -> String {
    Vec::from_iter(path.file_stem().unwrap_or_default().to_string_lossy().split_whitespace())
        .join("-")
}

pub fn read(path: &Path, root: Option<&Path>) -> Result<Option<String>> {
    root.map_or_else(|| files::read_text(path), |root| read_confined(path, root))
}

/// In a steady order, so that the prompt stays the same.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<PathBuf> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths.truncate(MOST_FILES);
    paths
}

pub fn skills(settings: &Settings) -> Shelf {
    let (root, home, mut shelf) =
        (project_root(&settings.workspace), std::env::home_dir(), Shelf::default());
    let in_project = [&settings.workspace, &root]
        .map(|folder| (folder, Some(root.as_path()).filter(|_| Some(folder) != home.as_ref())));
    for (folder, root) in in_project.into_iter().chain(home.iter().map(|home| (home, None))) {
        for place in [".agents/skills", ".claude/skills"] {
            shelf.add(&folder.join(place), "", root, |skill| any_case(skill, "SKILL.md"));
        }
    }
    shelf
}

/// The user's own, and then the project's.
pub fn commands(settings: &Settings) -> [Shelf; 2] {
    let root = project_root(&settings.workspace);
    [(settings.home.join("commands"), None), (root.join(".elpis/commands"), Some(root.as_path()))]
        .map(|(folder, root)| {
            let mut shelf = Shelf::default();
            let markdown =
                |path: &Path| path.extension()?.eq_ignore_ascii_case("md").then(|| path.to_owned());
            shelf.add(&folder, "", root, markdown);
            for group in entries(&folder).iter().filter(|path| path.is_dir()) {
                shelf.add(group, &format!("{}:", name_of(group)), root, markdown);
            }
            shelf
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_as_people_write_them() {
        for text in [
            "---\nname: x\ndescription: Use when: needed\n---\nBody",
            "\n--- \nDescription : \"Use when: needed\"  \n---  \n\nBody\n",
            "---\ndescription: >-\n  Use when:\n  needed\nmetadata:\n  description: other\n---\nBody",
        ] {
            let document = Document::parse("x", text);
            assert_eq!(
                (document.description().as_str(), document.body.as_str()),
                ("Use when: needed", "Body"),
                "{text}"
            );
        }
        for (line, is_on) in [
            ("read-only: true # safe", true),
            ("Read_Only: yes", true),
            ("readonly: 'false' # x", false),
        ] {
            assert_eq!(
                Document::parse("x", &format!("---\n{line}\n---\n")).is_on("read-only"),
                is_on,
                "{line}"
            );
        }
        assert_eq!(Document::parse("x", "# Title").description(), "Title");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["---\nname: x\ndescription: >-\n  'a'\n---\nBody"], |text| {
            _ = Document::parse("x", text).description()
        });
    }
}
