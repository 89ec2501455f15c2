//! Events out; answers and interrupts in.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::dialog::{Chosen, Dialog};
use super::masking::hide_keys;
use super::printing::printed;
use crate::config::{Secrets, Trust};
use crate::protocol::{
    Answer, Choice, ENTER, Event, Needs, Notice, Question, QuestionKind, Result, Role,
};
use crate::sys::LockExt;
use crate::text::t;

/// The line to one session's front end. Any thread can use it.
pub struct Ui {
    events: mpsc::UnboundedSender<Event>,
    /// Somebody is there to answer questions.
    pub attended: bool,
    /// Cancelled when the session ends.
    pub closing: CancellationToken,
    /// Cancelled by an interrupt, until `forget_interrupt` replaces it.
    interrupt: Mutex<CancellationToken>,
    secrets: Mutex<Secrets>,
    /// The messages of `notify_once`.
    said: Mutex<HashSet<String>>,
    /// Held while a dialog is open, so that those that come unasked wait their turn.
    dialog_lock: tokio::sync::Mutex<()>,
    last_question: AtomicU64,
    /// The front end shows the last. It covers the others, which come back when it closes.
    open_questions: Mutex<Vec<OpenQuestion>>,
    parent: Option<Parent>,
}

struct OpenQuestion {
    question: Question,
    /// Where the answer goes. `None` once it has been given.
    asker: Option<oneshot::Sender<Answer>>,
}

/// Where a subagent's dialogs go.
struct Parent {
    ui: Arc<Ui>,
    /// Says in a dialog whose it is.
    label: String,
    /// The call that the subagent answers.
    call: String,
}

impl Ui {
    pub fn new(events: mpsc::UnboundedSender<Event>, attended: bool) -> Self {
        let closing = CancellationToken::new();
        Self {
            events,
            attended,
            interrupt: Mutex::new(closing.child_token()),
            closing,
            secrets: Mutex::default(),
            said: Mutex::default(),
            dialog_lock: tokio::sync::Mutex::new(()),
            last_question: AtomicU64::new(0),
            open_questions: Mutex::default(),
            parent: None,
        }
    }

    /// The line of a subagent. Its events go to `events`, and its dialogs queue with ours.
    pub fn for_child(
        self: &Arc<Self>,
        events: mpsc::UnboundedSender<Event>,
        label: String,
        call: String,
    ) -> Self {
        Self {
            closing: self.closing.clone(),
            interrupt: Mutex::new(self.cancel_token()),
            secrets: Mutex::new(self.secrets.locked().clone()),
            parent: Some(Parent { ui: self.clone(), label, call }),
            ..Self::new(events, self.attended)
        }
    }

    /// Hides these keys in every event from now on.
    pub fn keep_secret(&self, secrets: &Secrets) {
        *self.secrets.locked() = secrets.clone();
    }

    pub fn send(&self, mut event: Event) {
        hide_keys(&mut event, &self.secrets.locked());
        // A front end that has gone needs no events.
        _ = self.events.send(event);
    }

    /// Says something that is not worth a place in the log.
    pub fn notify(&self, code: &str, message: String) {
        self.send(Event::Notice(Notice::new(code, message)));
    }

    /// Says it unless it has been said before.
    pub fn notify_once(&self, notice: Notice) {
        let is_new = self.said.locked().insert(notice.message.clone());
        if is_new {
            self.send(Event::Notice(notice));
        }
    }

    /// Shows the failure, if there is one, and lets the caller go on.
    pub fn show_failure(&self, outcome: Result<()>) {
        if let Err(failure) = outcome {
            self.send(Event::Error(failure));
        }
    }

    /// A token that is cancelled when the user interrupts the present work, or the session ends.
    pub fn cancel_token(&self) -> CancellationToken {
        self.interrupt.locked().child_token()
    }

    /// `None` if the user interrupted before the work was done.
    pub async fn until_interrupted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.cancel_token().run_until_cancelled(work).await
    }

    /// The user pressed Esc: what is going on stops, and every dialog is dismissed.
    pub fn interrupt(&self) {
        self.interrupt.locked().cancel();
    }

    /// The work that an interrupt was meant for is over.
    pub fn forget_interrupt(&self) {
        let mut token = self.interrupt.locked();
        if token.is_cancelled() {
            *token = self.closing.child_token();
        }
    }

    /// Takes the front end's answer. Where several front ends watch, the first answer wins.
    pub fn answer(&self, id: u64, answer: Answer) {
        let mut open = self.open_questions.locked();
        let Some(shown) = open.last_mut().filter(|shown| shown.question.id == id) else { return };
        if let Some(asker) = shown.asker.take() {
            // An asker that has been interrupted meanwhile needs no answer.
            _ = asker.send(answer);
        }
    }

    /// Shows a dialog and waits. `None` if it was dismissed or interrupted, or nobody is there.
    pub async fn ask<T>(&self, dialog: Dialog<T>) -> Option<Chosen<T>> {
        if !self.attended {
            if dialog.question.expected {
                self.print(&dialog.question);
            }
            return None;
        }
        let mut question = dialog.question.clone();
        let mut asker = self;
        if let Some(Parent { ui, label, call }) = &self.parent {
            question.title = format!("[{label}] {}", question.title);
            question.calls = vec![call.clone()];
            asker = ui;
        }
        let answer = self.until_interrupted(asker.await_answer(question)).await??;
        dialog.read(answer)
    }

    /// Stands in for a dialog that was asked for in a run with nobody to answer it.
    fn print(&self, question: &Question) {
        match question.kind {
            QuestionKind::Pick | QuestionKind::Panel | QuestionKind::Review => {
                self.notify("shown", printed(question));
            }
            QuestionKind::Approval | QuestionKind::Confirm | QuestionKind::Input => {
                self.notify("needs_dialog", t!("slash.needs_dialog", title = question.title));
            }
        }
    }

    async fn await_answer(&self, question: Question) -> Option<Answer> {
        // A dialog that the user asked for opens at once, over any other.
        let _turn_to_ask = if question.expected {
            self.dialog_lock.try_lock().ok()
        } else {
            Some(self.dialog_lock.lock().await)
        };
        let id = self.last_question.fetch_add(1, Ordering::Relaxed) + 1;
        let (sender, receiver) = oneshot::channel();
        self.open_on_top(Question { id, ..question }, sender);
        let _open = OpenDialog { ui: self, id };
        receiver.await.ok()
    }

    fn open_on_top(&self, question: Question, asker: oneshot::Sender<Answer>) {
        let mut open = self.open_questions.locked();
        if let Some(covered) = open.last() {
            self.send(Event::Answered(covered.question.id));
        }
        self.send(Event::Ask(question.clone()));
        open.push(OpenQuestion { question, asker: Some(asker) });
    }

    /// Asks for a yes or a no, under these labels.
    pub async fn confirm(&self, question: Question, yes: String, no: String) -> Option<bool> {
        let mut dialog = Dialog::new(QuestionKind::Confirm, question);
        dialog.offer(true, Choice::new('y', Role::Accept, yes));
        dialog.offer(false, Choice::new('n', Role::Reject, no));
        Some(self.ask(dialog).await?.choice)
    }

    /// Asks for one of the question's rows or, where they have ticks, for several.
    pub async fn pick(&self, question: Question, label: String) -> Option<Chosen<()>> {
        let mut dialog = Dialog::new(QuestionKind::Pick, question);
        dialog.offer((), Choice::new(ENTER, Role::Accept, label));
        self.ask(dialog).await
    }

    /// Asks for a line of text.
    pub async fn input(&self, question: Question, prompt: String) -> Option<String> {
        self.line(question, Needs::Line { prompt, masked: false }).await
    }

    /// Asks for a line of text that is not shown as it is typed.
    pub async fn secret_input(&self, question: Question, prompt: String) -> Option<String> {
        self.line(question, Needs::Line { prompt, masked: true }).await
    }

    async fn line(&self, question: Question, needs: Needs) -> Option<String> {
        let mut dialog = Dialog::new(QuestionKind::Input, question);
        dialog.offer((), Choice::new(ENTER, Role::Accept, t!("choice.go_on")).needing(needs));
        Some(self.ask(dialog).await?.text)
    }

    /// Shows a panel until the user closes it.
    pub async fn show(&self, question: Question) {
        self.ask(Dialog::<()>::new(QuestionKind::Panel, question)).await;
    }

    /// Asks whether to trust something, unless the answer is remembered. Yes and no are both
    /// kept, and a dismissal is not.
    pub async fn ask_trust(&self, trust: &Trust, question: Question) -> Result<bool> {
        if let Some(trusted) = trust.answer() {
            return Ok(trusted);
        }
        let answer = self.confirm(question, t!("choice.trust"), t!("choice.distrust")).await;
        let Some(trusted) = answer else { return Ok(false) };
        trust.remember(trusted)?;
        Ok(trusted)
    }
}

/// Closes a dialog when its asker stops waiting, for whatever reason.
struct OpenDialog<'a> {
    ui: &'a Ui,
    id: u64,
}

impl Drop for OpenDialog<'_> {
    fn drop(&mut self) {
        let mut open = self.ui.open_questions.locked();
        let was_shown = open.last().is_some_and(|shown| shown.question.id == self.id);
        open.retain(|other| other.question.id != self.id);
        if !was_shown {
            return;
        }
        self.ui.send(Event::Answered(self.id));
        if let Some(uncovered) = open.last().filter(|next| next.asker.is_some()) {
            self.ui.send(Event::Ask(uncovered.question.clone()));
        }
    }
}
