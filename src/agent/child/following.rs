//! Following a subagent's events, for its row on screen and for its parent's bill.

use std::time::Instant;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::agent::turn::Turn;
use crate::protocol::{ChildEntry, ChildWork, Entry, Event, Notice, Reply, Result};
use crate::text;

/// How much of the end of its transcript the row keeps. An export has all of it.
const OUTLINE_BYTES: usize = 5000;
const WORDS_BYTES: usize = 1000;

pub struct Follower<'a> {
    parent: &'a Turn<'a>,
    call: &'a str,
    pub work: ChildWork,
    /// The cap that has stopped it, in words.
    pub cap: String,
    pub began: Instant,
}

impl<'a> Follower<'a> {
    pub fn new(parent: &'a Turn<'a>, call: &'a str, agent: String) -> Self {
        let work = ChildWork { agent, ..ChildWork::default() };
        Self { parent, call, work, cap: String::new(), began: Instant::now() }
    }

    /// Returns once the subagent has `ended`, and all its events are taken.
    pub async fn follow(
        mut self,
        mut events: UnboundedReceiver<Event>,
        ended: &CancellationToken,
    ) -> Result<Self> {
        loop {
            let event = tokio::select! {
                biased;
                Some(event) = events.recv() => event,
                () = ended.cancelled() => match events.try_recv() {
                    Ok(event) => event,
                    Err(_) => return Ok(self),
                },
            };
            match event {
                Event::Logged(record) => self.take(record.entry).await?,
                Event::Notice(notice) => self.parent.ui().notify_once(notice),
                Event::Error(_) => self.parent.ui().send(event),
                // Its stream and the progress of its calls are not shown.
                _ => {}
            }
        }
    }

    async fn take(&mut self, entry: Entry) -> Result<()> {
        match &entry {
            Entry::Assistant(reply) => {
                self.work.steps += 1;
                // Its last words are its answer, which follows the outline.
                if !reply.calls.is_empty() {
                    self.add_line(&text::ends(reply.text.trim(), WORDS_BYTES));
                }
                self.bill(reply).await?;
            }
            Entry::Aside(reply) => self.bill(reply).await?,
            Entry::Checkpoint(checkpoint) => {
                if let Some(reply) = &checkpoint.written_by {
                    self.bill(reply).await?;
                }
            }
            Entry::ToolResult(result) => self.add_line(&result.line()),
            Entry::Notice(notice) => {
                if notice.code == Notice::CAPPED {
                    self.cap.clone_from(&notice.message);
                }
                self.add_line(&format!("! {}", notice.message));
            }
            Entry::User(_) | Entry::Error(_) => {}
            _ => return Ok(()),
        }
        let call = self.call.to_owned();
        self.parent.ui().send(Event::Child {
            call,
            work: self.work.clone(),
            entry: Box::new(entry),
        });
        Ok(())
    }

    fn add_line(&mut self, line: &str) {
        let outline = &mut self.work.outline;
        if !line.is_empty() {
            outline.extend([line, "\n"]);
        }
        if let Some((_, kept)) = text::tail(outline, OUTLINE_BYTES).split_once('\n')
            && outline.len() > OUTLINE_BYTES
        {
            *outline = format!("…\n{kept}");
        }
    }

    async fn bill(&mut self, reply: &Reply) -> Result<()> {
        let usage = reply.usage.unwrap_or_default();
        self.work.tokens += usage.input + usage.output;
        let spent = ChildEntry::Spent { bill: reply.bill() };
        self.parent.agent.journal.append(Entry::Child(spent)).await?;
        self.parent.status_changed();
        Ok(())
    }
}
