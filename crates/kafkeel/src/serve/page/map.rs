//! Racks, their brokers, and each disk as a bar.

use std::collections::BTreeMap;

use kafkeel_core::disks::percent;
use kafkeel_core::model::{BrokerId, BrokerState};
use kafkeel_core::words::{self, bytes, number};

use crate::render::{json, plain};
use crate::report::disks::DiskRow;
use crate::serve::facts::Facts;

/// Beyond this many disks, each is a bare bar.
const ROOMY: usize = 72;

pub struct Rack {
    pub name: String,
    pub is_dense: bool,
    pub brokers: Vec<Broker>,
}

pub struct Broker {
    pub id: BrokerId,
    pub state: &'static str,
    pub mood: &'static str,
    pub load: String,
    pub disks: Vec<Disk>,
}

pub struct Disk {
    pub path: String,
    pub label: String,
    pub detail: String,
    /// From 0 to 100.
    pub width: u32,
    pub mood: &'static str,
}

pub fn racks(facts: &Facts, only: Option<BrokerId>) -> Vec<Rack> {
    let Some(health) = facts.health() else { return Vec::new() };
    let disks = facts.disks().map_or(&[][..], |all| &all.rows);
    let mut racks: BTreeMap<(bool, String), Vec<Broker>> = BTreeMap::new();
    for load in health.brokers.iter().filter(|load| only.is_none_or(|id| id == load.id)) {
        let state = health.snapshot.brokers.known().and_then(|all| all.state(load.id));
        let (is_down, rack) = (state == Some(BrokerState::Down), health.snapshot.rack(load.id));
        let name = rack.map_or(if is_down { "Down" } else { "No rack" }.into(), plain).into_owned();
        let own = &disks[disks.partition_point(|disk| disk.broker < load.id)..];
        let missing = (load.missing > 0).then(|| format!(", {} out of sync", number(load.missing)));
        racks.entry((!is_down, name)).or_default().push(Broker {
            id: load.id,
            state: state.filter(|state| *state != BrokerState::Up).map_or("", BrokerState::name),
            mood: if state != Some(BrokerState::Up) {
                "critical"
            } else if load.missing > 0 {
                "warning"
            } else {
                ""
            },
            load: format!(
                "leads {} of {}{}",
                number(load.leaders),
                number(load.replicas),
                missing.unwrap_or_default()
            ),
            disks: own
                .iter()
                .take_while(|disk| disk.broker == load.id && !is_down)
                .map(disk)
                .collect(),
        });
    }
    let is_dense = only.is_none() && disks.len() > ROOMY;
    racks.into_iter().map(|((_, name), brokers)| Rack { name, is_dense, brokers }).collect()
}

fn disk(row: &DiskRow) -> Disk {
    let fill = row.capacity.map(|capacity| row.used as f64 / capacity as f64);
    let size = row.capacity.map_or_else(
        || format!("{}, of an unknown capacity", bytes(row.used)),
        |capacity| format!("{} of {}", bytes(row.used), bytes(capacity)),
    );
    let outlook = row
        .time_to_full
        .map(|time| format!(", full in {}", words::forecast(time)))
        .unwrap_or_default();
    Disk {
        path: words::some_of(&[plain(&row.path)], 1 + row.sharers),
        label: if row.has_failed {
            "failed".to_owned()
        } else {
            fill.map_or_else(|| bytes(row.used), percent)
        },
        detail: if row.has_failed { String::new() } else { size + &outlook },
        width: if row.has_failed {
            100
        } else {
            (fill.unwrap_or(0.0) * 100.0).clamp(0.0, 100.0) as u32
        },
        mood: row.severity.map_or("", json::severity),
    }
}
