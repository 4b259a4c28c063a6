//! What is to be done on one partition in one round, and what came of it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::model::{BrokerId, BrokerList, PartitionId, Unknown};
use crate::words::count;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    pub value: String,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Errand {
    pub partition: PartitionId,
    pub leader: BrokerId,
    /// The rest of the ISR, for which a write waits.
    pub followers: BrokerList,
    /// What to write and read back. `None` if the leader has another partition for that.
    pub value: Option<String>,
    /// Acknowledged in earlier rounds. A log loses its end first, so these show a loss.
    pub earlier: Vec<Record>,
}

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Trip {
    /// `None` if there was nothing to write.
    pub write: Option<Result<Written, Trouble>>,
    /// Where each log in the ISR ended while the write waited. Empty if it was quick.
    pub ends: BTreeMap<BrokerId, Result<i64, Unknown>>,
    /// Of the first of [`Errand::earlier`], as far as the leader answered.
    pub earlier: Vec<Sighting>,
}

/// A write that the whole ISR acknowledged.
#[derive(Clone, Debug)]
pub struct Written {
    pub offset: i64,
    pub took: Duration,
    pub read: Result<Sighting, Trouble>,
    pub read_took: Duration,
}

/// What a leader has at the offset of an acknowledged record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sighting {
    Found,
    /// The log reaches beyond it, and consumers are not given it yet.
    Late,
    /// Retention or an operator has deleted the start of the log.
    Deleted,
    /// Another record has its offset.
    Replaced,
    /// The log ends before it.
    Truncated,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trouble {
    /// The broker says that it does not lead the partition, as it will during any election.
    Moved(String),
    /// An ACL, a quota or a config of the topic is in the way, which is no broker's fault.
    Refused(String),
    Failed(String),
}

impl Trip {
    /// The followers for which the write waited, each with the sign of that. There are none if the
    /// leader itself was the cause.
    pub(super) fn laggards(&self, errand: &Errand) -> Vec<(BrokerId, String)> {
        let Some(Ok(end)) = self.ends.get(&errand.leader) else { return Vec::new() };
        let answers = errand.followers.iter().filter_map(|id| Some((*id, self.ends.get(id)?)));
        let silent = Vec::from_iter(answers.clone().filter_map(|(id, answer)| {
            answer.as_ref().err().filter(|why| why.is_silence())?;
            Some((id, "did not answer".to_owned()))
        }));
        if !silent.is_empty() {
            return silent;
        }
        let gaps =
            answers.filter_map(|(id, own)| Some((id, end.saturating_sub(*own.as_ref().ok()?))));
        let behind = Vec::from_iter(gaps.filter(|(_, gap)| *gap > 0));
        let widest = behind.iter().map(|(_, gap)| *gap).max().unwrap_or(0);
        // If several followers answer and none can copy, what they share is the leader.
        if behind.len() > 1 && behind.len() == errand.followers.len() {
            return Vec::new();
        }
        let sign = format!("lacked {}", count(usize::try_from(widest).unwrap_or(0), "record"));
        behind.iter().filter(|(_, gap)| *gap == widest).map(|(id, _)| (*id, sign.clone())).collect()
    }
}
