//! When to renew, and when to try again. No I/O.

use std::{ops::Range, time::Duration};

use chrono::TimeDelta;
use postern_domain::{Backoff, Timestamp};

use crate::Validity;

/// How long a host is left to the replica that attends to it.
pub(super) const LEASE: TimeDelta = TimeDelta::minutes(2);

/// A start cuts a longer pause to this for a host that has no valid certificate. Let's Encrypt allows five failures an hour.
pub(super) const PAUSE_ACROSS_A_START: TimeDelta = TimeDelta::minutes(15);

const SHORTEST_PAUSE: TimeDelta = TimeDelta::minutes(1);
const LONGEST_PAUSE: TimeDelta = TimeDelta::hours(6);

/// What an authority says of one certificate (ARI, RFC 9773).
pub(super) struct Advice {
    pub window: Range<Timestamp>,
    pub ask_again_in: TimeDelta,
}

/// How an order has failed, as far as the next attempt is concerned.
#[derive(Clone, Copy, Debug)]
pub(super) enum OrderFailure {
    /// No fault of the order's, and counted by no authority.
    Passing,
    Refused,
    RateLimited,
}

/// When to renew: at two thirds of the lifetime, or where `spread` falls in the advised window, but never at the very
/// end.
pub(super) fn renewal(validity: Validity, advice: Option<&Advice>, spread: u8) -> Timestamp {
    match advice.map(|advice| &advice.window).filter(|window| !window.is_empty()) {
        Some(window) => {
            let advised = window.start + (window.end - window.start) / 256 * spread.into();
            advised.min(validity.until - validity.lifetime() / 10)
        }
        None => validity.until - validity.lifetime() / 3,
    }
}

/// When to look at a certificate again. One that is due as soon as it is issued is not replaced over and over.
pub(super) fn next_look(renewal: Timestamp, advice: Option<&Advice>, now: Timestamp) -> Timestamp {
    let pause = advice.map_or(LONGEST_PAUSE, |advice| advice.ask_again_in.clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    if renewal > now { renewal.min(now + pause) } else { now + pause }
}

/// The pause doubles with each of the `earlier` failures in a row.
pub(super) fn next_attempt(setback: OrderFailure, earlier: i64, now: Timestamp) -> Timestamp {
    let backoff = match setback {
        OrderFailure::Passing => Backoff { first: Duration::from_secs(5), longest: Duration::from_mins(30) },
        OrderFailure::Refused => Backoff { first: Duration::from_mins(1), longest: Duration::from_hours(6) },
        OrderFailure::RateLimited => Backoff { first: Duration::from_hours(1), longest: Duration::from_hours(6) },
    };
    now + backoff.pause(earlier.try_into().unwrap_or(u32::MAX))
}

#[cfg(test)]
mod tests {
    use chrono::{DateTime, TimeDelta};
    use postern_domain::Timestamp;

    use super::{Advice, OrderFailure, next_attempt, next_look, renewal};
    use crate::Validity;

    fn day(number: i64) -> Timestamp {
        DateTime::UNIX_EPOCH + TimeDelta::days(number)
    }

    fn advice(from: i64, until: i64) -> Advice {
        Advice { window: day(from)..day(until), ask_again_in: TimeDelta::zero() }
    }

    #[test]
    fn a_certificate_is_renewed_as_advised_or_at_two_thirds_and_always_in_time() {
        let validity = Validity { from: day(0), until: day(90) };
        for (advice, expected) in
            [(None, 60), (Some(advice(10, 12)), 11), (Some(advice(100, 102)), 81), (Some(advice(12, 10)), 60)]
        {
            assert_eq!(renewal(validity, advice.as_ref(), 128), day(expected));
        }
    }

    #[test]
    fn a_new_certificate_that_is_already_due_still_waits() {
        assert_eq!(next_look(day(0), None, day(1)), day(1) + TimeDelta::hours(6));
        assert_eq!(next_look(day(0), Some(&advice(0, 1)), day(1)), day(1) + TimeDelta::minutes(1));
    }

    #[test]
    fn pauses_double_up_to_six_hours() {
        let minutes =
            [0, 1, 2, 8, 9, i64::MAX].map(|earlier| next_attempt(OrderFailure::Refused, earlier, day(0)) - day(0));
        assert_eq!(minutes.map(|pause| pause.num_minutes()), [1, 2, 4, 256, 360, 360]);
    }
}
