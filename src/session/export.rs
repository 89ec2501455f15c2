//! A session as a document.

use crate::protocol::{
    ChildEntry, ChildStart, Entry, ExportFormat, Record, Result, ToolResult, verb,
};
use crate::store::{SessionInfo, Store};
use crate::text::{self, t};
use crate::tools;

/// Hands the document to `write` an entry at a time. It blocks.
pub fn export(
    store: &Store,
    session: &SessionInfo,
    format: ExportFormat,
    mut write: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    if format == ExportFormat::Markdown {
        write(&format!("# {}\n\n", session.name))?;
    }
    write_entries(store, session, None, format, &mut write)
}

/// A subagent's entries stand where it was started. `child` is that start, if these are such.
fn write_entries(
    store: &Store,
    session: &SessionInfo,
    child: Option<&ChildStart>,
    format: ExportFormat,
    write: &mut dyn FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut put = |mut record: Record| {
        tools::annotate(&mut record.entry);
        match (format, child) {
            (ExportFormat::Markdown, None) => write(&markdown(&record.entry))?,
            (ExportFormat::Markdown, Some(_)) => write(&quoted(&markdown(&record.entry)))?,
            (ExportFormat::JsonLines, _) => write(&json_line(store, &record, child)?)?,
        }
        let Entry::Child(ChildEntry::Started(start)) = &record.entry else { return Ok(()) };
        match store.session(&start.session) {
            Ok(own) if child.is_none() => write_entries(store, &own, Some(start), format, write),
            // A fork outlives the session whose subagents it names.
            _ if format == ExportFormat::Markdown => write(&quoted(&t!("export.child_gone"))),
            _ => Ok(()),
        }
    };
    store.visit(session, &mut put)?;
    if let Some(unfinished) = store.draft(session)? {
        put(Record { id: 0, time: session.updated, entry: Entry::Assistant(unfinished) })?;
    }
    Ok(())
}

fn quoted(markdown: &str) -> String {
    let lines: String = markdown.trim_end().lines().map(|line| format!("> {line}\n")).collect();
    if lines.is_empty() { lines } else { lines + "\n" }
}

/// The entry as stored, and beside a shortened result its whole output.
fn json_line(store: &Store, record: &Record, child: Option<&ChildStart>) -> Result<String> {
    let mut line = serde_json::json!(record);
    if let Some(child) = child {
        line["agent"] = child.agent.as_str().into();
        line["agent_session"] = child.session.as_str().into();
    }
    if let Entry::ToolResult(result) = &record.entry
        && !result.archive.is_empty()
    {
        let mut whole = Vec::new();
        for hash in &result.archive {
            match store.blob(hash)? {
                Some(piece) => whole.extend(piece),
                None => whole.extend(b"[This part of the output is lost.]"),
            }
        }
        line["whole_output"] = String::from_utf8_lossy(&whole).into();
    }
    Ok(format!("{line}\n"))
}

/// Empty for an entry that a reader of the conversation does not need.
fn markdown(entry: &Entry) -> String {
    match entry {
        Entry::User(prompt) => {
            format!("## {}\n\n{}\n\n", t!("export.user"), prompt.text.trim_end())
        }
        Entry::Assistant(reply) if reply.text.trim().is_empty() => String::new(),
        Entry::Assistant(reply) => format!("## elpis\n\n{}\n\n", reply.text.trim_end()),
        Entry::ToolResult(result) => result_as_markdown(result),
        Entry::Verdict(verdict) => format!("> {}\n\n", verdict.line()),
        Entry::Notice(notice) => format!("> {}\n\n", notice.message),
        Entry::Error(failure) => format!("> {failure}\n\n"),
        Entry::Child(ChildEntry::Started(start)) => {
            format!("### {}\n\n", t!("export.child", agent = start.agent))
        }
        Entry::Child(
            ChildEntry::Spent { .. } | ChildEntry::Ran { .. } | ChildEntry::Ended { .. },
        )
        | Entry::Setup(_)
        | Entry::Note { .. }
        | Entry::Recalled { .. }
        | Entry::Instructions(_)
        | Entry::Control(_)
        | Entry::Mode { .. }
        | Entry::Model(_)
        | Entry::Runtime { .. }
        | Entry::Plan(_)
        | Entry::Prune(_)
        | Entry::LeftOut(_)
        | Entry::Checkpoint(_)
        | Entry::Pin { .. }
        | Entry::Aside(_)
        | Entry::Changes(_)
        | Entry::Restore(_) => String::new(),
    }
}

fn result_as_markdown(result: &ToolResult) -> String {
    let mut body = String::new();
    for diff in &result.diffs {
        body += &text::fenced("diff", &format!("--- {0}\n+++ {0}\n{1}", diff.path, diff.hunks));
    }
    if result.diffs.is_empty() {
        body = text::fenced("", &result.output);
    }
    let mark = if result.went_well() { "✓" } else { "✗" };
    let verb = verb(&result.tool);
    format!("{mark} **{verb}** `` {} `` {}\n\n{body}\n", result.target, result.summary())
}
