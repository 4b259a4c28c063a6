//! What each fuzz target does with its bytes. Each says whether its reader accepted them.
//!
//! The tests of `kafkeel-formats` include this file, so it is built, linted and run with them.

use std::hint::black_box;

use kafkeel_core::disks::{self, Sampling};
use kafkeel_core::health::{self, Rules};
use kafkeel_core::lag::{self, Scope};
use kafkeel_core::model::{Snapshot, Timestamp};
use kafkeel_formats::keystore::{self, Purpose};
use kafkeel_formats::{
    Input, ReadError, jaas, journal, plan, prometheus, properties, reassignment, restart_journal,
    snapshot, units, web_config,
};

/// Describe output, kcat, log dirs, disk tables and snapshots. A form feed parts several files.
pub fn input(bytes: &[u8]) -> bool {
    let Some(snapshots) = accepted(load(bytes.split(|byte| *byte == b'\x0c'))) else {
        return false;
    };
    for each in &snapshots {
        judge(&snapshots[0], each);
        let mut saved = Vec::new();
        assert!(snapshot::write(each, &mut saved).is_ok());
        assert_eq!(load([&saved[..]]).err(), None, "a saved snapshot does not open");
    }
    true
}

fn load<'a>(files: impl IntoIterator<Item = &'a [u8]>) -> Result<Vec<Snapshot>, ReadError> {
    let mut input = Input::default();
    files.into_iter().try_for_each(|file| input.read("file", file))?;
    Ok(input.finish()?.snapshots)
}

fn judge(earlier: &Snapshot, snapshot: &Snapshot) {
    for rules in [Rules::Classic, Rules::Broker] {
        black_box(health::assess(snapshot, &health::Options { rules, ..Default::default() }));
    }
    let sampling = Sampling::between(earlier, snapshot).ok();
    black_box(disks::assess(snapshot, &disks::Options { sampling, brokers: None }));
    black_box(lag::assess(snapshot, Scope::ALL).ok());
}

/// Plans, and the files and output of `kafka-reassign-partitions.sh`.
pub fn plan(bytes: &[u8]) -> bool {
    let ours = accepted(plan::read("file", &String::from_utf8_lossy(bytes)));
    if let Some(plan) = &ours {
        let mut saved = Vec::new();
        assert!(plan::write(plan, &mut saved).is_ok());
        let again = plan::read("saved", &String::from_utf8_lossy(&saved));
        assert_eq!(again.err(), None, "a saved plan does not open");
    }
    let target = reassignment::read("file", bytes).and_then(|file| file.into_target("file"));
    accepted(target).is_some() || ours.is_some()
}

/// Of an apply or of a restart.
pub fn journal(bytes: &[u8]) -> bool {
    if accepted(restart_journal::open("file", bytes)).is_some_and(|it| !it.records.is_empty()) {
        return true;
    }
    let Some(whole) = accepted(journal::read("file", bytes)) else { return false };
    // A resumed run cuts the torn end off, which must lose no record.
    let kept = journal::read("file", &bytes[..whole.length]);
    assert_eq!(kept.map(|kept| kept.records.len()), Ok(whole.records.len()));
    !whole.records.is_empty()
}

pub fn units(bytes: &[u8]) -> bool {
    units::bytes(&String::from_utf8_lossy(bytes)).is_ok()
}

pub fn prometheus(bytes: &[u8]) -> bool {
    prometheus::read(bytes, Timestamp(1_798_000_000_000)).is_ok()
}

pub fn properties(bytes: &[u8]) -> bool {
    accepted(properties::read(bytes)).is_some() & accepted(properties::read_utf8(bytes)).is_some()
}

/// As a file, and as the value of `sasl.jaas.config`.
pub fn jaas(bytes: &[u8]) -> bool {
    let line = jaas::line(&String::from_utf8_lossy(bytes));
    accepted(line).is_some() | accepted(jaas::file(bytes)).is_some()
}

/// Without the store's password, so that a changed JKS file gets past its checksum to its keys.
pub fn keystore(bytes: &[u8]) -> bool {
    let keys = Purpose::Keys { password: Some("changeit") };
    keystore::read(bytes, None, Purpose::Trust).is_ok() | keystore::read(bytes, None, keys).is_ok()
}

pub fn web_config(bytes: &[u8]) -> bool {
    accepted(web_config::read(bytes)).is_some()
}

fn accepted<T>(read: Result<T, ReadError>) -> Option<T> {
    read.inspect_err(|error| assert!(!error.cure.is_empty(), "no cure for: {error}")).ok()
}
