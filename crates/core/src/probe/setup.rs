//! Brings the probe's topic to its layout. Any step may be the last, since the next run works out
//! what is left, so there is no journal.

use std::collections::BTreeSet;
use std::time::Duration;

use super::{Layout, TOPIC, name_of, topic_in};
use crate::apply::Action;
use crate::model::{BrokerId, MIN_ISR_CONFIG, Needs, Snapshot, Timestamp};
use crate::operation::{
    Answer, Decision, Look, NewPartitions, Next, Operation, Query, Request, Stop,
};

const PATIENCE: Duration = Duration::from_secs(30);
const ELECT_AGAIN_AFTER: Duration = Duration::from_secs(2);

/// The cluster's defaults must not make the probe fail, or keep its records for ever.
const CONFIGS: &[(&str, &str)] = &[
    (MIN_ISR_CONFIG, "1"),
    ("cleanup.policy", "delete"),
    ("compression.type", "producer"),
    ("retention.ms", "86400000"),
];

pub struct Setup {
    agreed: Layout,
    new_brokers: BTreeSet<BrokerId>,
    cluster_id: Option<String>,
    began: Option<Timestamp>,
    has_reassigned: bool,
    has_added: bool,
    elected: Option<Timestamp>,
    to_create: Option<NewPartitions>,
}

impl Setup {
    /// `agreed` is the layout of `snapshot` with `new_brokers`.
    pub fn new(agreed: Layout, snapshot: &Snapshot, new_brokers: BTreeSet<BrokerId>) -> Self {
        Self {
            agreed,
            new_brokers,
            cluster_id: snapshot.cluster_id.clone(),
            began: None,
            has_reassigned: false,
            has_added: false,
            elected: None,
            to_create: None,
        }
    }

    /// The operator may have thought for a while, and a broker may have been drained meanwhile.
    fn confirm(&self, snapshot: &Snapshot) -> Result<(), String> {
        let is_same = Layout::of(snapshot, &self.new_brokers)? == self.agreed
            && snapshot.cluster_id == self.cluster_id;
        is_same
            .then_some(())
            .ok_or_else(|| "the cluster has changed meanwhile. Try again".to_owned())
    }

    /// `None` once the layout shows.
    fn step(&mut self, snapshot: &Snapshot, now: Timestamp) -> Option<Option<Request>> {
        let Layout { existing, reassigned, added, leaders } = &self.agreed;
        let topic = topic_in(snapshot);
        let shown = |id| topic.and_then(|topic| topic.partition(id));
        if reassigned.iter().any(|(id, list)| shown(*id).is_none_or(|it| it.replicas != *list)) {
            let unsent = reassigned.iter().filter(|_| !self.has_reassigned);
            let actions =
                unsent.map(|(id, list)| Action::Reassign(name_of(*id), Some(list.clone())));
            let request = Request::of(actions.collect());
            self.has_reassigned = true;
            return Some(request);
        }
        if !added.is_empty() && !std::mem::replace(&mut self.has_added, true) {
            self.to_create = Some(NewPartitions {
                topic: TOPIC.into(),
                existing: *existing,
                replicas: added.clone(),
                configs: CONFIGS,
            });
            return Some(None);
        }
        let mut unled = leaders
            .iter()
            .filter(|(id, broker)| shown(*id).is_none_or(|it| it.leader != Some(*broker)))
            .peekable();
        unled.peek()?;
        let is_due = self.elected.is_none_or(|at| now.since(at) >= ELECT_AGAIN_AFTER);
        let ready = unled
            .filter(|(id, broker)| is_due && shown(*id).is_some_and(|it| it.isr.contains(broker)));
        let request = Request::of(ready.map(|(id, _)| Action::Elect(name_of(*id))).collect());
        self.elected = request.as_ref().map(|_| now).or(self.elected);
        Some(request)
    }
}

impl Operation for Setup {
    /// Whether the whole layout showed in time.
    type Outcome = Result<bool, String>;

    fn query(&self) -> Query {
        if self.began.is_some() {
            Query::Partitions
        } else {
            Query::without_configs(Needs::default())
        }
    }

    fn decide(&mut self, look: Result<&Look, String>, now: Timestamp) -> Decision<Self::Outcome> {
        if self.began.is_none()
            && let Err(why) = look.clone().and_then(|look| self.confirm(&look.snapshot))
        {
            return Next::End(Err(format!("nothing was changed: {why}"))).into();
        }
        if now.since(*self.began.get_or_insert(now)) >= PATIENCE {
            return Next::End(Ok(false)).into();
        }
        match look.map_or(Some(None), |look| self.step(&look.snapshot, now)) {
            Some(request) => Decision { request, ..Next::LookSoon.into() },
            None => Next::End(Ok(true)).into(),
        }
    }

    fn take_new_partitions(&mut self) -> Option<NewPartitions> {
        self.to_create.take()
    }

    fn answered(&mut self, answer: Answer, decision: &mut Decision<Self::Outcome>) {
        let failure = match answer {
            Answer::Accepted | Answer::AlreadyExists | Answer::Marks(_) => None,
            Answer::Failed(why) | Answer::NotSent(why) => Some(why),
            Answer::Each(answers) => answers.into_iter().find_map(|(action, answer)| {
                // An election is tried again.
                let is_fatal = !matches!(action, Action::Elect(_));
                answer.err().filter(|it| is_fatal || it.is_final).map(|it| it.why)
            }),
        };
        if let Some(why) = failure {
            decision.next = Next::End(Err(format!("cannot {}: {why}", self.agreed.action())));
        }
    }

    fn stopped(&mut self, why: Stop) -> Self::Outcome {
        Err(format!("{why}. Run it again to finish the topic {TOPIC}"))
    }
}
