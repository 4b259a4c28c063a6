//! The search for a plan. Each goal changes a [`Layout`], and [`order`] turns that into moves.
//!
//! Every limit here counts steps and never time, and every random choice is seeded, so equal
//! inputs give equal plans on any machine.

mod balance;
mod caveats;
mod demote;
mod drain;
mod exhaustive;
mod input;
mod inventory;
mod layout;
mod leaders;
mod level;
mod order;
mod placing;
mod probe_topic;
mod relocate;
mod replicas;
mod shares;
mod spread;
mod topic_leaders;
mod traffic;

use std::cmp::Reverse;

use super::{Aims, Figures, Goal, Kind, Move, Plan, Proposal, Refusal, Scope};
use crate::finding::Finding;
use crate::model::{Place, Snapshot};
use crate::probe::is_probe;
use input::Input;
use layout::Layout;

/// What a goal's search found.
struct Solution {
    moves: Vec<Move>,
    findings: Vec<Finding>,
    lower_bound: Option<u64>,
    /// The brokers and dirs that will hold nothing.
    emptied: Vec<Place>,
    figures: Option<Figures>,
}

pub fn propose(snapshot: &Snapshot, goal: &Goal, scope: &Scope<'_>) -> Result<Proposal, Refusal> {
    solve(snapshot, goal, scope, &Aims::default()).map(|(proposal, _)| proposal)
}

/// Like [`propose`], with traffic and other aims. The figures are there if traffic is given. A
/// balance and a plan of leaders say so if it is not.
pub fn propose_with(
    snapshot: &Snapshot,
    goal: &Goal,
    scope: &Scope<'_>,
    aims: &Aims<'_>,
) -> Result<(Proposal, Option<Figures>), Refusal> {
    let (mut proposal, figures) = solve(snapshot, goal, scope, aims)?;
    let is_for_evenness = !aims.per_topic && aims.demoted.is_none();
    if aims.traffic.is_none() && matches!(goal, Goal::Balance(_) | Goal::Leaders) && is_for_evenness
    {
        proposal.findings.push(traffic::not_given());
    }
    Ok((proposal, figures))
}

fn solve(
    snapshot: &Snapshot,
    goal: &Goal,
    scope: &Scope<'_>,
    aims: &Aims<'_>,
) -> Result<(Proposal, Option<Figures>), Refusal> {
    let topics = input::topics(snapshot)?;
    let moves_probe = probe_topic::is_moved_by(goal, &topics);
    let in_scope = |name: &str| (scope.topics)(name) && (moves_probe || !is_probe(name));
    let input =
        Input { snapshot, topics: &topics, scope: Scope { topics: &in_scope, ..*scope }, aims };
    let (kind, mut solution) = match goal {
        Goal::Balance(balance) => (Kind::Balance, balance::solve(&input, balance)?),
        Goal::Drain(drain) => (Kind::Drain, drain::solve(&input, drain)?),
        Goal::Replicas { factor } => (Kind::Replicas, replicas::solve(&input, *factor)?),
        Goal::Leaders => match aims.demoted {
            Some(brokers) => (Kind::Leaders, demote::solve(&input, brokers)?),
            None => (Kind::Leaders, leaders::solve(&input)?),
        },
        Goal::Spread { topic } => (Kind::Spread, spread::solve(&input, topic)?),
        Goal::Relocate(relocate) => (Kind::Relocate, relocate::solve(&input, relocate)?),
    };
    if !moves_probe {
        solution.findings.extend(probe_topic::left_alone(snapshot, goal, &topics, scope));
    }
    solution.findings.sort_by_key(|finding| Reverse(finding.severity));
    let plan = Plan {
        kind,
        cluster_id: snapshot.cluster_id.clone(),
        moves: solution.moves,
        allows_fewer_racks: matches!(goal, Goal::Drain(drain) if drain.allows_fewer_racks),
        filler: None,
        drained: solution.emptied,
    };
    Ok((
        Proposal { plan, findings: solution.findings, lower_bound: solution.lower_bound },
        solution.figures,
    ))
}

impl Solution {
    /// Orders the moves, which may withdraw some, and only then has `judge` say what is missed.
    fn of(
        input: &Input<'_>,
        layout: &mut Layout<'_>,
        judge: impl FnOnce(&Layout<'_>) -> Vec<Finding>,
    ) -> Self {
        let (moves, withdrawn) = order::moves(layout);
        let mut findings = judge(layout);
        findings.extend(caveats::of(input, layout, &moves, withdrawn));
        findings.extend(traffic::caveats(input, layout, &findings));
        Self {
            moves,
            findings,
            lower_bound: None,
            emptied: Vec::new(),
            figures: traffic::figures(input, layout),
        }
    }

    fn bounded_by(self, bytes: i64) -> Self {
        Self { lower_bound: u64::try_from(bytes).ok(), ..self }
    }
}
