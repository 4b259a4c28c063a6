//! The status of one partition of one group.
//!
//! A commit that stands still is judged by how long it has stood, against how long this group
//! usually takes. One that moves is judged by the lag at each of its moves.

use std::time::Duration;

use super::progress::{GroupTrack, MARKER_OFFSETS, Progress, TINY_LAG, Track};
use crate::model::{Group, GroupKind, Timestamp};

/// How often each kind of client commits, unless it is configured otherwise.
const CONSUMER_COMMITS: Duration = Duration::from_secs(5);
const STREAMS_COMMITS: Duration = Duration::from_secs(30);
const CONNECT_COMMITS: Duration = Duration::from_secs(60);
/// The default `max.poll.interval.ms`. After it, neither a tiny lag nor other work is an excuse.
pub(crate) const LONGEST_EXCUSE: Duration = Duration::from_secs(300);
/// The fewest rising commits that show growth in spite of a dip.
const STEADY_RISES: usize = 4;

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Status {
    Ok,
    CatchingUp,
    Unknown,
    FallingBehind,
    Stopped,
    Rewound,
    Stuck,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::CatchingUp => "catching-up",
            Self::Unknown => "unknown",
            Self::FallingBehind => "falling-behind",
            Self::Stopped => "stopped",
            Self::Rewound => "rewound",
            Self::Stuck => "stuck",
        }
    }
}

/// What holds for all partitions of a group.
pub(super) struct Habits {
    pub now: Timestamp,
    watched: Duration,
    step: Duration,
    /// How long after a commit it may first be seen.
    lateness: Duration,
    commit_interval: Duration,
    /// The least time for which a commit may stand still.
    pub patience: Duration,
    /// `None` if that cannot be told yet. A group with no member runs if its commits move.
    is_running: Option<bool>,
    has_just_left: bool,
}

impl Habits {
    pub fn of(group: &Group, tracked: &GroupTrack, progress: &Progress) -> Option<Self> {
        let (now, watched) = (progress.latest()?, progress.watched());
        let commit_interval = commit_interval(group);
        let waits = tracked.partitions.values().map(|track| track.longest_wait);
        let usual_wait = waits.filter(|wait| !wait.is_zero()).min().unwrap_or_default();
        // A monitor has the time to wait for a group that commits rarely.
        let in_monitor = progress.window.unwrap_or_default() / 4;
        let patience = (commit_interval * 9 / 5).max(usual_wait * 2).max(in_monitor);
        let moved_at = tracked.partitions.values().filter_map(|track| track.moved_at).max();
        let commits_alone = moved_at > tracked.left_at
            && moved_at.is_some_and(|at| now.since(at) < patience.max(usual_wait * 3));
        let is_running = match &group.members {
            Ok(members) if commits_alone || !members.is_empty() => Some(true),
            Ok(_) if tracked.left_at.is_some() || watched >= in_monitor => Some(false),
            _ => None,
        };
        let (step, has_just_left) = (progress.step(), tracked.left_at.is_some());
        // Between snapshots that are far apart, the group has committed many times.
        let lateness = step.min(commit_interval.max(progress.window.unwrap_or(watched) / 10));
        Some(Self {
            now,
            watched,
            step,
            lateness,
            commit_interval,
            patience,
            is_running,
            has_just_left,
        })
    }

    pub fn status(&self, track: &Track) -> Status {
        let waiting = self.now.since(track.waiting_since);
        let is_overdue = waiting >= self.patience.max(track.longest_wait * 3);
        match self.is_running {
            _ if track.rewound.is_some() => Status::Rewound,
            Some(false) if self.has_just_left || track.lag() > MARKER_OFFSETS => Status::Stopped,
            _ if track.lag() <= MARKER_OFFSETS => Status::Ok,
            None | Some(false) => Status::Unknown,
            _ if is_overdue && (track.lag() > TINY_LAG || waiting >= LONGEST_EXCUSE) => {
                Status::Stuck
            }
            _ if track.moves().next().is_some() => self.direction(track),
            // It had nothing to read a moment ago, or is between two commits that are far apart.
            _ if track.lag() <= TINY_LAG || track.waiting_since > track.first().at => Status::Ok,
            _ => Status::Unknown,
        }
    }

    /// Whether the group is at work on this partition, with more to do than it can finish soon.
    pub fn is_working_off(&self, track: &Track) -> bool {
        track.moves().next_back().is_some_and(|last| {
            let backlog =
                self.noise(track) + track.write_rate() * self.commit_interval.as_secs_f64();
            self.now.since(last.at) < self.patience.max(track.longest_wait * 3)
                && last.lag as f64 > backlog.max(TINY_LAG as f64)
        })
    }

    /// How much the lag at a commit varies although the group keeps pace: a commit is seen late,
    /// and is itself a moment old.
    fn noise(&self, track: &Track) -> f64 {
        track.write_rate() * (self.lateness.as_secs_f64() + 1.0)
    }

    /// Lag is rising if it is clearly above its lowest and has been for the last third of the time.
    /// Falling is the same from its highest.
    fn direction(&self, track: &Track) -> Status {
        let (lags, noise) = (self.lags(track), self.noise(track));
        let clear = noise.max(TINY_LAG as f64);
        let Some(&(last_at, last)) = lags.last().filter(|(_, last)| *last > clear) else {
            return Status::Ok;
        };
        let earlier = lags.iter().rposition(|(at, _)| last_at.since(*at) >= self.watched / 3);
        let (earlier, recent) = (lags[earlier.unwrap_or(0)].1, &lags[earlier.unwrap_or(0) + 1..]);
        let lowest = lags.iter().map(|(_, lag)| *lag).fold(last, f64::min);
        let highest = lags.iter().map(|(_, lag)| *lag).fold(last, f64::max);
        let stays_clear_of = |lag: f64| recent.iter().all(|(_, it)| (it - lag).abs() > noise / 4.0);
        let is_rising = last - lowest > clear && stays_clear_of(lowest);
        let is_falling = highest - last > noise && stays_clear_of(highest);
        match (is_rising, is_falling) {
            _ if rises_but_for_one_dip(&lags, clear) => Status::FallingBehind,
            (true, true) if last > earlier => Status::FallingBehind,
            (_, true) => Status::CatchingUp,
            (true, false) => Status::FallingBehind,
            (false, false) => Status::Ok,
        }
    }

    /// The lag at each move, after that of the first look. That look came at some time between two
    /// commits, so of the lags that it may stand for, it gets the one nearest to the first move's.
    fn lags(&self, track: &Track) -> Vec<(Timestamp, f64)> {
        let moves = || track.moves().map(|point| (point.at, point.lag as f64));
        let (start, first_move) = (track.first(), moves().next().map_or(0.0, |(_, lag)| lag));
        let interval = self.commit_interval.max(track.longest_wait.saturating_sub(self.step));
        let uncommitted = track.write_rate() * interval.as_secs_f64();
        let lag = first_move.clamp(start.lag as f64 - uncommitted, start.lag as f64);
        [(start.at, lag)].into_iter().chain(moves()).collect()
    }
}

fn rises_but_for_one_dip(lags: &[(Timestamp, f64)], clear: f64) -> bool {
    let changes = || lags.windows(2).skip(1).map(|pair| pair[1].1 - pair[0].1);
    let rises = || changes().filter(|change| *change > 0.0);
    rises().count() >= STEADY_RISES.max(changes().count().saturating_sub(1))
        && rises().sum::<f64>() > 2.0 * clear
}

/// Streams and Connect show in the names that they give their clients and groups.
fn commit_interval(group: &Group) -> Duration {
    let mut clients = group.members.iter().flatten().map(|member| &member.client_id);
    if group.id.starts_with("connect-") {
        CONNECT_COMMITS
    } else if group.kind == GroupKind::Streams || clients.any(|id| id.contains("-StreamThread-")) {
        STREAMS_COMMITS
    } else {
        CONSUMER_COMMITS
    }
}
