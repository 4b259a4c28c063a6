//! One file per subcommand.

mod agent;
mod apply;
mod can_stop;
mod completions;
mod disks;
mod elect;
mod health;
mod lag;
mod load;
mod man;
mod plan;
mod probe;
mod producers;
mod readers;
mod restart;
mod sandbox;
mod serve;
mod snapshot;
mod throttle;
mod transactions;
mod watch;

use anyhow::Result;
use clap::Subcommand;

use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Say whether the partitions are healthy, and why not
    Health(health::HealthArgs),
    /// Follow leaders and ISRs as they change
    Watch(watch::WatchArgs),
    /// Send a record through each broker, and say which is slow or fails
    Probe(probe::ProbeArgs),
    /// Say whether brokers can stop without harm, or group them for a rolling restart
    CanStop(can_stop::CanStopArgs),
    /// Restart the nodes one after another, and hurt no client
    Restart(restart::RestartArgs),
    /// Give leadership back to the preferred replicas
    Elect(elect::ElectArgs),
    /// Show how full each disk is, with what, and how long it will last
    Disks(disks::DisksArgs),
    /// Show which brokers, topics and partitions carry the traffic
    Load(load::LoadArgs),
    /// Work out the smallest move that reaches a goal
    Plan(plan::PlanArgs),
    /// Carry out a plan, safely and resumably
    Apply(apply::ApplyArgs),
    /// Show, change or clear the limits on copying
    Throttle(throttle::ThrottleArgs),
    /// Count the producer ids that brokers hold, and find who leaks them
    Producers(producers::ProducersArgs),
    /// Find transactions that hang, and abort them
    Transactions(transactions::TransactionsArgs),
    /// Show which topics anyone reads
    Readers(readers::ReadersArgs),
    /// Show how far behind each group is, and whether it is catching up
    Lag(lag::LagArgs),
    /// Watch all of it without end, for Prometheus and a browser
    Serve(Box<serve::ServeArgs>),
    /// Save what kafkeel sees of a cluster, to read later or elsewhere
    Snapshot(snapshot::SnapshotArgs),
    /// Build the broker agent, which counts consumers' fetches apart from replication
    Agent(agent::AgentArgs),
    /// Run a real Apache Kafka cluster on this machine, to try things on
    Sandbox(sandbox::SandboxArgs),
    /// Print the script that completes kafkeel's arguments in a shell
    Completions(completions::CompletionsArgs),
    /// Write the manual pages
    Man(man::ManArgs),
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Self::Health(args) => health::run(args),
            Self::Watch(args) => watch::run(args),
            Self::Probe(args) => probe::run(args),
            Self::CanStop(args) => can_stop::run(args),
            Self::Restart(args) => restart::run(args),
            Self::Elect(args) => elect::run(args),
            Self::Disks(args) => disks::run(args),
            Self::Load(args) => load::run(args),
            Self::Plan(args) => plan::run(args),
            Self::Apply(args) => apply::run(args),
            Self::Throttle(args) => throttle::run(args),
            Self::Producers(args) => producers::run(args),
            Self::Transactions(args) => transactions::run(args),
            Self::Readers(args) => readers::run(args),
            Self::Lag(args) => lag::run(args),
            Self::Serve(args) => serve::run(*args),
            Self::Snapshot(args) => snapshot::run(args),
            Self::Agent(args) => agent::run(args).map(|()| Exit::Fine),
            Self::Sandbox(args) => sandbox::run(args).map(|()| Exit::Fine),
            Self::Completions(args) => completions::run(args).map(|()| Exit::Fine),
            Self::Man(args) => man::run(args).map(|()| Exit::Fine),
        }
    }
}
