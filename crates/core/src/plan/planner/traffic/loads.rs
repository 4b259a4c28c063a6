//! What each partition puts on the brokers and disks that hold it.

use index_vec::{IndexVec, index_vec};

use crate::disks::growth_of_replica;
use crate::plan::Measure;
use crate::plan::planner::input::Input;
use crate::plan::planner::layout::{BinIx, Layout, NodeIx, PartIx, SlotIx, UNPLACED, each};
use crate::probe::is_probe;

/// If no broker carries more than this, its traffic is not worth a single copy.
const IDLE_BYTES_PER_SECOND: f64 = 5000.0;

pub(super) struct Loads {
    pub parts: IndexVec<PartIx, Load>,
    /// The partitions that have no rate. Each is taken to be like the others of its topic.
    pub unknown: Vec<PartIx>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub written: f64,
    pub read: f64,
    /// What each replica will gain before retention holds it, which may be infinite.
    pub headroom: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum When {
    Before,
    After,
}

impl When {
    pub fn bin(self, layout: &Layout<'_>, slot: SlotIx) -> BinIx {
        if self == Self::Before { layout.slots[slot].home } else { layout.bin_of[slot] }
    }
}

impl Loads {
    pub fn of(input: &Input<'_>, layout: &Layout<'_>) -> Option<Self> {
        let traffic = input.aims.traffic?;
        let mut loads =
            Self { parts: IndexVec::with_capacity(layout.parts.len()), unknown: Vec::new() };
        for span in &layout.topics {
            let rate = |part: PartIx| traffic.rate(&span.topic.name, layout.parts[part].source.id);
            let rates = Vec::from_iter(each(&span.parts).map(rate));
            let known = || rates.iter().filter(|rate| rate.bytes_in.known().is_some());
            let count = known().count().max(1) as f64;
            let usual_in = known().map(|rate| rate.bytes_in.least()).sum::<f64>() / count;
            let usual_out = known().map(|rate| rate.bytes_out.least()).sum::<f64>() / count;
            let growth = growth_of_replica(input.snapshot, span.topic);
            for (part, rate) in each(&span.parts).zip(&rates) {
                let (written, read) = (rate.bytes_in.known(), rate.bytes_out.known());
                let is_unknown = written.and(read).is_none() && !is_probe(&span.topic.name);
                loads.unknown.extend(is_unknown.then_some(part));
                let (written, read) = (written.unwrap_or(usual_in), read.unwrap_or(usual_out));
                let size = layout.parts[part].size as f64;
                let headroom = growth.as_ref().map_or(0.0, |of| of(size, written));
                loads.parts.push(Load { written, read, headroom });
            }
        }
        Some(loads)
    }

    /// What the partition adds to a broker or disk that counts it under `measure`.
    pub fn weight(&self, layout: &Layout<'_>, part: PartIx, measure: Measure, when: When) -> f64 {
        let Load { written, read, .. } = self.parts[part];
        if measure != Measure::BytesOut {
            return written;
        }
        let replicas =
            each(&layout.parts[part].slots).filter(|it| when.bin(layout, *it) != UNPLACED);
        read + written * replicas.count().saturating_sub(1) as f64
    }

    /// Each broker's sum, by its index, or for the disks' writes each disk's.
    pub fn sums(&self, layout: &Layout<'_>, measure: Measure, when: When) -> Vec<f64> {
        let is_of_disks = measure == Measure::DiskWrites;
        let mut sums = vec![0.0; if is_of_disks { layout.bins.len() } else { layout.nodes.len() }];
        for part in layout.parts.indices() {
            let weight = self.weight(layout, part, measure, when);
            for bin in carriers(layout, part, measure, when).map(|slot| when.bin(layout, slot)) {
                sums[if is_of_disks { bin.index() } else { layout.bins[bin].node.index() }] +=
                    weight;
            }
        }
        sums
    }

    pub fn is_idle(&self, layout: &Layout<'_>) -> bool {
        let sums =
            [Measure::BytesIn, Measure::BytesOut].map(|it| self.sums(layout, it, When::Before));
        sums.iter().flatten().all(|sum| *sum < IDLE_BYTES_PER_SECOND)
    }

    /// What each disk's replicas will have gained after this many seconds.
    pub fn growth(&self, layout: &Layout<'_>, seconds: f64, when: When) -> IndexVec<BinIx, f64> {
        let mut sums = index_vec![0.0; layout.bins.len()];
        for (part, load) in layout.parts.iter().zip(&self.parts).filter(|it| it.1.headroom > 0.0) {
            each(&part.slots).for_each(|slot| sums[when.bin(layout, slot)] += load.gain(seconds));
        }
        sums
    }
}

impl Load {
    pub fn gain(&self, seconds: f64) -> f64 {
        self.headroom.min(self.written * seconds)
    }
}

/// The replicas that count under `measure`: all, or the preferred leader alone.
pub(super) fn carriers<'l>(
    layout: &'l Layout<'_>,
    part: PartIx,
    measure: Measure,
    when: When,
) -> impl Iterator<Item = SlotIx> + use<'l> {
    let (slots, bin_of, homes) = (&layout.parts[part].slots, &layout.bin_of, &layout.slots);
    let is_placed = move |slot: &SlotIx| {
        UNPLACED != if when == When::Before { homes[*slot].home } else { bin_of[*slot] }
    };
    let first = Some(layout.parts[part].first)
        .filter(|it| when == When::After && slots.contains(it) && is_placed(it));
    let others = each(slots).filter(move |slot| Some(*slot) != first && is_placed(slot));
    first.into_iter().chain(others).take(if follows_leader(measure) { 1 } else { usize::MAX })
}

pub(super) fn follows_leader(measure: Measure) -> bool {
    matches!(measure, Measure::BytesOut | Measure::LeaderBytesIn)
}

/// Whether a broker is one of those among which traffic is evened.
pub(super) fn is_judged(layout: &Layout<'_>, node: NodeIx) -> bool {
    layout.nodes[node].takes_part && (layout.dirs.is_empty() || layout.is_open(node))
}

/// The indexes into [`Loads::sums`] that count.
pub(super) fn judged(layout: &Layout<'_>, measure: Measure) -> Vec<usize> {
    match measure {
        Measure::DiskWrites => layout.open_bins().map(BinIx::index).collect(),
        _ => {
            layout.nodes.indices().filter(|it| is_judged(layout, *it)).map(NodeIx::index).collect()
        }
    }
}
