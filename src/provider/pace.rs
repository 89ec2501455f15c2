//! Reading a very fast stream in batches. Waking for an event costs several times more than decoding it.

use std::ops::Range;
use std::time::{Duration, Instant};

/// A shorter wait means that the event was there already, and a longer one that the stream is slow.
const BRIEF: Range<Duration> = Duration::from_micros(100)..Duration::from_millis(3);
/// A short reply is never held up.
const BRIEF_WAITS_BEFORE_RESTING: u32 = 100;
/// Well within one frame of the screen.
const REST: Duration = Duration::from_millis(8);

#[derive(Default)]
pub struct Pace {
    brief_waits: u32,
}

impl Pace {
    pub async fn next<T>(&mut self, event: impl Future<Output = T>) -> T {
        let asked = Instant::now();
        let event = event.await;
        if BRIEF.contains(&asked.elapsed()) {
            self.brief_waits += 1;
            if self.brief_waits > BRIEF_WAITS_BEFORE_RESTING {
                // A timer would not do: each arriving packet would still wake the thread.
                std::thread::sleep(REST);
            }
        }
        event
    }
}
