//! Changes the replication factor, and spreads each partition over the racks as evenly as it can be.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::Solution;
use super::input::Input;
use super::inventory::{self, Shape};
use super::layout::{Layout, PartIx, Pin, SlotIx, UNPLACED, each, least_worst_rack};
use super::placing::{self, Block, Placer};
use super::traffic::{self, Freedom};
use crate::health::MinIsrRule;
use crate::plan::Refusal;
use crate::plan::filler::is_filler;
use crate::probe::is_probe;

pub(super) fn solve(input: &Input<'_>, factor: Option<usize>) -> Result<Solution, Refusal> {
    let topics = |name: &str| (input.scope.topics)(name) && !is_filler(name);
    let input = &Input { scope: crate::plan::Scope { topics: &topics, ..input.scope }, ..*input };
    factor.map_or(Ok(()), |factor| check_factor(input, factor))?;
    let mut layout =
        inventory::build(input, Shape { factor: factor.unwrap_or(0), ..Shape::default() })?;
    let open_racks: BTreeSet<_> = layout.open_bins().map(|bin| layout.rack_of(bin)).collect();
    if factor.is_none() && layout.racks.iter().all(Option::is_none) {
        let cure = "Give --factor, or add the racks: a disk table, or the output of kafka-broker-api-versions.sh.";
        let cause = "with no factor to reach and no racks known, there is nothing to repair";
        return Err(Refusal::new(cause, cure));
    }

    let mut blocked = Vec::new();
    let open_sizes = layout.rack_sizes(|node| layout.is_open(node));
    for index in layout.parts.indices() {
        let part = &layout.parts[index];
        let wanted = factor.unwrap_or(each(&part.slots).count());
        let racks = part.racks_needed.max(open_racks.len()).min(wanted);
        // A broker that takes no replica may still keep the one that it has.
        let mut sizes = open_sizes.clone();
        let kept = each(&part.slots)
            .map(|slot| layout.node_of[slot])
            .filter(|node| !layout.is_open(*node));
        kept.filter_map(|node| layout.nodes[node].rack).for_each(|rack| sizes[rack] += 1);
        let most = least_worst_rack(&sizes, wanted);
        let is_spread = layout.racks_of(part).0 >= racks && layout.worst_rack(part) <= most;
        match part.pin {
            Some(pin) if each(&part.slots).count() != wanted || !is_spread => {
                blocked.push((index, Block::Pinned(pin)))
            }
            Some(_) => {}
            None => {
                (layout.parts[index].racks_needed, layout.parts[index].most_in_rack) =
                    (racks, most);
                drop_surplus(&mut layout, index, wanted);
            }
        }
    }
    let new: Vec<SlotIx> =
        layout.slots.indices().filter(|slot| layout.slots[*slot].home == UNPLACED).collect();
    let mut placer = Placer::new(&layout, new.len());
    blocked.extend(placer.place_all(&mut layout, new.clone()));
    let mut is_settled = placing::pack_tightly(&mut layout, &new, &mut blocked);
    let (mut placer, unplaced) = (Placer::new(&layout, 0), blocked.len());
    for part in layout.parts.indices() {
        blocked
            .extend(repair_racks(&mut layout, &mut placer, part).err().map(|block| (part, block)));
    }
    is_settled &= blocked.len() == unplaced;
    traffic::steer(input, &mut layout, Freedom::Targets);
    // Each copy adds a replica or a rack that the goal asks for, so none could be saved.
    let bound = layout.cost.copied;
    blocked.retain(|(_, block)| *block != Block::Pinned(Pin::OutOfScope));
    let judge = |layout: &Layout<'_>| {
        placing::findings(layout, &blocked, "get the replicas or racks asked for", is_settled)
    };
    Ok(Solution::of(input, &mut layout, judge).bounded_by(bound))
}

fn check_factor(input: &Input<'_>, factor: usize) -> Result<(), Refusal> {
    let brokers = input.live_brokers().len();
    if factor == 0 || factor > brokers {
        let brokers = crate::words::count(brokers, "live broker");
        let cause = format!("a factor of {factor} is impossible with {brokers}");
        return Err(Refusal::new(cause, "Each replica needs a broker of its own."));
    }
    let rule = MinIsrRule::new(input.snapshot, None);
    let lowered = input
        .topics
        .partitions()
        .filter(|(topic, p)| p.target().count() > factor && (input.scope.topics)(&topic.name));
    for (topic, partition) in lowered {
        let (cause, cure) = match rule.of(topic, partition) {
            Some(least) if least as usize <= factor => continue,
            Some(least) => {
                (format!("is {least}"), "Lower min.insync.replicas first, or leave the topic out.")
            }
            None => (
                "is unknown".to_owned(),
                "Give describe output with its header lines, or ask the cluster with -b.",
            ),
        };
        let cause =
            format!("topic {} cannot go down to {factor}, as its min ISR {cause}", topic.name);
        return Err(Refusal::new(cause, cure));
    }
    Ok(())
}

/// Of the replicas that may go, the one whose loss costs least.
fn least_useful(
    layout: &Layout<'_>,
    part: PartIx,
    may_go: impl Fn(SlotIx) -> bool,
) -> Option<SlotIx> {
    let part = &layout.parts[part];
    let placed = each(&part.slots).filter(|slot| layout.bin_of[*slot] != UNPLACED);
    placed.filter(|slot| may_go(*slot)).min_by_key(|slot| {
        let node = &layout.nodes[layout.node_of[*slot]];
        let is_in_sync = node.is_alive && part.source.isr.contains(&node.id);
        let leads = (part.source.leader == Some(node.id), *slot == part.first);
        (
            is_in_sync,
            Reverse(in_its_rack(layout, *slot)),
            leads,
            Reverse(node.replicas),
            Reverse((layout.fill(layout.bin_of[*slot]) * 1e6) as i64),
        )
    })
}

/// How many of the partition's replicas are in this one's rack, if that is known.
fn in_its_rack(layout: &Layout<'_>, slot: SlotIx) -> usize {
    let rack = layout.rack_of(layout.bin_of[slot]);
    let all = each(&layout.part_of(slot).slots).map(|other| layout.rack_of(layout.bin_of[other]));
    all.filter(|other| rack.is_some() && *other == rack).count().max(1)
}

fn shares_rack(layout: &Layout<'_>, slot: SlotIx) -> bool {
    in_its_rack(layout, slot) > 1
}

fn drop_surplus(layout: &mut Layout<'_>, part: PartIx, wanted: usize) {
    for left in (wanted + 1..=each(&layout.parts[part].slots).count()).rev() {
        let racks = layout.racks_of(&layout.parts[part]).1;
        // A rack may be given up only if there are more of them than replicas will be left.
        let keeps_racks = |slot| {
            racks > wanted
                || racks == left
                || shares_rack(layout, slot)
                || layout.rack_of(layout.bin_of[slot]).is_none()
        };
        if let Some(slot) = least_useful(layout, part, keeps_racks) {
            layout.put(slot, UNPLACED);
        }
    }
}

fn repair_racks(layout: &mut Layout<'_>, placer: &mut Placer, part: PartIx) -> Result<(), Block> {
    while layout.parts[part].pin.is_none() {
        let lacks_racks = layout.racks_of(&layout.parts[part]).0 < layout.parts[part].racks_needed;
        let most = if lacks_racks { 1 } else { layout.parts[part].most_in_rack };
        let worst = layout.worst_rack(&layout.parts[part]);
        let is_crowded = |slot| worst > most && in_its_rack(layout, slot) == worst;
        // The probe reaches a broker through the partition that has it first.
        let kept = is_probe(&layout.name(part).topic).then_some(layout.parts[part].first);
        let may_go = |slot| is_crowded(slot) && Some(slot) != kept;
        let Some(slot) = least_useful(layout, part, may_go) else { break };
        let rule = layout.rack_rule(slot);
        let bin = placer.choose(layout, slot, |node| {
            !layout.is_taken(slot, node) && rule.allows(layout.nodes[node].rack)
        })?;
        placer.put(layout, slot, bin);
    }
    Ok(())
}
