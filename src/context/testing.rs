//! Working sets for tests, built entry by entry as a session would log them.

use serde_json::{Value, json};

use super::working_set::WorkingSet;
use crate::protocol::{
    ArgumentRole, Attachment, Call, CallSummary, Entry, EntryId, Prompt, Record, Reply, ToolKind,
    ToolResult,
};

const ROLES: &[(&str, ArgumentRole)] =
    &[("path", ArgumentRole::Path), ("old", ArgumentRole::OldText), ("new", ArgumentRole::NewText)];

/// A session's log. Entries are numbered from 1, and a call takes two: its reply and its result.
#[derive(Default)]
pub struct Log {
    pub set: WorkingSet,
    last_id: EntryId,
}

/// Numbered lines of this word, about so many tokens in all, ten to a line.
pub fn filler(word: &str, tokens: usize) -> String {
    (1..=tokens / 10).map(|line| format!("{:.<39}\n", format!("{word} {line} "))).collect()
}

impl Log {
    /// A log whose first entry is the prompt `fix it`.
    pub fn new() -> Self {
        Self::default().prompt("fix it")
    }

    /// A log that is large enough to be pruned for its cost, by a first prompt that never is.
    pub fn large() -> Self {
        Self::default().prompt(&filler("said", 20_000))
    }

    pub fn entry(mut self, entry: Entry) -> Self {
        self.last_id += 1;
        self.set.apply(&Record { id: self.last_id, time: 0, entry });
        self
    }

    pub fn prompt(self, text: &str) -> Self {
        self.entry(Entry::User(Prompt { text: text.into(), ..Prompt::default() }))
    }

    pub fn attach(self, words: &str, tokens: usize) -> Self {
        let text = filler("attached", tokens);
        let attachments = vec![Attachment { name: "notes".into(), text, ..Attachment::default() }];
        self.entry(Entry::User(Prompt { text: words.into(), attachments, ..Prompt::default() }))
    }

    pub fn answer(self, text: &str) -> Self {
        self.entry(Entry::Assistant(Reply { text: text.into(), ..Reply::default() }))
    }

    /// Lets this many steps pass.
    pub fn wait(mut self, steps: usize) -> Self {
        for _ in 0..steps {
            self = self.answer("ok");
        }
        self
    }

    pub fn pin(self, entry: EntryId) -> Self {
        self.entry(Entry::Pin { entry, pinned: true })
    }

    /// A command that prints this many tokens.
    pub fn run(self, command: &str, tokens: usize) -> Self {
        self.run_with(
            command,
            ToolResult { exit: Some(0), ..ToolResult::ok(filler(command, tokens)) },
        )
    }

    pub fn run_with(self, command: &str, result: ToolResult) -> Self {
        self.call("run", ToolKind::Run, command, json!({ "command": command }), result)
    }

    /// A read of this many tokens from the top of a file.
    pub fn read(self, path: &str, tokens: usize) -> Self {
        let count = Some(tokens as u64 / 10);
        let result = ToolResult { count, ..ToolResult::ok(filler(path, tokens)) };
        self.call("read", ToolKind::Read, path, json!({ "path": path }), result)
    }

    pub fn edit(self, path: &str, old: &str, new: &str) -> Self {
        let arguments = json!({ "path": path, "old": old, "new": new });
        self.call("edit", ToolKind::Edit, path, arguments, ToolResult::ok("done"))
    }

    pub fn call(
        self,
        name: &str,
        kind: ToolKind,
        target: &str,
        arguments: Value,
        result: ToolResult,
    ) -> Self {
        let path = arguments["path"].as_str().map(str::to_owned);
        let call = Call {
            id: format!("call-{}", self.last_id),
            name: name.into(),
            arguments: arguments.to_string(),
            typed: None,
            summary: CallSummary {
                kind,
                target: target.into(),
                path,
                command: arguments["command"].as_str().map(str::to_owned),
                first_line: None,
                roles: ROLES,
            },
        };
        let result = result.answering(&call);
        let reply = Reply { calls: vec![call], ..Reply::default() };
        self.entry(Entry::Assistant(reply)).entry(Entry::ToolResult(result))
    }
}
