//! Plans leave the probe's topic alone, unless the cluster shrinks.

use kafkeel_core::model::BrokerId;
use kafkeel_core::plan::{Drain, Goal};
use kafkeel_core::probe::TOPIC;

use super::world::{World, balance};

#[test]
fn only_a_drain_or_a_lower_factor_moves_the_probe() {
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
