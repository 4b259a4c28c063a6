//! Gives core's loop a real cluster, lease, journal, clock and terminal. It decides nothing itself.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kafkeel_client::{Created, Lease, NoBroker, Reader, Standing, Writer};
use kafkeel_core::apply::{Action, Event, Refusal};
use kafkeel_core::model::{Needs, Snapshot, Timestamp};
use kafkeel_core::operation::{
    Answer, Attempt, Claim, Effects, LEASE_LIFE, Look, NewPartitions, NodeEvent, Operation,
    Progress, Query, Record, Request, Stop, drive, has_coordinators,
};
use kafkeel_core::words;

use super::signals::Waiter;
use super::{Approval, Hooks, Journal, Purpose, since};
use crate::args::ClusterArgs;
use crate::render;
use crate::report::live::Display;
use crate::source::{self, Companions};

pub struct Driver<'a> {
    pub companions: Companions,
    pub request_timeout: Duration,
    /// An operation that writes records stops if there is none.
    pub journal: Option<Journal>,
    pub hooks: Option<Hooks>,
    /// Without one, events are notes on standard error.
    pub display: Option<Display>,
    reader: Reader,
    lease: Option<Lease>,
    /// Whether the operator has been told that the run has no lease now.
    is_unleased: bool,
    last_snapshot: Option<Arc<Snapshot>>,
    waiter: Waiter<'a>,
    started: (Timestamp, Instant),
}

/// `capacities` are the disk tables that accompany the cluster.
pub fn with_driver<T>(
    cluster: &ClusterArgs,
    capacities: &[PathBuf],
    work: impl FnOnce(&mut Driver<'_>) -> Result<T>,
) -> Result<T> {
    let (settings, runtime) = (cluster.settings()?, source::runtime()?);
    let mut driver = Driver {
        companions: Companions::read(capacities, cluster)?,
        request_timeout: settings.deadline(),
        journal: None,
        hooks: None,
        display: None,
        reader: Reader::new(settings),
        lease: None,
        is_unleased: false,
        last_snapshot: None,
        waiter: Waiter::new(&runtime),
        started: (kafkeel_client::now(), Instant::now()),
    };
    let result = work(&mut driver);
    driver.release_lease();
    drop(driver);
    // A name lookup that hangs cannot be cancelled, and must not hold up the exit.
    runtime.shutdown_background();
    result
}

impl Driver<'_> {
    /// Fails unless the operator agrees to `action`, and no other run holds the lease.
    pub fn begin(&mut self, approval: &Approval, action: &str, purpose: Purpose) -> Result<()> {
        approval.consent.ask(action)?;
        self.take_lease(approval, purpose)
    }

    /// The second half of [`Self::begin`], for a command that must do something in between.
    pub fn take_lease(&mut self, approval: &Approval, purpose: Purpose) -> Result<()> {
        if approval.no_lease {
            return Ok(());
        }
        if purpose.needs_fixed_topics
            && !self.last_snapshot.as_deref().is_some_and(has_coordinators)
        {
            self.warn_of_no_lease(
                "the cluster has no __consumer_offsets, and creating it now would spoil the plan",
            );
            return Ok(());
        }
        let lease =
            self.lease.insert(self.waiter.wait(Lease::take(&self.reader, purpose.claim()))?);
        match self.waiter.wait(lease.standing())? {
            Standing::Held => {}
            Standing::Unavailable(why) => self.warn_of_no_lease(&why),
            Standing::Taken(_) if purpose.steers_holder => self.release_lease(),
            Standing::Taken(holder) => bail!(
                "nothing was changed: another run holds the lease. {}.\nWait for it: kafkeel apply --status shows how far it is. \
                 If it was killed, its lease lapses within {}. For a repair that cannot wait, add --no-lease.",
                holder.describe(&since(&holder)),
                words::duration(LEASE_LIFE)
            ),
        }
        Ok(())
    }

    /// Who holds the lease, or why that is unknown.
    pub fn lease_holder(&mut self, snapshot: &Snapshot) -> Result<Option<Claim>, String> {
        let holder = self.waiter.wait(self.reader.lease_holder(snapshot));
        holder.map_err(|why| why.to_string())?.map_err(|why| why.to_string())
    }

    fn release_lease(&mut self) {
        self.lease
            .take()
            .into_iter()
            .for_each(|lease| self.waiter.runtime.block_on(lease.release()));
    }

    fn warn_of_no_lease(&mut self, why: &str) {
        if !std::mem::replace(&mut self.is_unleased, true) {
            self.warn("no-lease", format!("going on without the lease, so see to it that no other kafkeel changes the cluster: {why}"));
        }
    }

    fn warn(&self, code: &'static str, text: String) {
        match &self.display {
            Some(display) => {
                display.warn(&Event { code, is_trouble: true, partition: None, text }.into())
            }
            None => render::note(&text),
        }
    }

    fn start_hooks(&mut self, attempts: &[Attempt]) -> Result<Answer> {
        let hooks = self.hooks.as_mut().context("there is no command to run")?;
        attempts.iter().try_for_each(|attempt| hooks.start(attempt)).map(|()| Answer::Accepted)
    }

    /// From here on, a signal stops the operation, which then says what it leaves behind.
    pub fn run<O: Operation>(&mut self, operation: &mut O) -> Result<O::Outcome> {
        self.waiter.catch_signals()?;
        Ok(drive(operation, self))
    }

    /// A look from before the operation, to show the operator what it would do.
    pub fn read(&mut self, query: &Query) -> Result<Look> {
        self.try_read(query)?
    }

    fn try_read(&mut self, query: &Query) -> Result<Result<Look>, Stop> {
        let Self { reader, companions, last_snapshot, hooks, .. } = self;
        self.waiter.wait(async {
            let snapshot = match query {
                Query::Cluster(needs, configs) | Query::Rules(needs, configs, _) => {
                    reader.observe(*needs, configs).await?
                }
                Query::Partitions => reader.poll(Needs::default(), &|_| false).await?,
                Query::Transactions(_) => reader.observe(Needs::default(), &|_| false).await?,
                Query::Nodes { is_thorough, attempts } => {
                    let hooks = hooks.as_mut().map(|it| it.read(attempts)).unwrap_or_default();
                    let mut look = read_nodes(reader, *is_thorough, attempts).await;
                    look.nodes.hooks = hooks;
                    return Ok(look);
                }
                Query::Offsets(open) => {
                    let snapshot = last_snapshot.clone().context("no broker has answered")?;
                    let offsets = Some(reader.offsets_of(&snapshot, open).await?);
                    return Ok(Look { offsets, ..snapshot.into() });
                }
            };
            let observed = companions.join(snapshot).await?;
            if last_snapshot.replace(Arc::clone(&observed.snapshot)).is_none() {
                observed.notes.iter().for_each(|note| render::note(note));
            }
            let mut look = Look::from(observed.snapshot);
            if let Query::Transactions(name) = query {
                let is_wanted = |other: &_| other == name;
                look.scan = Some(reader.scan_transactions(&look.snapshot, &is_wanted, None).await);
            }
            if let Query::Rules(_, _, brokers) = query {
                look.rules = reader.rules(&look.snapshot, brokers).await;
            }
            Ok(look)
        })
    }
}

impl Effects for Driver<'_> {
    /// It follows a steady clock, so that setting the time neither ends nor prolongs a wait.
    fn now(&self) -> Timestamp {
        let elapsed = i64::try_from(self.started.1.elapsed().as_millis()).unwrap_or(i64::MAX);
        Timestamp(self.started.0.0.saturating_add(elapsed))
    }

    fn look(&mut self, query: &Query) -> Result<Result<Look, String>, Stop> {
        Ok(self.try_read(query)?.map_err(|error| {
            error.downcast_ref().map_or_else(|| format!("{error:#}"), NoBroker::on_one_line)
        }))
    }

    fn confirm_ownership(&mut self) -> Result<(), Stop> {
        let standing = self.lease.as_mut().map(|lease| self.waiter.wait(lease.standing()));
        match standing.transpose()? {
            Some(Standing::Taken(holder)) => {
                let holder = holder.describe(&since(&holder));
                return Err(Stop::LeaseLost(format!(
                    "the lease has passed to another run: {holder}"
                )));
            }
            Some(Standing::Unavailable(why)) => self.warn_of_no_lease(&why),
            Some(Standing::Held) => self.is_unleased = false,
            None => {}
        }
        let restored = self.journal.as_mut().map_or(Ok(false), Journal::restore);
        if restored.map_err(|error| Stop::Journal(format!("{error:#}")))? {
            let text = "someone deleted or cut the journal, and it has been written again";
            self.warn("journal-restored", text.to_owned());
        }
        Ok(())
    }

    fn record(&mut self, records: &[Record]) -> Result<(), Stop> {
        let journal = self.journal.as_mut().context("there is no journal to write");
        let written = journal.and_then(|journal| journal.append(records));
        written.map_err(|error| Stop::Journal(format!("{error:#}")))
    }

    fn send(&mut self, request: Request, snapshot: &Snapshot) -> Result<Answer, Stop> {
        if let Request::Mark(nodes) = &request {
            self.waiter.wait(self.reader.hold_controllers(nodes, snapshot))?;
        }
        let answer = match (&request, Writer::new(&self.reader)) {
            (Request::RunHooks(attempts), _) => self.start_hooks(attempts),
            (_, Ok(writer)) => self.waiter.wait(send(&writer, request, snapshot))?,
            (_, Err(why)) => Ok(Answer::NotSent(why.to_string())),
        };
        Ok(answer.unwrap_or_else(|error| Answer::Failed(format!("{error:#}"))))
    }

    fn create_partitions(&mut self, new: &NewPartitions) -> Result<Answer, Stop> {
        Ok(match Writer::new(&self.reader) {
            Ok(writer) => match self.waiter.wait(writer.create_partitions(new))? {
                Ok(created) => answer_to(created),
                Err(error) => Answer::Failed(error.to_string()),
            },
            Err(why) => Answer::NotSent(why.to_string()),
        })
    }

    fn report(&mut self, events: &[NodeEvent], progress: Option<Progress<'_>>) {
        if let Some((lease, Progress::Apply(progress))) = self.lease.as_ref().zip(progress) {
            lease.publish(progress);
        }
        match self.display.as_mut().zip(progress) {
            Some((display, progress)) => display.show(events, progress),
            None => events.iter().for_each(|each| render::note(&each.event.text)),
        }
    }

    fn sleep(&mut self, time: Duration) -> Result<(), Stop> {
        // The timer must be made inside the runtime.
        self.waiter.wait(async { tokio::time::sleep(time).await })
    }
}

/// A restart may take the only broker away, and must still hear of its hook then.
async fn read_nodes(reader: &mut Reader, is_thorough: bool, attempts: &[Attempt]) -> Look {
    let snapshot = match is_thorough {
        true => reader.observe(Needs::LOGS, &|_| true).await,
        false => reader.poll(Needs::default(), &|_| true).await,
    };
    match snapshot {
        Ok(snapshot) => {
            Look { nodes: reader.nodes(&snapshot, attempts, is_thorough).await, ..snapshot.into() }
        }
        Err(why) => Look::blind(why.on_one_line()),
    }
}

async fn send(writer: &Writer, request: Request, snapshot: &Snapshot) -> Result<Answer> {
    let created = match request {
        Request::Actions(actions) => {
            let answers = writer.perform(&actions, snapshot).await.into_iter();
            return Ok(Answer::Each(
                answers.map(|(each, answer)| (each.clone(), answer)).collect(),
            ));
        }
        Request::Elect(names) => {
            let refusals = writer.elect_preferred(&names).await?.into_iter();
            let answers =
                refusals.map(|(name, why)| (Action::Elect(name), Err(Refusal::from(&why))));
            return Ok(Answer::Each(answers.collect()));
        }
        Request::Abort(abort) => {
            let doubt =
                "the abort was not confirmed; run kafkeel transactions to see whether it worked";
            return writer.abort(&abort, snapshot).await.map(|()| Answer::Accepted).context(doubt);
        }
        Request::Mark(nodes) => return Ok(Answer::Marks(writer.mark(&nodes, snapshot).await)),
        Request::RunHooks(_) => bail!("a broker runs no hook"),
        Request::CreateFiller(filler) => writer.create_filler(&filler).await?,
        Request::CreateTopic(topic) => {
            let created = writer.create_topic(&topic).await;
            created.with_context(|| format!("cannot create topic {}", topic.name))?
        }
    };
    Ok(answer_to(created))
}

fn answer_to(created: Created) -> Answer {
    if created == Created::Existed { Answer::AlreadyExists } else { Answer::Accepted }
}
