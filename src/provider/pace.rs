//! Reading a very fast stream in batches.
//!
//! Reading an event by itself and passing it on costs several times more than decoding it. So a
//! reader that keeps catching up with a fast stream pauses, and then takes all that has gathered.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

/// A shorter wait means that the event was there already, and a longer one that the stream is slow.
const BRIEF: Range<Duration> = Duration::from_micros(100)..Duration::from_millis(3);
/// A short reply is never held up.
const BRIEF_WAITS_BEFORE_PAUSING: u32 = 100;
/// Well within one frame of the screen.
const PAUSE: Duration = Duration::from_millis(16);

thread_local! {
    /// Each pacer of this thread holds a clone, so that they can be counted.
    static READERS: Arc<()> = Arc::new(());
}

/// Decides when the reader of one stream pauses.
pub struct Pacer {
    brief_waits: u32,
    readers: Arc<()>,
}

impl Pacer {
    pub fn new() -> Self {
        Self { brief_waits: 0, readers: READERS.with(Arc::clone) }
    }

    fn is_alone(&self) -> bool {
        Arc::strong_count(&self.readers) == 2
    }

    /// Pauses if the time that the reader waited for its last chunk shows a very fast stream.
    pub async fn pause_if_fast(&mut self, waited: Duration) {
        if !BRIEF.contains(&waited) {
            return;
        }
        self.brief_waits += 1;
        if self.brief_waits <= BRIEF_WAITS_BEFORE_PAUSING {
            return;
        }
        if self.is_alone() {
            // On a timer, each packet would still wake the thread. An interrupt waits one pause.
            std::thread::sleep(PAUSE);
        } else {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_is_alone_only_while_its_thread_has_no_other() {
        let first = Pacer::new();
        let second = Pacer::new();
        assert!(!first.is_alone());
        drop(second);
        assert!(first.is_alone());
    }
}
