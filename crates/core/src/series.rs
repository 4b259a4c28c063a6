//! The pace of a series of looks from which rates are measured.

use std::time::Duration;

use crate::model::Snapshot;

/// Three of a consumer's default commit intervals.
pub const DEFAULT_SAMPLE: Duration = Duration::from_secs(15);
/// Before a run of moves. It is short, since the run goes on measuring.
pub const WRITE_SAMPLE: Duration = Duration::from_secs(4);

/// The shorter a step is, the less likely a log is to be cut within it.
const SHORTEST_STEP: Duration = Duration::from_secs(1);
const LONGEST_STEP: Duration = Duration::from_secs(5);
const STEPS_PER_SAMPLE: u32 = 40;
pub const STEP_OF_A_WAIT: Duration = Duration::from_secs(2);
/// A look that reads every size and offset is followed by a rest of this many times its length.
const REST_IN_A_SAMPLE: u32 = 2;
const REST_IN_A_MONITOR: u32 = 4;

/// The pause before the next look of a sample, or `None` if the sample is over. `elapsed` counts
/// from the end of the first look, and `took` is the length of the last one.
pub fn pause_in_sample(length: Duration, elapsed: Duration, took: Duration) -> Option<Duration> {
    let step = (length / STEPS_PER_SAMPLE).clamp(SHORTEST_STEP, LONGEST_STEP);
    let pause = step.saturating_sub(took).max(took * REST_IN_A_SAMPLE);
    let left = length.checked_sub(elapsed).filter(|left| !left.is_zero())?;
    Some(if left < pause + step / 2 { left } else { pause })
}

/// The same for the probe's rounds, whose pace is the same in a sample of any length. `took` is
/// mostly a wait for replies, so it earns the brokers no longer rest.
pub fn pause_in_probe(length: Duration, elapsed: Duration, took: Duration) -> Option<Duration> {
    let left = length.checked_sub(elapsed).filter(|left| !left.is_zero())?;
    Some(SHORTEST_STEP.saturating_sub(took).max(SHORTEST_STEP / 4).min(left))
}

/// The same for a wait, which may have no `limit`.
pub fn pause_in_wait(
    limit: Option<Duration>,
    elapsed: Duration,
    took: Duration,
) -> Option<Duration> {
    let left = limit.map_or(Some(Duration::MAX), |limit| limit.checked_sub(elapsed));
    left.map(|left| left.min(STEP_OF_A_WAIT.max(rest_in_monitor(took))))
}

/// The least pause after such a look in a monitor that someone may leave running.
pub fn rest_in_monitor(took: Duration) -> Duration {
    took * REST_IN_A_MONITOR
}

/// Why `later` cannot follow `earlier` in a series, if it cannot.
pub fn mismatch(earlier: &Snapshot, later: &Snapshot) -> Option<String> {
    if let Some((first, second)) = earlier.cluster_id.as_ref().zip(later.cluster_id.as_ref())
        && first != second
    {
        return Some(format!("they show different clusters, {first} and {second}"));
    }
    match earlier.topics.at.zip(later.topics.at) {
        None => Some("one was made from text, which does not say when it was printed".to_owned()),
        Some((first, second)) if first >= second => Some("they show the same moment".to_owned()),
        Some(_) => None,
    }
}
