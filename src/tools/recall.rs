//! `recall`: getting back what has left the working set.

use std::io::{self, BufReader, Cursor, Read};

use serde::Deserialize;
use serde_json::Value;

use super::read::{REMARK_BYTES, describe};
use super::{Plan, Prepared, Toolbox};
use crate::context::prompt_text;
use crate::protocol::{Entry, EntryId, Hash, Message, ToolResult};
use crate::store::Store;
use crate::text;
use crate::workspace::lines;

const MOST_HITS: usize = 30;

#[derive(Deserialize)]
pub struct Recall {
    id: Option<Value>,
    query: Option<String>,
    offset: Option<u64>,
    limit: Option<u64>,
}

pub fn prepare(toolbox: &Toolbox, given: Recall) -> Prepared<Plan> {
    let (store, session) = (&toolbox.journal.store, toolbox.journal.session());
    let id: Option<EntryId> =
        given.id.and_then(|id| id.to_string().trim_matches(['"', '#']).parse().ok());
    let query = given.query.filter(|query| !query.trim().is_empty());
    let Some(id) = id else {
        let hits = store
            .search(&session, &query.ok_or("Give an `id` or a `query`.")?, MOST_HITS + 1)
            .map_err(|failure| failure.message)?;
        // The reply that makes this call may well hold its words.
        let asking = toolbox
            .journal
            .set()
            .items
            .iter()
            .rfind(|item| matches!(item.message, Message::Assistant { .. }))
            .map(|item| item.id);
        return Ok(listing(
            hits.iter()
                .filter(|hit| Some(hit.id) != asking)
                .map(|hit| format!("#{} {}: {}", hit.id, hit.kind, hit.snippet))
                .collect(),
        ));
    };
    let record = store.record(&session, id).map_err(|failure| failure.message)?;
    let source = BufReader::new(
        content(store, record.map(|record| record.entry))
            .ok_or(format!("There is no archived text #{id}."))?,
    );
    if let Some(query) = query.map(|query| query.to_lowercase()) {
        let numbered = io::BufRead::lines(source).map_while(io::Result::ok).zip(1..);
        let matching = numbered.filter(|(line, _)| line.to_lowercase().contains(&query));
        return Ok(listing(
            matching
                .take(10 * MOST_HITS)
                .map(|(line, number)| format!("{number}:{}", text::head(&line, 300)))
                .collect(),
        ));
    }
    let (first, limit) = (
        given.offset.unwrap_or(1).max(1),
        given.limit.filter(|limit| *limit > 0).unwrap_or(u64::MAX),
    );
    let excerpt = lines::read(
        source,
        first,
        limit,
        toolbox.limit() - REMARK_BYTES,
        true,
        &toolbox.journal.desk.cancel(),
    )
    .map_err(|error| error.to_string())?;
    Ok(Plan::answer(ToolResult::ok(describe(excerpt)?)))
}

fn listing(lines: Vec<String>) -> Plan {
    let text = if lines.is_empty() { "No matches.".to_owned() } else { lines.join("\n") };
    Plan::answer(ToolResult { count: Some(lines.len() as u64), ..ToolResult::ok(text) })
}

fn content(store: &Store, entry: Option<Entry>) -> Option<Pieces<'_>> {
    let (text, archive) = match entry? {
        Entry::ToolResult(result) if result.archive.is_empty() => (result.output, Vec::new()),
        Entry::ToolResult(result) => (String::new(), result.archive),
        Entry::User(prompt) => (prompt_text(&prompt), Vec::new()),
        Entry::Assistant(reply) => {
            let field =
                |(name, value): (&String, &Value)| format!("\n{name}:\n{}", text::of_json(value));
            let calls = reply.calls.iter().map(|call| {
                format!(
                    "\n{}{}",
                    call.name,
                    call.object().as_object().into_iter().flatten().map(field).collect::<String>()
                )
            });
            (reply.text.clone() + &calls.collect::<String>(), Vec::new())
        }
        _ => return None,
    };
    Some(Pieces { store, current: Cursor::new(text.into_bytes()), rest: archive.into_iter() })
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
            let Some(next) = (count == 0).then(|| self.rest.next()).flatten() else {
                return Ok(count);
            };
            self.current = Cursor::new(
                self.store
                    .blob(&next)
                    .map_err(|failure| io::Error::other(failure.message))?
                    .unwrap_or_default(),
            );
        }
    }
}
