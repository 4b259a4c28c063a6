//! Topics that are needed although nobody seems to read them. Only their names tell.

use crate::probe::is_probe;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Internal,
    Changelog,
    DeadLetter,
    Retry,
}

impl Role {
    pub fn of(topic: &str) -> Option<Self> {
        let name = topic.to_ascii_lowercase();
        let words: Vec<&str> = name.split(['-', '_', '.']).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let ends = |wanted: &[&str]| words.last().is_some_and(|word| wanted.contains(word));
        let is_of_connect = has(&["connect", "mirrormaker2"])
            && ends(&["config", "configs", "offset", "offsets", "status", "statuses"]);
        let is_of_mirror =
            ends(&["heartbeats"]) || (ends(&["internal"]) && has(&["mm2", "checkpoints"]));
        let is_of_a_tool = is_of_connect || is_of_mirror || is_probe(topic);
        if name.starts_with('_') || is_of_a_tool || ends(&["repartition"]) {
            Some(Self::Internal)
        } else if ends(&["changelog"]) {
            Some(Self::Changelog)
        } else if has(&["dlq", "dlt"]) || words.concat().contains("deadletter") {
            Some(Self::DeadLetter)
        } else {
            has(&["retry", "retries"]).then_some(Self::Retry)
        }
    }

    pub fn code(self) -> &'static str {
        match self {
            Self::Internal => "internal",
            Self::Changelog => "changelog",
            Self::DeadLetter => "dead-letter",
            Self::Retry => "retry",
        }
    }

    /// Why it should stay, whatever its verdict.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Internal => "holds the state of Kafka or of a tool",
            Self::Changelog => "is read when a stream processor restores its state",
            Self::DeadLetter | Self::Retry => "is needed when something fails",
        }
    }
}
