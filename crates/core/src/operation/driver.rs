//! The loop that runs every operation: look, decide, write the journal, send, report and wait.

use std::mem::take;
use std::time::Duration;

use super::{
    Answer, Look, NewPartitions, Next, NodeEvent, Operation, Progress, Query, Record, Request, Stop,
};
use crate::model::{Snapshot, Timestamp};

const SHORT_PAUSE: Duration = Duration::from_millis(100);
const USUAL_PAUSE: Duration = Duration::from_millis(500);
/// A pause lasts this many looks, so that a large cluster spends at most a fifth of its time on us.
const PAUSE_PER_LOOK: u32 = 4;
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Everything that the loop does to the world. After a [`Stop`], it does nothing more.
pub trait Effects {
    fn now(&self) -> Timestamp;

    /// The inner error says why the cluster could not be read, which the operation may wait out.
    fn look(&mut self, query: &Query) -> Result<Result<Look, String>, Stop>;

    /// Fails if the lease or the journal has passed to someone else. Kafka enforces no lease, so
    /// this comes before every decision.
    fn confirm_ownership(&mut self) -> Result<(), Stop>;

    /// Returns once the records are on disk.
    fn record(&mut self, records: &[Record]) -> Result<(), Stop>;

    /// `snapshot` is the one that the request was decided from.
    fn send(&mut self, request: Request, snapshot: &Snapshot) -> Result<Answer, Stop>;

    fn create_partitions(&mut self, _: &NewPartitions) -> Result<Answer, Stop> {
        Ok(Answer::NotSent("this driver creates no partitions".to_owned()))
    }

    fn report(&mut self, events: &[NodeEvent], progress: Option<Progress<'_>>);

    fn sleep(&mut self, time: Duration) -> Result<(), Stop>;
}

pub fn drive<O: Operation>(operation: &mut O, effects: &mut impl Effects) -> O::Outcome {
    run_to_end(operation, effects).unwrap_or_else(|why| operation.stopped(why))
}

fn run_to_end<O: Operation>(
    operation: &mut O,
    effects: &mut impl Effects,
) -> Result<O::Outcome, Stop> {
    loop {
        let began = effects.now();
        let look = effects.look(&operation.query())?;
        let now = effects.now();
        effects.confirm_ownership()?;
        let mut decision = operation.decide(look.as_ref().map_err(String::clone), now);
        loop {
            if !decision.records.is_empty() {
                effects.record(&take(&mut decision.records))?;
            }
            if let Some(new) = operation.take_new_partitions() {
                operation.answered(effects.create_partitions(&new)?, &mut decision);
                continue;
            }
            let (Some(request), Ok(look)) = (decision.request.take(), &look) else { break };
            operation.answered(effects.send(request, &look.snapshot)?, &mut decision);
        }
        effects.report(&decision.events, operation.progress());
        effects.sleep(match decision.next {
            Next::End(outcome) => return Ok(outcome),
            Next::LookSoon => now.since(began).clamp(SHORT_PAUSE, USUAL_PAUSE * PAUSE_PER_LOOK),
            Next::LookLater => {
                (now.since(began) * PAUSE_PER_LOOK).clamp(USUAL_PAUSE, LONGEST_PAUSE)
            }
            Next::LookAfter(pause) => pause,
        })?;
    }
}
