//! The paths for which instructions hold.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::workspace::paths::Workspace;

#[derive(Clone)]
pub enum Scope {
    /// They are in the system prompt.
    Everywhere,
    Folder(PathBuf),
    /// The files in a folder that match. As in `.gitignore`, `*.ts` does so at any depth.
    Globs {
        folder: PathBuf,
        globs: Vec<String>,
        matcher: Gitignore,
    },
}

impl Scope {
    pub(super) fn of_globs(folder: &Path, globs: Vec<String>) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(".");
        for glob in &globs {
            // `./a` is spelled `/a` there.
            let line = if glob.starts_with("./") { &glob[1..] } else { glob };
            builder.add_line(None, line)?;
        }
        Ok(Self::Globs { folder: folder.to_owned(), globs, matcher: builder.build()? })
    }

    pub fn covers(&self, path: &Path) -> bool {
        match self {
            Self::Everywhere => true,
            Self::Folder(folder) => path.starts_with(folder),
            Self::Globs { folder, matcher, .. } => {
                let Ok(inside) = path.strip_prefix(folder) else { return false };
                matcher.matched_path_or_any_parents(inside, false).is_ignore()
            }
        }
    }

    /// In words for the model.
    pub fn describe(&self, workspace: &Workspace) -> String {
        match self {
            Self::Everywhere => "all files".to_owned(),
            Self::Folder(folder) => format!("{}/", workspace.show(folder)),
            Self::Globs { folder, globs, .. } if *folder == workspace.root => globs.join(", "),
            Self::Globs { folder, globs, .. } => {
                format!("{} in {}/", globs.join(", "), workspace.show(folder))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globs_match_as_their_agents_mean_them() {
        for (globs, path, matches) in [
            (&["*.ts"][..], "/top/deep/a.ts", true),
            (&["*.ts"], "/elsewhere/a.ts", false),
            (&["*.ts"], "/top", false),
            (&["src/*.ts"], "/top/src/deep/a.ts", false),
            (&["./src/**/*.{ts,tsx}"], "/top/src/a.tsx", true),
            (&["src/"], "/top/src/deep/a.ts", true),
            (&["**/*.ts", "!*.test.ts"], "/top/a.test.ts", false),
        ] {
            let globs = globs.iter().map(ToString::to_string).collect();
            let scope = Scope::of_globs(Path::new("/top"), globs).unwrap();
            assert_eq!(scope.covers(Path::new(path)), matches, "{path}");
        }
    }
}
