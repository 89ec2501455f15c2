//! Reading a very fast stream in batches.
//!
//! Reading an event by itself and passing it on costs several times more than decoding it. So a
//! reader that keeps catching up with a fast stream pauses, and then takes all that has gathered.
//! It pauses on a timer, which leaves the thread to other streams and to an interrupt.

use std::ops::Range;
use std::time::Duration;

/// A shorter wait means that the event was there already, and a longer one that the stream is slow.
const BRIEF: Range<Duration> = Duration::from_micros(100)..Duration::from_millis(3);
/// A short reply is never held up.
const BRIEF_WAITS_BEFORE_PAUSING: u32 = 100;
/// Well within one frame of the screen.
const PAUSE: Duration = Duration::from_millis(8);

/// Decides when the reader of one stream pauses.
#[derive(Default)]
pub struct Pacer {
    brief_waits: u32,
}

impl Pacer {
    /// Pauses if the time that the reader waited for its last chunk shows a very fast stream.
    pub async fn pause_if_fast(&mut self, waited: Duration) {
        if !BRIEF.contains(&waited) {
            return;
        }
        self.brief_waits += 1;
        if self.brief_waits > BRIEF_WAITS_BEFORE_PAUSING {
            tokio::time::sleep(PAUSE).await;
        }
    }
}
