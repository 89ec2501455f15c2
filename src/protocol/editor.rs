//! What an editor has of a session beyond the other front ends, since it shows settings as menus.

use super::choices::Approve;

/// A choice in one of an editor's menus. It holds from the next step.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Approve(Approve),
    /// A level of reasoning.
    Effort(String),
    /// The name of a model of the present provider.
    Model(String),
}

/// The part of the status that only an editor is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EditorStatus {
    /// Those of the present provider. Empty while an external agent takes the turns.
    pub models: Vec<String>,
    /// `None` where the provider decides.
    pub effort: Option<String>,
    /// What the session has cost, if every price is known.
    pub dollars: Option<f64>,
    pub has_running_jobs: bool,
}
