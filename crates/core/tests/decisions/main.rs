//! The core's decisions, on clusters written out in a line or two.

#![allow(clippy::unwrap_used, clippy::panic)]

mod alerts;
mod apply;
mod cluster;
mod disks;
mod election;
mod gaps;
mod growth;
mod health;
mod load;
mod looks;
mod plan;
mod probe;
mod producers;
mod purity;
mod readers;
mod restart;
mod roll;
mod simulation;
mod stale_commits;
mod status;
mod transactions;
mod trends;
mod watch;
