//! `recall`: getting back what has left the working set.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::context::prompt_text;
use crate::policy::Access;
use crate::protocol::{Entry, EntryId, Hash, Message, ToolKind, ToolResult};
use crate::store::Store;
use crate::text;
use crate::tools::context::Context;
use crate::tools::listing::{self, LineRange};
use crate::tools::output::{Output, REMARK_BYTES};
use crate::tools::prepared::{Action, OrError, PreparedCall};
use crate::tools::tool::{Priority, Tool};
use crate::workspace::lines;

const MOST_ENTRIES: usize = 30;
const MOST_LINES: usize = 300;

/// A call that gets back something from earlier in the log.
#[derive(Deserialize, JsonSchema)]
pub struct Recall {
    // Models also write it as the receipt does, `"#12"`.
    #[schemars(with = "Option<u64>")]
    id: Option<Value>,
    /// Words to find
    query: Option<String>,
    /// First line
    offset: Option<u64>,
    limit: Option<u64>,
}

impl Tool for Recall {
    const NAME: &str = "recall";
    const DESCRIPTION: &str = "Get archived output back by its id, or search it and earlier turns.";
    const KIND: ToolKind = ToolKind::Recall;
    const PRIORITY: Priority = Priority::Essential;

    fn prepare(self, _: &mut Context) -> OrError<PreparedCall> {
        let read = |context: &Context| self.recall(context).map(Output::from);
        Ok(PreparedCall::new(Access::default(), Action::Read(Box::new(read))))
    }
}

impl Recall {
    fn recall(self, context: &Context) -> OrError<ToolResult> {
        let id = self.id.and_then(|id| id.to_string().trim_matches(['"', '#']).parse().ok());
        let query = self.query.filter(|query| !query.trim().is_empty());
        match (id, query) {
            (None, None) => Err("Give an `id` or a `query`.".to_owned()),
            (None, Some(query)) => search_log(context, &query),
            (Some(id), Some(query)) => Ok(search_text(open(context, id)?, &query)),
            (Some(id), None) => {
                let LineRange { first, count } = LineRange::new(self.offset, self.limit);
                let budget = context.result_limit() - REMARK_BYTES;
                let excerpt =
                    lines::read(open(context, id)?, first, count, budget, true, &context.cancel);
                Ok(ToolResult::ok(listing::excerpt(excerpt.map_err(|error| error.to_string())?)?))
            }
        }
    }
}

fn search_log(context: &Context, query: &str) -> OrError<ToolResult> {
    let journal = &context.journal;
    let hits = journal.store().search(&journal.session(), query, MOST_ENTRIES + 1);
    // The reply that makes this call may well hold its words.
    let set = journal.working_set();
    let asking = set.items.iter().rfind(|item| matches!(item.message, Message::Assistant { .. }));
    let mut found = Vec::new();
    for hit in hits.map_err(|failure| failure.message)? {
        if asking.is_none_or(|reply| reply.id != hit.id) {
            found.push(format!("#{} {}: {}", hit.id, hit.kind, hit.snippet));
        }
    }
    Ok(listing::matches(found, MOST_ENTRIES))
}

fn search_text(source: impl BufRead, query: &str) -> ToolResult {
    let query = query.to_lowercase();
    let mut found = Vec::new();
    for (line, number) in source.lines().map_while(io::Result::ok).zip(1..) {
        if line.to_lowercase().contains(&query) {
            found.push(format!("{number}:{}", text::head(&line, 300)));
        }
        if found.len() > MOST_LINES {
            break;
        }
    }
    listing::matches(found, MOST_LINES)
}

/// The whole text of an entry.
fn open(context: &Context, id: EntryId) -> OrError<BufReader<Pieces<'_>>> {
    let store = context.journal.store();
    let record = store.record(&context.journal.session(), id).map_err(|failure| failure.message)?;
    let mut archive = Vec::new();
    let text = match record.map(|record| record.entry) {
        Some(Entry::ToolResult(result)) if result.archive.is_empty() => result.output,
        Some(Entry::ToolResult(result)) => {
            archive = result.archive;
            String::new()
        }
        Some(Entry::User(prompt)) => prompt_text(&prompt),
        Some(Entry::Assistant(reply)) => reply.as_text(),
        _ => return Err(format!("There is no archived text #{id}.")),
    };
    let current = Cursor::new(text.into_bytes());
    Ok(BufReader::new(Pieces { store, current, rest: archive.into_iter() }))
}

/// An archive, read one piece at a time.
struct Pieces<'a> {
    store: &'a Store,
    current: Cursor<Vec<u8>>,
    rest: std::vec::IntoIter<Hash>,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.current.read(buffer)?;
            if count > 0 {
                return Ok(count);
            }
            let Some(next) = self.rest.next() else { return Ok(0) };
            let piece =
                self.store.blob(&next).map_err(|failure| io::Error::other(failure.message))?;
            self.current = Cursor::new(piece.unwrap_or_default());
        }
    }
}
