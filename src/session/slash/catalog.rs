//! The files that are commands, and the name under which each is called.

use std::path::Path;

use super::parse;
use crate::config::Settings;
use crate::protocol::{Notice, SlashCommand};
use crate::text::t;
use crate::workspace::library::{self, Document, Kind, Owner};

const BUNDLED: [(&str, &str); 4] = [
    ("init", include_str!("prompts/init.md")),
    ("review", include_str!("prompts/review.md")),
    ("commit", include_str!("prompts/commit.md")),
    ("scaffold", include_str!("prompts/scaffold.md")),
];

/// Ours that give way to a project's command for Claude Code. `/review` promises to change nothing.
const REPLACEABLE: [&str; 3] = ["init", "commit", "scaffold"];

/// The commands and skills that the user can call, each under a name of its own.
#[derive(Default)]
pub struct Catalog {
    documents: Vec<Document>,
    /// About the files that are broken.
    pub notices: Vec<Notice>,
}

impl Catalog {
    /// Only those that come with elpis, which need no file to be read.
    pub fn bundled() -> Self {
        let mut catalog = Self::default();
        for (name, text) in BUNDLED {
            let document =
                Document::parse(name, Kind::ElpisCommand, Owner::Elpis, Path::new(""), text);
            catalog.documents.push(document);
        }
        catalog
    }

    /// Reads every file, so it belongs on a worker thread. The first of a name stands, so that a
    /// project cannot change what `/review` does.
    pub fn read(settings: &Settings, builtins: &[&str]) -> Self {
        let commands = library::commands(settings);
        let skills = library::skills(settings);
        let notices = [commands.notices(), skills.notices()].concat();
        let mut all = [commands.documents, Self::bundled().documents, skills.documents].concat();
        all.retain(Document::is_for_user);
        all.sort_by_key(|document| match (document.kind, document.owner) {
            (Kind::ElpisCommand | Kind::ClaudeCommand, Owner::User) => 0,
            (Kind::ClaudeCommand, Owner::Project) if REPLACEABLE.contains(&&*document.name) => 0,
            (_, Owner::Elpis) => 1,
            (Kind::ElpisCommand, Owner::Project) => 2,
            (Kind::Skill, Owner::User | Owner::Project) => 3,
            (Kind::ClaudeCommand, Owner::Project) => 4,
        });
        let mut catalog = Self { documents: Vec::new(), notices };
        for document in all {
            catalog.add(document, builtins);
        }
        catalog
    }

    /// A file whose name is taken is called as `project:NAME` or `user:NAME`.
    fn add(&mut self, mut document: Document, builtins: &[&str]) {
        let mut name = document.name.replace(|c| !parse::is_in_file_name(c), "-");
        if builtins.contains(&name.as_str()) || self.named(&name).is_some() {
            name = match document.owner {
                Owner::Elpis => return,
                Owner::User => format!("user:{name}"),
                Owner::Project => format!("project:{name}"),
            };
        }
        if self.named(&name).is_none() {
            document.name = name;
            self.documents.push(document);
        }
    }

    fn named(&self, name: &str) -> Option<&Document> {
        self.documents.iter().find(|document| document.name == name)
    }

    /// A skill also answers to its `name` field.
    pub fn find(&self, name: &str) -> Option<&Document> {
        let has_field = |document: &&Document| {
            document.kind == Kind::Skill && document.fields.text("name") == Some(name)
        };
        self.named(name).or_else(|| self.documents.iter().find(has_field))
    }

    /// The file that would have had this name, if it were free.
    pub fn displaced(&self, name: &str) -> Option<&Document> {
        self.named(&format!("project:{name}")).or_else(|| self.named(&format!("user:{name}")))
    }

    pub fn list(&self) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for document in &self.documents {
            let description = if document.owner == Owner::Elpis {
                t!(&format!("command.{}", document.name))
            } else if let Some(hint) = document.fields.text("argument-hint") {
                format!("{} · {}", crate::text::one_line(hint, 40), document.description())
            } else {
                document.description()
            };
            commands.push(SlashCommand { name: document.name.clone(), description });
        }
        commands
    }
}
