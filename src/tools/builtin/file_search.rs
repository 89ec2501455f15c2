//! `file_search`.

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
}

impl Tool for FileSearch {
    const NAME: &str = "file_search";
    const DESCRIPTION: &str = "Find files by a glob (src/**/*.rs) or a fuzzy name.";
    const KIND: ToolKind = ToolKind::Find;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let is_glob = self.query.contains(['*', '?', '{']);
        let glob = if is_glob { Some(listing::glob(&self.query)?) } else { None };
        Ok(PreparedCall::read(context.workspace.root.clone(), move |context| {
            let Context { workspace, policy, cancel, .. } = context;
            let files = visible_files(workspace, cancel)
                .filter(|path| !policy.hides(&workspace.root.join(path)));
            let Some(glob) = glob else {
                return Ok(listing::matches(best_matches(&self.query, files), MOST_BY_NAME).into());
            };
            let mut found: Vec<String> = files.filter(|path| glob.is_match(path)).collect();
            found.sort();
            Ok(listing::matches(found, MOST_BY_GLOB).into())
        }))
    }
}
