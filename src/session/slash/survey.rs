//! What became of each file of commands, skills and subagents.

use super::tool_rules;
use crate::config::{Found, FoundKind, Settings};
use crate::workspace::agents::Agents;
use crate::workspace::library;

pub fn survey(settings: &Settings) -> Vec<Found> {
    let mut all = Vec::new();
    for (kind, read) in [
        (FoundKind::Commands, library::commands(settings)),
        (FoundKind::Skills, library::skills(settings)),
    ] {
        for document in read.documents {
            let ignored =
                [document.not_honoured(), tool_rules::read(&document, settings).ignored].concat();
            let problems = document.fields.problems;
            all.push(Found { kind, path: document.path, count: 1, ignored, problems });
        }
        for (path, cause) in read.skipped {
            all.push(Found { problems: vec![cause], ..Found::new(kind, path) });
        }
    }
    all.extend(Agents::load(settings).found);
    all
}
