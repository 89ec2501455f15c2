//! Skills and custom commands: Markdown files with a few fields at the top.

use std::path::{Path, PathBuf};

use super::instructions::{any_case, read_confined};
use crate::config::{Settings, files, project_root};
use crate::protocol::{Notice, Result};
use crate::text;

const MOST_FILES: usize = 500;

/// A Markdown file, split into the fields of its front matter and its body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub name: String,
    pub path: PathBuf,
    pub body: String,
    fields: Vec<(String, String)>,
}

impl Document {
    /// Splits a text. The fields are YAML, but often not valid YAML, so only `key: value` and its
    /// continuation lines are read.
    pub fn parse(name: &str, text: &str) -> Self {
        let (front, body) = split_front_matter(text).unwrap_or(("", text));
        let fields = parse_fields(front);
        Self { name: name.to_owned(), path: PathBuf::new(), body: body.trim().to_owned(), fields }
    }

    /// A field's value, without quotes or a comment. `None` if it is missing or empty.
    pub fn field(&self, key: &str) -> Option<&str> {
        let key = plain_key(key);
        let (_, written) = self.fields.iter().find(|(name, _)| *name == key)?;
        let value = plain_value(written.trim());
        if value.is_empty() { None } else { Some(value) }
    }

    /// Whether a switch is on. Switches restrict, so anything but a clear no turns one on.
    pub fn is_on(&self, key: &str) -> bool {
        self.field(key).is_some_and(|value| {
            !["false", "no", "off", "0"].contains(&value.trim().to_lowercase().as_str())
        })
    }

    /// The `description` field, or else the first line of the body.
    pub fn description(&self) -> String {
        text::one_line(
            self.field("description").unwrap_or(self.body.trim_start_matches(['#', ' '])),
            1024,
        )
    }
}

/// What stands between the two `---` lines, and what follows them.
fn split_front_matter(text: &str) -> Option<(&str, &str)> {
    let (front, after) = text.trim_start().strip_prefix("---")?.split_once("\n---")?;
    let (_, body) = after.split_once('\n').unwrap_or_default();
    Some((front, body))
}

fn parse_fields(front: &str) -> Vec<(String, String)> {
    let mut fields: Vec<(String, String)> = Vec::new();
    for line in front.lines().filter(|line| !line.starts_with('#')) {
        let continues = line.starts_with(char::is_whitespace) && !fields.is_empty();
        if !continues && let Some((key, value)) = line.split_once([':', '：']) {
            // These marks start a block of text in YAML.
            let value = value.trim().trim_start_matches(['>', '|', '-', '+']);
            fields.push((plain_key(key), value.to_owned()));
        } else if let Some((_, value)) = fields.last_mut() {
            value.push(' ');
            value.push_str(line.trim());
        }
    }
    fields
}

/// A value without the quotes around it, or the comment after it.
fn plain_value(value: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = value.strip_prefix(quote)
            && let Some((inside, after)) = rest.rsplit_once(quote)
            && (after.is_empty() || after.trim_start().starts_with('#'))
        {
            return inside;
        }
    }
    value.split_once(" # ").map_or(value, |(before, _)| before)
}

/// A key in one spelling, so that `read-only`, `Read_Only` and `readonly` are the same.
fn plain_key(key: &str) -> String {
    key.trim().replace(['-', '_'], "").to_lowercase()
}

/// The documents that were found, and a notice for each that could not be read.
#[derive(Default)]
pub struct Documents {
    pub documents: Vec<Document>,
    pub notices: Vec<Notice>,
}

impl Documents {
    /// Adds a document for each entry of `folder` in which `locate` finds a file. The first of a
    /// name stands. A project's file may not lead out of `root`.
    fn add(
        &mut self,
        folder: &Path,
        prefix: &str,
        root: Option<&Path>,
        locate: impl Fn(&Path) -> Option<PathBuf>,
    ) {
        for entry in entries(folder) {
            let name = format!("{prefix}{}", name_of(&entry));
            let Some(path) = locate(&entry) else { continue };
            if self.documents.iter().any(|known| known.name == name) {
                continue;
            }
            match read(&path, root) {
                Ok(Some(text)) => {
                    let path = path.canonicalize().unwrap_or(path);
                    self.documents.push(Document { path, ..Document::parse(&name, &text) });
                }
                Ok(None) => {}
                Err(failure) => self.notices.push(Notice::new("file_skipped", failure.message)),
            }
        }
    }
}

/// A file's name without its extension, and with hyphens for spaces.
fn name_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.split_whitespace().collect::<Vec<_>>().join("-")
}

/// Reads a file of the user's own, or one that must stay within a project's `root`.
pub fn read(path: &Path, root: Option<&Path>) -> Result<Option<String>> {
    match root {
        Some(root) => read_confined(path, root),
        None => files::read_text(path),
    }
}

/// A folder's entries but for hidden ones, in a steady order so that the prompt stays the same.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(listed) = folder.read_dir() else { return Vec::new() };
    let mut paths = Vec::new();
    for entry in listed.flatten() {
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths.truncate(MOST_FILES);
    paths
}

/// The skills of the workspace, of its project, and of the user, in that order.
pub fn skills(settings: &Settings) -> Documents {
    let root = project_root(&settings.workspace);
    let home = std::env::home_dir();
    let mut found = Documents::default();
    let mut add_skills = |folder: &Path, root: Option<&Path>| {
        for place in [".agents/skills", ".claude/skills"] {
            found.add(&folder.join(place), "", root, |skill| any_case(skill, "SKILL.md"));
        }
    };
    for folder in [&settings.workspace, &root] {
        // What is in the home folder is the user's own, and may link anywhere.
        let is_home = Some(folder) == home.as_ref();
        add_skills(folder, if is_home { None } else { Some(&root) });
    }
    if let Some(home) = &home {
        add_skills(home, None);
    }
    found
}

/// The custom commands: the user's own, and then the project's.
pub fn commands(settings: &Settings) -> [Documents; 2] {
    let root = project_root(&settings.workspace);
    let own = commands_in(&settings.home.join("commands"), None);
    let project = commands_in(&root.join(".elpis/commands"), Some(&root));
    [own, project]
}

/// The Markdown files in a folder, and those one level down under the name `GROUP:NAME`.
fn commands_in(folder: &Path, root: Option<&Path>) -> Documents {
    let markdown =
        |path: &Path| path.extension()?.eq_ignore_ascii_case("md").then(|| path.to_owned());
    let mut found = Documents::default();
    found.add(folder, "", root, markdown);
    for group in entries(folder).iter().filter(|path| path.is_dir()) {
        found.add(group, &format!("{}:", name_of(group)), root, markdown);
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_as_people_write_them() {
        for text in [
            "---\nname: x\ndescription: Use when: needed\n---\nBody",
            "\n--- \nDescription : \"Use when: needed\"  \n---  \n\nBody\n",
            "---\ndescription: >-\n  Use when:\n  needed\n\
             metadata:\n  description: other\n---\nBody",
        ] {
            let document = Document::parse("x", text);
            assert_eq!(
                (document.description().as_str(), document.body.as_str()),
                ("Use when: needed", "Body"),
                "{text}"
            );
        }
    }

    #[test]
    fn switches_as_people_write_them() {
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
    }

    #[test]
    fn the_title_stands_in_for_a_description() {
        assert_eq!(Document::parse("x", "# Title").description(), "Title");
    }

    #[test]
    fn survives_fuzzing() {
        crate::text::fuzz::run(&["---\nname: x\ndescription: >-\n  'a'\n---\nBody"], |text| {
            _ = Document::parse("x", text).description()
        });
    }
}
