//! A session as a document.

use crate::protocol::{Entry, ExportFormat, Record, Result, verb};
use crate::store::{SessionInfo, Store};
use crate::text::{self, t};

/// Hands the document to `write` an entry at a time.
pub fn export(
    store: &Store,
    session: &SessionInfo,
    format: ExportFormat,
    mut write: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    if format == ExportFormat::Markdown {
        write(&format!("# {}\n\n", session.name))?;
    }
    let mut put = |record: Record| match format {
        ExportFormat::Markdown => write(&markdown(&record.entry)),
        ExportFormat::JsonLines => write(&json_line(store, &record)?),
    };
    store.visit(session, &mut put)?;
    store.draft(session)?.map_or(Ok(()), |reply| {
        put(Record { id: 0, time: session.updated, entry: Entry::Assistant(reply) })
    })
}

/// The entry as stored, and beside a shortened result its whole output.
fn json_line(store: &Store, record: &Record) -> Result<String> {
    let mut line = serde_json::json!(record);
    if let Entry::ToolResult(result) = &record.entry
        && !result.archive.is_empty()
    {
        let pieces =
            result.archive.iter().map(|hash| store.blob(hash).map(Option::unwrap_or_default));
        line["whole_output"] =
            String::from_utf8_lossy(&pieces.collect::<Result<Vec<_>>>()?.concat()).into();
    }
    Ok(format!("{line}\n"))
}

fn markdown(entry: &Entry) -> String {
    match entry {
        Entry::User(prompt) => {
            format!("## {}\n\n{}\n\n", t!("export.user"), prompt.text.trim_end())
        }
        Entry::Assistant(reply) if !reply.text.trim().is_empty() => {
            format!("## elpis\n\n{}\n\n", reply.text.trim_end())
        }
        Entry::ToolResult(result) => {
            let diffs = result.diffs.iter().map(|diff| {
                text::fenced("diff", &format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.hunks))
            });
            let body = if result.diffs.is_empty() {
                text::fenced("", &result.output)
            } else {
                diffs.collect()
            };
            format!(
                "{} **{}** `` {} `` {}\n\n{body}\n",
                if result.ok { "✓" } else { "✗" },
                verb(&result.tool),
                result.target,
                result.summary()
            )
        }
        Entry::Notice(notice) => format!("> {}\n\n", notice.message),
        Entry::Error(failure) => format!("> {failure}\n\n"),
        _ => String::new(),
    }
}
