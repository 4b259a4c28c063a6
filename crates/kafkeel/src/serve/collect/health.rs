//! Brokers and ISRs. Each look also feeds the history and the webhook.

use std::ops::ControlFlow;
use std::sync::Arc;

use kafkeel_client::Reader;
use kafkeel_core::model::Needs;
use kafkeel_core::watch::{Event, Tracker};

use super::record::Recorder;
use crate::monitor::{Looks, Poll, one_line};
use crate::report::health::Summary;
use crate::serve::webhook::Notifier;
use crate::serve::{Watched, lock};

pub(super) async fn run(watched: &Watched, mut notifier: Option<&mut Notifier>) {
    let (check, interval) = (&watched.config.check, watched.config.intervals.health);
    let (mut tracker, mut recorder) = (Tracker::default(), Recorder::default());
    let take = async |poll: Poll, _: &Reader| {
        watched.follow_cluster(&poll);
        if watched.is_outdated(poll.began) {
            // This collector starts afresh too, as soon as it waits.
            return ControlFlow::Continue(interval);
        }
        let events = match &poll.answer {
            Ok(look) => {
                tracker.saw(poll.at, Arc::clone(&look.snapshot), &|name| check.topics.accepts(name))
            }
            Err(error) => tracker.failed(poll.at, &one_line(error)).into_iter().collect(),
        };
        let found = poll.answer.map(|observed| Summary::of(&observed, check.run(&observed)));
        let next = watched.publish(|facts| Some(&mut facts.health), found, poll.began, interval);
        if events.iter().any(Event::restores_sight) {
            lock(&watched.facts).look_again();
        }
        if let Some(notifier) = &mut notifier {
            notifier.note(watched);
        }
        // Last, since the history may be slow.
        recorder.record(watched, &events);
        next
    };
    watched.poller(Needs::default(), Looks::OnTime).run(take).await;
}
