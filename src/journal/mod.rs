//! An open session's log, with the two things that follow it: the working set and the front end.

mod desk;

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};

pub use desk::Desk;

use crate::context::{UNKNOWN_EFFECT, WorkingSet};
use crate::protocol::{
    Blob, Changes, Entry, EntryId, Event, NotRun, Notice, Request, Result, ToolResult,
};
use crate::store::{Lock, SessionInfo, Store};
use crate::text::t;

/// Entries sent to a front end at a time.
const PAGE: usize = 200;

pub struct Journal {
    pub store: Rc<Store>,
    pub desk: Rc<Desk>,
    /// Its `key` is 0 until the first entry, so that a session that was never used leaves no trace.
    session: RefCell<SessionInfo>,
    lock: RefCell<Option<Lock>>,
    set: RefCell<WorkingSet>,
    /// The last entry that the front end has not been sent.
    unsent: Cell<EntryId>,
    early: RefCell<Vec<Entry>>,
}

impl Journal {
    pub fn new(store: Rc<Store>, desk: Rc<Desk>) -> Self {
        Self::with_id(store, desk, Store::new_id())
    }

    pub fn with_id(store: Rc<Store>, desk: Rc<Desk>, id: String) -> Self {
        let session = SessionInfo { id, ..SessionInfo::default() };
        Self {
            store,
            desk,
            session: session.into(),
            lock: RefCell::default(),
            set: RefCell::default(),
            unsent: Cell::new(0),
            early: RefCell::default(),
        }
    }

    pub fn resume(store: Rc<Store>, desk: Rc<Desk>, id: &str, lock: Lock) -> Result<Self> {
        // Read under the lock: the last holder may have moved the head until just now.
        let mut session = store.session(id)?;
        store.move_here(&mut session)?;
        let journal =
            Self { session: session.into(), lock: Some(lock).into(), ..Self::new(store, desk) };
        journal.load()?;
        journal.close_what_was_open()?;
        Ok(journal)
    }

    fn load(&self) -> Result<()> {
        self.send_history(Event::History, self.session().head)?;
        let mut set = WorkingSet::default();
        self.store.visit(&self.session(), |record| {
            set.apply(&record);
            Ok(())
        })?;
        self.set.replace(set);
        self.pass_on_notices();
        Ok(())
    }

    pub fn rewind_before(&self, id: EntryId) -> Result<()> {
        self.store.move_head_before(&mut self.session.borrow_mut(), id)?;
        self.load()
    }

    /// After a crash or a failure: keeps the half-streamed answer, and answers each open call.
    pub fn close_what_was_open(&self) -> Result<()> {
        let open = self.set().open_calls.clone();
        if let Some(call) = open.first().filter(|call| call.name == "run_terminal_cmd") {
            let missed = vec![t!("undo.cut_short", command = call.target())];
            self.append(Entry::Changes(Changes {
                missed,
                by_command: true,
                ..Changes::default()
            }))?;
        }
        for call in &open {
            self.append(Entry::ToolResult(
                ToolResult::not_run(NotRun::Interrupted, UNKNOWN_EFFECT).answering(call),
            ))?;
        }
        self.store
            .draft(&self.session())?
            .map_or(Ok(()), |reply| self.append(Entry::Assistant(reply)).map(drop))
    }

    pub fn session(&self) -> SessionInfo {
        self.session.borrow().clone()
    }

    pub fn set(&self) -> Ref<'_, WorkingSet> {
        self.set.borrow()
    }

    /// Lends out the next request, with its images loaded.
    pub fn with_request<T>(&self, work: impl FnOnce(&Request) -> T) -> T {
        let set = self.set();
        let mut request = Request { cache_key: self.session.borrow().id.clone(), ..set.request() };
        for image in request.messages.iter().flat_map(|message| message.images()) {
            if let Ok(Some(bytes)) = self.store.exact_blob(&image.hash) {
                request.images.insert(image.hash.clone(), BASE64_STANDARD.encode(bytes));
            }
        }
        work(&request)
    }

    /// Gives the session its row, named after `topic`, unless it has one.
    pub fn begin(&self, topic: &str) -> Result<()> {
        let SessionInfo { key, id, .. } = self.session();
        if key == 0 {
            self.lock.replace(self.store.lock(&id)?);
            self.session.replace(self.store.create(&id, &name_for(topic))?);
            self.early.take().into_iter().try_for_each(|entry| self.append(entry).map(drop))?;
        }
        Ok(())
    }

    pub fn rename(&self, name: &str) -> Result<()> {
        self.store.check_free(name)?;
        self.begin("")?;
        self.store.rename(&self.session(), name)?;
        name.clone_into(&mut self.session.borrow_mut().name);
        Ok(())
    }

    pub fn append(&self, entry: Entry) -> Result<EntryId> {
        self.append_with(entry, &[])
    }

    /// For a choice made before the first prompt, which is what names the session.
    pub fn append_once_begun(&self, entry: Entry) -> Result<()> {
        if self.session.borrow().key != 0 {
            return self.append(entry).map(drop);
        }
        self.early.borrow_mut().push(entry);
        Ok(())
    }

    /// Stored first: whatever the front end hears of has been kept.
    pub fn append_with(&self, entry: Entry, blobs: &[Blob]) -> Result<EntryId> {
        self.begin("")?;
        let record = self.store.append(&mut self.session.borrow_mut(), entry, blobs)?;
        self.set.borrow_mut().apply(&record);
        let id = record.id;
        self.desk.send(Event::Logged(Box::new(record)));
        self.pass_on_notices();
        Ok(id)
    }

    /// Tells the model something, unless it is still in view from an earlier time.
    pub fn note_once(&self, text: String) -> Result<()> {
        let hidden = self.store.secrets.hide(&text);
        let is_known = self.set().items.iter().any(|item| {
            item.text().strip_prefix("<elpis>").is_some_and(|note| note.starts_with(&*hidden))
        });
        if is_known { Ok(()) } else { self.append(Entry::Note { text }).map(drop) }
    }

    pub fn notice(&self, code: &str, message: String) -> Result<()> {
        self.append(Entry::Notice(Notice::new(code, message))).map(drop)
    }

    pub fn keep(&self, blob: &Blob) -> Result<()> {
        self.store.keep(&self.session.borrow(), blob)
    }

    pub fn send_older(&self) -> Result<()> {
        self.send_history(Event::Older, self.unsent.get())
    }

    fn send_history(&self, event: fn(crate::protocol::Page) -> Event, last: EntryId) -> Result<()> {
        let (page, before) = self.store.page(&self.session(), last, PAGE)?;
        self.unsent.set(before);
        self.desk.send(event(page));
        Ok(())
    }

    pub fn pass_on_notices(&self) {
        self.store
            .take_notices()
            .into_iter()
            .for_each(|notice| self.desk.send(Event::Notice(notice)));
    }
}

/// A name that is easy to type, from the first words of a prompt.
fn name_for(topic: &str) -> String {
    let lower = crate::text::head(topic, 200).to_lowercase();
    let words = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && !["a", "an", "the", "please"].contains(word));
    let name = words.take(4).collect::<Vec<_>>().join("-");
    let name = crate::text::head(&name, 32).trim_end_matches('-');
    if name.is_empty() { t!("session.default_name") } else { name.to_owned() }
}
