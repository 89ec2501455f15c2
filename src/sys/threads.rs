//! Moving slow work to another thread, and sharing state with it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Runs `work` on a worker thread, so that the calling thread goes on listening meanwhile.
///
/// The work starts at once, and runs to its end even if the future is dropped. A panic in it
/// goes on in the caller.
pub fn off_thread<T, F>(work: F) -> impl Future<Output = T> + use<T, F>
where
    T: Send + 'static,
    F: FnOnce() -> T + Send + 'static,
{
    let worker = tokio::task::spawn_blocking(work);
    async {
        match worker.await {
            Ok(done) => done,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and is about to drop this future too.
            Err(_) => std::future::pending().await,
        }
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
