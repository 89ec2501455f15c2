//! `find_tools`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::policy::Access;
use crate::protocol::{ToolKind, ToolResult, ToolSpec};
use crate::text;
use crate::tools::context::{Context, Runner};
use crate::tools::prepared::{OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::tools::{on_demand, scripts, servers};

const MOST_SHOWN: usize = 8;

/// A call that looks for tools that are not in the list sent to the model.
#[derive(Deserialize, JsonSchema)]
pub struct FindTools {
    /// A name, or words
    #[schemars(required)]
    pub query: Option<String>,
}

impl Tool for FindTools {
    const NAME: &str = "find_tools";
    const DESCRIPTION: &str = "Get the schemas of tools that are not in this list: define_tool, defined ones, MCP servers'.";
    const KIND: ToolKind = ToolKind::Other;
    const PRIORITY: Priority = Priority::Gateway;

    fn prepare(self, context: &mut Context) -> OrError<PreparedCall> {
        let scripts = scripts::all(context).tools;
        Ok(PreparedCall::task(Access::default(), async move |runner: Runner, _| {
            servers::wait_for_start(&runner).await;
            let mut tools = on_demand::by_source(&runner, &scripts).concat();
            tools.extend((runner.context.on_demand)(runner.context.policy.mode));
            Ok(find(&tools, &self.query.unwrap_or_default()).into())
        }))
    }
}

fn find(tools: &[ToolSpec], query: &str) -> ToolResult {
    let mut found: Vec<(f64, &ToolSpec)> = scores(tools, query).into_iter().zip(tools).collect();
    found.retain(|(score, _)| *score > 0.0);
    found.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    let mut lines = Vec::new();
    for (_, tool) in found.iter().take(MOST_SHOWN) {
        lines.push(json!(tool).to_string());
    }
    if found.len() > MOST_SHOWN {
        let others = found[MOST_SHOWN..].iter().map(|(_, tool)| &tool.name);
        lines.push(format!("Also: {}", text::some_of(others)));
    } else if found.is_empty() {
        let all = tools.iter().map(|tool| &tool.name);
        lines.push(format!("No match. There are: {}", text::some_of(all)));
    }
    ToolResult { count: Some(found.len() as u64), ..ToolResult::ok(lines.join("\n")) }
}

/// A word counts twice in a name, and the more the fewer tools have it. No words match every tool.
fn scores(tools: &[ToolSpec], query: &str) -> Vec<f64> {
    let lowered = query.to_lowercase();
    let words: Vec<&str> =
        lowered.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let start = |tool: &ToolSpec| if tool.name == query { 100.0 } else { words.is_empty().into() };
    let mut scores: Vec<f64> = tools.iter().map(start).collect();
    for word in words {
        let has_word = |text: &str| f64::from(text.to_lowercase().contains(word));
        let hits: Vec<f64> = tools
            .iter()
            .map(|tool| 2.0 * has_word(&tool.name) + has_word(&tool.description))
            .collect();
        let tools_hit = hits.iter().filter(|hit| **hit > 0.0).count().max(1);
        for (score, hit) in scores.iter_mut().zip(hits) {
            *score += hit / (tools_hit as f64).sqrt();
        }
    }
    scores
}
