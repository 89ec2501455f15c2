//! One skill or command: a Markdown file with a few fields at the top.

use std::path::{Path, PathBuf};

use crate::text;
use crate::workspace::front_matter::FrontMatter;

const LONGEST_DESCRIPTION: usize = 1536;
/// The fields that count in every kind of file, and those that only say what it is.
const COMMON_FIELDS: [&str; 14] = [
    "context",
    "agent",
    "description",
    "when-to-use",
    "argument-hint",
    "read-only",
    "disable-model-invocation",
    "name",
    "author",
    "compatibility",
    "license",
    "metadata",
    "tags",
    "version",
];
const CLAUDE_FIELDS: [&str; 4] =
    ["arguments", "allowed-tools", "disallowed-tools", "user-invocable"];

/// Whose conventions a file follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    ElpisCommand,
    ClaudeCommand,
    Skill,
}

/// Where a file comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Elpis,
    User,
    Project,
}

/// A skill or a command, split into its fields and its body.
#[derive(Clone, Debug)]
pub struct Document {
    pub name: String,
    pub kind: Kind,
    pub owner: Owner,
    /// With its links followed. Empty for one of elpis's own.
    pub path: PathBuf,
    pub fields: FrontMatter,
    pub body: String,
}

impl Document {
    pub fn parse(name: &str, kind: Kind, owner: Owner, path: &Path, text: &str) -> Self {
        let (fields, body) = FrontMatter::split(path, text);
        let body = body.trim().to_owned();
        Self { name: name.to_owned(), kind, owner, path: path.to_owned(), fields, body }
    }

    /// What it is for, on one line. The first line of the body stands in for a missing field.
    pub fn description(&self) -> String {
        let title = self.body.trim_start_matches(['#', ' ']).lines().next().unwrap_or_default();
        let description = self.fields.text("description").unwrap_or(title);
        let occasion = self.fields.text("when-to-use").unwrap_or_default();
        let words: Vec<&str> =
            description.split_whitespace().chain(occasion.split_whitespace()).collect();
        text::one_line(&words.join(" "), LONGEST_DESCRIPTION)
    }

    pub fn is_read_only(&self) -> bool {
        self.fields.switch("read-only") == Some(true)
    }

    /// The subagent that takes its prompt, if one does.
    pub fn subagent(&self) -> Option<&str> {
        let forks = self.fields.text("context") == Some("fork");
        forks.then(|| self.fields.text("agent").unwrap_or("general"))
    }

    pub fn is_for_model(&self) -> bool {
        self.fields.switch("disable-model-invocation") != Some(true)
    }

    pub fn is_for_user(&self) -> bool {
        self.kind == Kind::ElpisCommand || self.fields.switch("user-invocable") != Some(false)
    }

    /// The folder of a skill, which holds the other files that it names.
    pub fn skill_folder(&self) -> Option<&Path> {
        if self.kind == Kind::Skill { self.path.parent() } else { None }
    }

    /// What it asks for and elpis does not do, as the file spells it.
    pub fn not_honoured(&self) -> Vec<String> {
        if self.kind == Kind::ElpisCommand {
            return self.fields.names_besides(&COMMON_FIELDS);
        }
        let mut names = self.fields.names_besides(&[&COMMON_FIELDS[..], &CLAUDE_FIELDS].concat());
        for variable in ["${CLAUDE_EFFORT}", "${CLAUDE_PLUGIN_ROOT}", "${CLAUDE_PLUGIN_DATA}"] {
            if self.body.contains(variable) {
                names.push(variable.to_owned());
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptions_as_people_write_them() {
        for text in [
            "---\nname: x\ndescription: Use when: needed\n---\nBody",
            "\n--- \nDescription : \"Use when: needed\"  \n---  \n\nBody\n",
            "---\ndescription: |\n  Use when:\n  needed\nmetadata:\n  description: other\n---\n",
            "---\ndescription: 'Use when:'\nwhen_to_use: needed\n---\nBody",
            "# Use when: needed\n\nBody",
        ] {
            let document = Document::parse("x", Kind::Skill, Owner::User, Path::new(""), text);
            assert_eq!(document.description(), "Use when: needed", "{text}");
        }
    }
}
