//! The binary against real Kafka. `KAFKEEL_TEST_KAFKA_VERSION` chooses the release.
//!
//! A test that older releases cannot run ends in `_from_X_Y`, and `scripts/test` skips it on those.
//! A test of what later releases lack starts an old one of its own.

#![allow(clippy::unwrap_used, clippy::panic)]

mod acls;
mod agent;
mod application;
mod apply;
mod can_stop;
mod cluster;
mod coordinators;
mod disks;
mod flows;
mod health;
mod jmx_exporter;
mod kdc;
mod kerberos;
mod lag;
mod oracle;
mod plan;
mod probe;
mod producer;
mod producers;
mod production;
mod readers;
mod restart;
mod security;
mod serve;
mod shared;
#[path = "../support/mod.rs"]
mod support;
mod team;
mod tiered;
mod transactions;
mod turns;
mod watch;
mod witness;
