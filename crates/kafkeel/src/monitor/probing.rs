//! The probe's rounds, for `probe` and `serve`. They never create or alter the topic.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use kafkeel_client::{Prober, Reader, Settings, now};
use kafkeel_core::model::Needs;
use kafkeel_core::probe::Tracker;

use super::{Looks, Poll, Poller, one_line};
use crate::source::{Companions, Observed};

pub struct Round<'a> {
    /// The look that it went by.
    pub observed: Observed,
    /// It holds every round so far. `tracker.report` gives the findings and the counts.
    pub tracker: &'a Tracker,
}

impl Poller {
    pub fn for_probe(settings: Settings, companions: Companions) -> Self {
        let needs = Needs { without_configs: true, ..Needs::default() };
        Self::new(settings, companions.without_capacities().with_meters(None), needs, Looks::OnTime)
    }

    /// Follows each look with a record through each broker. `take` is given the round, or why the
    /// look failed, and when it began. It gives the pause before the next one, or the result.
    pub async fn probe<T>(
        self,
        mut take: impl FnMut(Result<Round<'_>>, Instant) -> ControlFlow<T, Duration>,
    ) -> T {
        let mut tracker = Tracker::default();
        self.run(async |poll: Poll, reader: &Reader| {
            match &poll.answer {
                Ok(Observed { snapshot, .. }) => {
                    let errands = tracker.errands(snapshot, poll.at);
                    let trips = Prober::new(reader, snapshot).run(errands).await;
                    tracker.note(snapshot, &trips, now());
                }
                Err(error) => tracker.note_failed_look(one_line(error)),
            }
            take(poll.answer.map(|observed| Round { observed, tracker: &tracker }), poll.began)
        })
        .await
    }
}
