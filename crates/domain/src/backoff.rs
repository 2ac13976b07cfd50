//! The one schedule of pauses between attempts.

use std::time::Duration;

use rand::RngExt;

/// Pauses that double with each failure in a row, up to a limit.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The pause after a failure that follows so many `earlier` ones.
    pub fn pause(self, earlier: u32) -> Duration {
        self.first.saturating_mul(2_u32.saturating_pow(earlier)).min(self.longest)
    }

    /// The same, less up to a quarter, so that those who failed together do not all try again together.
    pub fn spread_pause(self, earlier: u32, rng: &mut impl RngExt) -> Duration {
        let pause = self.pause(earlier);
        rng.random_range(pause - pause / 4..=pause)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::Backoff;

    #[test]
    fn pauses_double_up_to_the_limit_and_stay_there() {
        let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(5) };
        assert_eq!([0, 1, 2, 3, 32, u32::MAX].map(|earlier| backoff.pause(earlier).as_secs()), [1, 2, 4, 5, 5, 5]);
    }

    #[test]
    fn a_spread_pause_is_within_the_last_quarter_for_any_schedule() {
        let mut rng = StdRng::seed_from_u64(1);
        for _ in 0..1_000 {
            let [first, longest] =
                [(); 2].map(|()| Duration::from_millis(rng.random::<u64>() >> rng.random_range(0..64)));
            let (backoff, earlier) = (Backoff { first, longest }, rng.random_range(0..80));
            let (pause, spread) = (backoff.pause(earlier), backoff.spread_pause(earlier, &mut rng));
            assert!(pause <= longest && pause <= backoff.pause(earlier + 1), "{backoff:?}, {earlier}");
            assert!(pause / 4 * 3 <= spread && spread <= pause, "{backoff:?}, {earlier}");
        }
    }
}
