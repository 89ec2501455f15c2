//! Moving slow work to another thread, and sharing state with it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::task::JoinHandle;

/// Runs `work` on a worker thread, so that the calling thread goes on listening meanwhile.
///
/// The work starts at once, and runs to its end even if the future is dropped. A panic in it
/// goes on in the caller.
pub fn off_thread<T, F>(work: F) -> impl Future<Output = T> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let slot = Arc::new(Mutex::new(None));
    let workers_slot = slot.clone();
    let worker = start(Box::new(move || {
        let done = work();
        *workers_slot.locked() = Some(done);
    }));
    async move {
        join(worker).await;
        let done = slot.locked().take();
        match done {
            Some(done) => done,
            // The runtime is shutting down, and is about to drop this future too.
            None => std::future::pending().await,
        }
    }
}

/// The work is boxed so that tokio's machinery is compiled once, and not for each caller.
fn start(work: Box<dyn FnOnce() + Send>) -> JoinHandle<()> {
    tokio::task::spawn_blocking(work)
}

async fn join(worker: JoinHandle<()>) {
    if let Err(error) = worker.await
        && error.is_panic()
    {
        std::panic::resume_unwind(error.into_panic());
    }
}

/// Locking without the `Result`. A panic ends its whole session, so poisoning adds nothing.
pub trait LockExt<T> {
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> LockExt<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
