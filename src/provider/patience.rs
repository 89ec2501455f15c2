//! For how long a failing request is tried again.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::error::{Kind, ProviderError};
use crate::config::Endpoint;
use crate::sys::LockExt;

/// With nobody there to give up, an outage is waited out for this long.
const UNATTENDED: Duration = Duration::from_secs(240);
/// A server that asks for a longer pause is not waited for.
const LONGEST_ASKED: Duration = Duration::from_secs(3600);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// After this many failures, a server that says "at once" is no longer believed.
const QUICK_FAILURES: u32 = 5;
/// Each try that the model spoils is paid for, and the next is likely to go the same way.
const MOST_SPOILT: u32 = 6;

/// The addresses that have answered in this run.
static ANSWERED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn note_answer(endpoint: &Endpoint) {
    ANSWERED.locked().insert(endpoint.address());
}

/// The failures of one request so far.
pub struct Patience {
    /// From the first failure. `None` waits until the user interrupts.
    limit: Option<Duration>,
    first_failure: Option<Instant>,
    failures: u32,
    spoilt: u32,
}

impl Patience {
    /// `limit` is the user's own, if they set one.
    pub fn new(attended: bool, limit: Option<Duration>) -> Self {
        let limit = if attended { limit } else { limit.or(Some(UNATTENDED)) };
        Self { limit, first_failure: None, failures: 0, spoilt: 0 }
    }

    /// The number of the next attempt.
    pub fn attempt(&self) -> u32 {
        self.failures + 1
    }

    /// Counts a failure, and gives the pause before the next try. `None` gives up.
    pub fn pause_after(&mut self, error: &ProviderError, endpoint: &Endpoint) -> Option<Duration> {
        let waited = self.first_failure.get_or_insert_with(Instant::now).elapsed();
        let has_answered = ANSWERED.locked().contains(&endpoint.address());
        self.pause(&error.kind, has_answered, waited)
    }

    fn pause(&mut self, kind: &Kind, has_answered: bool, waited: Duration) -> Option<Duration> {
        self.failures += 1;
        let jitter = 0.75 + fastrand::f64() / 4.0;
        let backoff = Duration::from_millis(250 << self.failures.min(7));
        let backoff = backoff.min(LONGEST_BACKOFF).mul_f64(jitter);
        let pause = match *kind {
            Kind::Transient(Some(asked)) if asked > LONGEST_ASKED => return None,
            Kind::Transient(Some(asked)) if self.failures <= QUICK_FAILURES => asked,
            Kind::Transient(asked) => asked.unwrap_or_default().max(backoff),
            Kind::Unreachable if has_answered => backoff,
            Kind::Spoilt => {
                self.spoilt += 1;
                (self.spoilt < MOST_SPOILT).then_some(backoff)?
            }
            Kind::Unreachable
            | Kind::Key
            | Kind::NoCredential
            | Kind::Billing
            | Kind::NotFound
            | Kind::Overflow
            | Kind::Images(_)
            | Kind::BadCall
            | Kind::Refused => return None,
        };
        self.limit.is_none_or(|limit| waited + pause <= limit).then_some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSING: Kind = Kind::Transient(None);
    const FOR_EVER: u32 = 1000;

    /// The attempts that are made, and the seconds between the first and the last.
    fn tries(attended: bool, kind: Kind, has_answered: bool) -> (u32, u64) {
        let mut patience = Patience::new(attended, None);
        let mut waited = Duration::ZERO;
        while let Some(pause) = patience.pause(&kind, has_answered, waited)
            && patience.failures < FOR_EVER
        {
            waited += pause;
        }
        (patience.failures, waited.as_secs())
    }

    #[test]
    fn a_passing_fault_is_tried_for_as_long_as_someone_attends() {
        assert_eq!(tries(true, PASSING, true).0, FOR_EVER);
        assert_eq!(tries(true, Kind::Unreachable, true).0, FOR_EVER);
    }

    #[test]
    fn unattended_it_is_tried_for_some_minutes() {
        for kind in [PASSING, Kind::Unreachable, Kind::Transient(Some(Duration::ZERO))] {
            let (attempts, seconds) = tries(false, kind, true);
            assert!((180..=240).contains(&seconds) && attempts < 20, "{attempts} in {seconds} s");
        }
    }

    #[test]
    fn what_cannot_pass_stops_at_once() {
        let tomorrow = Kind::Transient(Some(Duration::from_secs(86_400)));
        for kind in [Kind::Key, Kind::Billing, Kind::Refused, tomorrow] {
            assert_eq!(tries(true, kind, true).0, 1);
        }
        assert_eq!(tries(true, Kind::Unreachable, false).0, 1);
    }

    #[test]
    fn spoilt_replies_are_not_paid_for_without_end() {
        assert_eq!(tries(true, Kind::Spoilt, true).0, MOST_SPOILT);
    }
}
