//! The built-in tools, one file each. `registry` lists them.

mod apply_patch;
mod call_tool;
mod codebase_search;
mod create_file;
mod define_tool;
mod delete_file;
mod edit_file;
mod file_search;
mod find_tools;
mod grep_search;
mod job;
mod list_dir;
mod read_file;
mod recall;
mod remember;
mod run_terminal_cmd;
mod update_plan;

pub use apply_patch::{ApplyPatch, word_for_model};
pub use call_tool::CallTool;
pub use codebase_search::CodebaseSearch;
pub use create_file::CreateFile;
pub use define_tool::DefineTool;
pub use delete_file::DeleteFile;
pub use edit_file::EditFile;
pub use file_search::FileSearch;
pub use find_tools::FindTools;
pub use grep_search::GrepSearch;
pub use job::Job;
pub use list_dir::ListDir;
pub use read_file::ReadFile;
pub use recall::Recall;
pub use remember::Remember;
pub use run_terminal_cmd::RunTerminalCmd;
pub use update_plan::UpdatePlan;
