//! Plans leave the probe's topic alone, unless the cluster shrinks or its racks need repair.

use kafkeel_core::finding::Severity;
use kafkeel_core::model::BrokerId;
use kafkeel_core::plan::{self, Drain, Goal, Scope};
use kafkeel_core::probe::TOPIC;

use super::world::{World, balance};

#[test]
fn a_drain_or_a_lower_factor_moves_the_probe_and_evenness_does_not() {
    let drain = Drain { brokers: [BrokerId(1)].into(), dirs: vec![], allows_fewer_racks: false };
    for (goal, moves_probe) in [
        (Goal::Balance(balance(2.0)), false),
        (Goal::Leaders, false),
        (Goal::Replicas { factor: Some(3) }, false),
        (Goal::Replicas { factor: Some(1) }, true),
        (Goal::Drain(drain), true),
    ] {
        let is_moved = |topic| {
            let piled = |world: World, _| world.with(topic, 100, &[(1, 0), (2, 0)]);
            let world = (0..8).fold(World::of(4, 1, &[10_000]), piled);
            !world.plan(&goal).0.plan.moves.is_empty()
        };
        assert_eq!((is_moved("orders"), is_moved(TOPIC)), (true, moves_probe));
    }
}

#[test]
fn a_plan_that_was_asked_to_move_the_probe_says_why_it_does_not() {
    let spots = [(1, 0), (2, 0)];
    let snapshot =
        World::of(4, 1, &[10_000]).with(TOPIC, 1, &spots).with("orders", 1, &spots).snapshot();
    let is_told = |goal: Goal, topics: &[&str]| {
        let scope = Scope { topics: &|name| topics.contains(&name), ..Scope::default() };
        let findings = plan::propose(&snapshot, &goal, &scope).unwrap().findings;
        let warns =
            findings.iter().any(|it| it.code == "left-alone" && it.severity == Severity::Warning);
        let mut commands = findings.iter().flat_map(|it| &it.next).flat_map(|it| &it.command);
        let is_told = commands.any(|command| command.contains("probe --create"));
        assert_eq!(warns, is_told && topics == [TOPIC]);
        is_told
    };
    let factor = |factor| Goal::Replicas { factor: Some(factor) };
    assert!(is_told(factor(3), &[TOPIC]) && is_told(factor(3), &[TOPIC, "orders"]));
    assert!(!is_told(factor(3), &["orders"]) && !is_told(factor(2), &[TOPIC]));
    assert!(is_told(Goal::Leaders, &[TOPIC]) && !is_told(Goal::Leaders, &[TOPIC, "orders"]));
}

#[test]
fn a_repair_of_racks_keeps_the_probes_first_replica_even_if_it_is_out_of_sync() {
    let world = World::of(4, 2, &[10_000]).with(TOPIC, 1, &[(1, 0), (3, 0)]);
    let mut snapshot = world.snapshot();
    let partition = &mut crate::cluster::topics_of(&mut snapshot).list[0].partitions[0];
    partition.leader = Some(BrokerId(3));
    partition.isr.retain(|id| id.0 == 3);
    let (proposal, _) = super::world::checked(&snapshot, &Goal::Replicas { factor: None });
    let after = world.after(&proposal.plan);
    let replicas = after.replicas_of(TOPIC).next().unwrap();
    assert_eq!((replicas[0].0, after.racks(replicas)), (1, 2));
}
