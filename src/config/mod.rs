//! Settings: where they come from, which source wins, and what they mean.
//!
//! Every setting is a variable. `Layers` holds the variables of each `Source`, highest first: the
//! `Flags`, an env file, the environment, the project's `ProjectEnv` once there is `Trust` in it,
//! and the user's own file. `Settings::resolve` turns them into typed values, among them a `Model`
//! for each `Role`, with the `Endpoint` that serves it, and the `Secrets` to hide. Rules also come
//! from the `RulesFile`. `repository` says which project a folder belongs to.
//!
//! `PromptFile` is the one file here that is no setting: the prompts that the composer recalls.

mod address;
mod answer_schema;
mod encoding;
mod endpoint;
mod env_file;
pub mod files;
mod found;
mod headers;
mod imports;
mod key;
mod knowledge;
mod layers;
mod load;
mod login;
mod model;
mod placement;
mod price;
mod project;
mod prompts;
mod repository;
mod role;
mod rules;
mod secrets;
mod settings;
mod source;
mod thinking;
mod tree;
mod trust;
mod unread;
mod values;
mod variables;
mod vendors;

pub use address::Cloud;
pub use endpoint::Endpoint;
pub use env_file::{env_lines, expand};
pub use found::{Found, FoundKind};
pub use headers::Headers;
pub use imports::Imports;
pub use key::{Credential, Key, KeyCommand};
pub use layers::Layers;
pub use login::{Login, Tokens};
pub use model::{DEFAULT_WINDOW, Model};
pub use price::Price;
pub use prompts::PromptFile;
pub use repository::{
    branch_of, linked_worktrees, local_settings_elsewhere, project_root, repository_root,
};
pub use role::Role;
pub use rules::{RuleLine, RulesFile};
pub use secrets::Secrets;
pub use settings::{CheckCommand, Settings, real_folder};
pub use source::{Flags, ProjectEnv, Source};
pub use thinking::Thinking;
pub use tree::{Tree, at_line};
pub use trust::Trust;
pub use unread::survey_unread;
pub use values::expand_home;
pub use variables::{is_secret_variable, is_unknown_variable};
pub use vendors::VENDORS;
