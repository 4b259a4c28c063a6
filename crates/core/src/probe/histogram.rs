//! Latencies, in the buckets that Prometheus takes.

use std::time::Duration;

const BOUNDS_MS: [u32; 12] = [2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Histogram {
    pub count: u64,
    pub sum: Duration,
    pub longest: Option<Duration>,
    at_most: [u64; BOUNDS_MS.len()],
}

impl Histogram {
    pub(super) fn add(&mut self, took: Duration) {
        self.count += 1;
        self.sum = self.sum.saturating_add(took);
        self.longest = self.longest.max(Some(took));
        for (count, bound) in self.at_most.iter_mut().zip(BOUNDS_MS) {
            *count += u64::from(took <= Duration::from_millis(bound.into()));
        }
    }

    /// Each finite bound in seconds, with the count up to it. The count up to infinity is `count`.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        BOUNDS_MS.into_iter().map(|bound| f64::from(bound) / 1000.0).zip(self.at_most)
    }

    pub fn mean(&self) -> Option<Duration> {
        (self.count > 0).then(|| self.sum.div_f64(self.count as f64))
    }
}
