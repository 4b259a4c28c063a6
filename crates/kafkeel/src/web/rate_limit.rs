//! The file's `rate_limit`: a token bucket that all clients share.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use kafkeel_formats::{ReadError, web_config};

pub(super) struct RateLimit {
    interval: Duration,
    /// How far requests may run ahead of one in each interval.
    lead: Duration,
    /// When the bucket will be full again.
    full_at: Mutex<Instant>,
}

impl RateLimit {
    /// `None` if the section turns it off.
    pub fn new(written: &web_config::RateLimit) -> Result<Option<Self>, ReadError> {
        let is_zero = |text: &str| text.trim_end_matches(char::is_alphabetic) == "0";
        let Some(text) = written.interval.as_ref().filter(|text| !is_zero(&text.value)) else {
            return Ok(None);
        };
        // Go takes a bare number for nanoseconds, and our flags take it for seconds.
        let interval = crate::args::duration(&text.value).ok();
        let interval = interval.filter(|_| text.value.ends_with(char::is_alphabetic));
        let interval = interval.ok_or_else(|| {
            text.error("interval is not a time", "Write one with a unit, such as 100ms or 1s.")
        })?;
        let more = written.burst.and_then(|burst| burst.checked_sub(1)).ok_or_else(|| {
            text.error("a rate_limit with no burst admits nobody", "Set burst to 1 or more.")
        })?;
        let (lead, full_at) = (interval.saturating_mul(more), Mutex::new(Instant::now()));
        Ok(Some(Self { interval, lead, full_at }))
    }

    /// Takes a token, if there is one.
    pub fn admits(&self) -> bool {
        let mut full_at = self.full_at.lock().unwrap_or_else(PoisonError::into_inner);
        let now = Instant::now();
        let has_token = full_at.saturating_duration_since(now) <= self.lead;
        if has_token {
            *full_at = now.max(*full_at) + self.interval;
        }
        has_token
    }
}
