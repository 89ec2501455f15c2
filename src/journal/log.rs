//! The side of the log that waits for the database.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::context::{UNKNOWN_EFFECT, WorkingSet};
use crate::protocol::{
    Blob, Changes, ChildStart, Entry, EntryId, Event, NotRun, Notice, Page, Result, ToolKind,
    ToolResult,
};
use crate::store::{Lock, SessionInfo, Store};
use crate::sys::LockExt;
use crate::text::{self, t};
use crate::ui::Ui;

/// Entries sent to a front end at a time.
const PAGE: usize = 200;

/// Fills in what an entry's calls mean. Only `tools` knows, and that is a floor above.
pub type Annotate = fn(&mut Entry);

/// A log, as a worker thread has it during `Journal::write`.
pub struct Log {
    pub store: Arc<Store>,
    ui: Arc<Ui>,
    annotate: Annotate,
    session: Mutex<SessionInfo>,
    /// What the session is to be called once it is in the store.
    reserved_name: Mutex<Option<String>>,
    /// The right to write to the session. `None` until the session is in the store.
    lock: Mutex<Option<Lock>>,
    working_set: Mutex<Arc<WorkingSet>>,
    /// Where the next older page of history ends.
    older_page_end: Mutex<EntryId>,
}

impl Log {
    pub(super) fn new(store: Arc<Store>, ui: Arc<Ui>, annotate: Annotate, id: String) -> Self {
        Self {
            store,
            ui,
            annotate,
            session: Mutex::new(SessionInfo { id, ..SessionInfo::default() }),
            reserved_name: Mutex::default(),
            lock: Mutex::default(),
            working_set: Mutex::default(),
            older_page_end: Mutex::default(),
        }
    }

    pub(super) fn resume(&self, lock: Lock) -> Result<()> {
        // Read under the lock: the last holder may have moved the head until just now.
        let session = self.store.session(&self.session().id)?;
        *self.session.locked() = session;
        *self.lock.locked() = Some(lock);
        self.load()?;
        self.close_what_was_open()
    }

    /// Builds the working set from the current branch, and starts the front end's transcript over.
    fn load(&self) -> Result<()> {
        let session = self.session();
        self.ui.send(Event::History(self.page_ending_at(session.head)?));
        let mut set = WorkingSet::default();
        self.store.visit(&session, |mut record| {
            (self.annotate)(&mut record.entry);
            set.apply(&record);
            Ok(())
        })?;
        *self.working_set.locked() = Arc::new(set);
        self.pass_on_notices();
        Ok(())
    }

    pub fn session(&self) -> SessionInfo {
        self.session.locked().clone()
    }

    pub(super) fn has_begun(&self) -> bool {
        self.lock.locked().is_some()
    }

    pub fn working_set(&self) -> Arc<WorkingSet> {
        self.working_set.locked().clone()
    }

    /// Puts the session in the store, named after `topic`, unless it is there.
    pub fn begin(&self, topic: &str) -> Result<()> {
        if self.has_begun() {
            return Ok(());
        }
        let reserved = self.reserved_name.locked().clone();
        self.begin_named(&reserved.unwrap_or_else(|| name_for(&self.store.secrets.hide(topic))))
    }

    /// Chooses the name for `begin`, and stores nothing.
    pub fn reserve_name(&self, name: String) -> Result<()> {
        self.store.check_free(&name)?;
        *self.reserved_name.locked() = Some(name);
        Ok(())
    }

    fn begin_named(&self, name: &str) -> Result<()> {
        let unstored = self.session();
        let lock = self.store.lock(&unstored.id)?.ok_or_else(|| Store::in_use(&unstored))?;
        let session = self.store.create(&unstored.id, name)?;
        *self.session.locked() = session;
        *self.lock.locked() = Some(lock);
        Ok(())
    }

    /// Puts a subagent's session in the store, where its id is its name too.
    pub fn begin_as_child(&self) -> Result<()> {
        self.begin_named(&self.session().id)
    }

    /// Takes the session's lock again if its file was removed, as by `git clean`.
    fn renew_lost_lock(&self) -> Result<()> {
        let session = self.session();
        let mut lock = self.lock.locked();
        if lock.as_ref().is_some_and(Lock::is_lost) {
            *lock = Some(self.store.lock(&session.id)?.ok_or_else(|| Store::in_use(&session))?);
        }
        Ok(())
    }

    pub fn rename(&self, name: &str) -> Result<()> {
        self.store.check_free(name)?;
        self.begin("")?;
        self.store.rename(&self.session(), name)?;
        name.clone_into(&mut self.session.locked().name);
        Ok(())
    }

    /// Records that the session now runs in this workspace. Returns the folder in which it ran
    /// before, if that was another one.
    pub fn move_here(&self) -> Result<Option<PathBuf>> {
        let mut session = self.session();
        let before = self.store.move_here(&mut session)?;
        *self.session.locked() = session;
        Ok(before)
    }

    pub fn append(&self, entry: Entry) -> Result<EntryId> {
        self.append_with(entry, &[])
    }

    /// Stores an entry, then applies it to the working set, then tells the front end. So whatever
    /// the user sees has been kept.
    pub fn append_with(&self, entry: Entry, blobs: &[Blob]) -> Result<EntryId> {
        self.begin("")?;
        self.renew_lost_lock()?;
        let mut session = self.session();
        let mut record = self.store.append(&mut session, entry, blobs)?;
        *self.session.locked() = session;
        (self.annotate)(&mut record.entry);
        Arc::make_mut(&mut self.working_set.locked()).apply(&record);
        let id = record.id;
        self.ui.send(Event::Logged(Box::new(record)));
        self.pass_on_notices();
        Ok(id)
    }

    /// Logs words for the model.
    pub fn note(&self, text: String) -> Result<()> {
        self.append(Entry::Note { text })?;
        Ok(())
    }

    /// Logs words for the user.
    pub fn notice(&self, code: &str, message: String) -> Result<()> {
        self.append(Entry::Notice(Notice::new(code, message)))?;
        Ok(())
    }

    /// Stores content that a later entry will refer to.
    pub fn keep(&self, blob: &Blob) -> Result<()> {
        self.keep_all(std::slice::from_ref(blob))
    }

    /// Like `keep`, in one transaction.
    pub fn keep_all(&self, blobs: &[Blob]) -> Result<()> {
        self.store.keep_all(&self.session(), blobs)
    }

    /// Makes the entry before this one the head. What followed stays in the log, on a side branch.
    pub fn rewind_before(&self, id: EntryId) -> Result<()> {
        let mut session = self.session();
        self.store.move_head_before(&mut session, id)?;
        *self.session.locked() = session;
        self.load()
    }

    /// After a crash or a failure: answers each open call, and keeps the half-streamed answer.
    pub fn close_what_was_open(&self) -> Result<()> {
        let open_calls = self.working_set().open_calls.clone();
        let ended = self.working_set().childrens_results.clone();
        let mut children = self.working_set().children.clone();
        children.retain(|child| ended.iter().all(|result| result.call != child.call));
        if let Some(call) = open_calls.first()
            && (call.summary.kind == ToolKind::Run || children.iter().any(|child| child.writes))
        {
            let missed = vec![t!("undo.cut_short", command = call.summary.target)];
            let changes = Changes { missed, by_command: true, ..Changes::default() };
            self.append(Entry::Changes(changes))?;
        }
        for call in &open_calls {
            if let Some(result) = ended.iter().find(|result| result.call == call.id) {
                self.append(Entry::ToolResult(result.clone().answering(call)))?;
                continue;
            }
            let mut result = ToolResult::not_run(NotRun::Interrupted, UNKNOWN_EFFECT);
            let child = children.iter().find(|child| child.call == call.id);
            if let Some(ChildStart { copy: Some(copy), agent, .. }) = child {
                result.remark(&format!("Whatever it has done is in {copy}"));
                self.notice("child_copy", t!("child.copy_kept", child = agent, path = copy))?;
            }
            self.append(Entry::ToolResult(result.answering(call)))?;
        }
        if let Some(reply) = self.store.draft(&self.session())? {
            self.append(Entry::Assistant(reply))?;
        }
        Ok(())
    }

    /// Sends the front end the page of history before the oldest one that it has.
    pub fn send_older(&self) -> Result<()> {
        let last = *self.older_page_end.locked();
        self.ui.send(Event::Older(self.page_ending_at(last)?));
        Ok(())
    }

    fn page_ending_at(&self, last: EntryId) -> Result<Page> {
        let (mut page, before) = self.store.page(&self.session(), last, PAGE)?;
        for record in &mut page.records {
            (self.annotate)(&mut record.entry);
        }
        *self.older_page_end.locked() = before;
        Ok(page)
    }

    /// Tells the user what the store has to say, such as that it was repaired.
    fn pass_on_notices(&self) {
        for notice in self.store.take_notices() {
            self.ui.send(Event::Notice(notice));
        }
    }
}

/// A name that is easy to type, from the first words of a prompt.
fn name_for(topic: &str) -> String {
    const FILLERS: [&str; 5] = ["", "a", "an", "the", "please"];
    let start = text::head(topic, 200).to_lowercase();
    let words = start.split(|c: char| !c.is_alphanumeric());
    let telling: Vec<&str> = words.filter(|word| !FILLERS.contains(word)).take(4).collect();
    let joined = telling.join("-");
    let name = text::head(&joined, 32).trim_end_matches('-');
    if name.is_empty() { t!("session.default_name") } else { name.to_owned() }
}
