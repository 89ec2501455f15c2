//! `file_search`.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::protocol::ToolKind;
use crate::tools::context::Context;
use crate::tools::listing;
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::Tool;
use crate::workspace::names::{best_matches, visible_files};

const MOST_BY_GLOB: usize = 200;
const MOST_BY_NAME: usize = 30;

/// A call that finds files by name.
#[derive(Deserialize, JsonSchema)]
pub struct FileSearch {
    query: String,
    #[schemars(skip)]
    path: Option<String>,
}

impl Tool for FileSearch {
    const NAME: &str = "file_search";
    const DESCRIPTION: &str = "Find files by a glob (src/**/*.rs) or a fuzzy name.";
    const KIND: ToolKind = ToolKind::Find;
    const UNLISTED: &[&str] = &["path"];

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let is_glob = self.query.contains(['*', '?', '{']);
        let root = &context.workspace.root;
        let start = context.resolve(self.path.as_deref().unwrap_or("."))?;
        let Ok(under) = start.strip_prefix(root).map(Path::to_owned) else {
            return Err("Only the workspace is searched by name. Use list_dir.".to_owned());
        };
        let pattern = self.query.strip_prefix(&format!("{}/", root.display()));
        let pattern = pattern.unwrap_or(&self.query);
        let glob = if is_glob { Some(listing::glob(pattern, &[&start, root])?) } else { None };
        Ok(PreparedCall::read(context.workspace.root.clone(), move |context| {
            let Context { workspace, policy, cancel, .. } = context;
            let files = visible_files(workspace, cancel)
                .filter(|path| Path::new(path).starts_with(&under))
                .filter(|path| !policy.hides(&workspace.root.join(path)));
            let Some(glob) = glob else {
                return Ok(listing::matches(best_matches(&self.query, files), MOST_BY_NAME).into());
            };
            let matches = |path: &String| {
                let inside = Path::new(path).strip_prefix(&under);
                glob.is_match(path) || inside.is_ok_and(|inside| glob.is_match(inside))
            };
            let mut found: Vec<String> = files.filter(matches).collect();
            found.sort();
            Ok(listing::matches(found, MOST_BY_GLOB).into())
        }))
    }
}
