//! Which plans move the probe's topic. Each broker must go on leading one of its partitions.

use crate::command::Commands;
use crate::finding::{Code, Finding, Severity};
use crate::model::{Snapshot, Topics};
use crate::plan::{Goal, Scope};
use crate::probe::{TOPIC, is_probe};

/// A plan for evenness leaves it alone. A cluster that shrinks must still be able to move it, and to
/// lower its factor first. A repair of racks keeps each first replica.
pub(super) fn is_moved_by(goal: &Goal, topics: &Topics) -> bool {
    match goal {
        Goal::Balance(_) | Goal::Leaders => false,
        Goal::Replicas { factor } => {
            let mut partitions = topics.get(TOPIC).into_iter().flat_map(|it| &it.partitions);
            factor.is_none_or(|factor| partitions.any(|it| it.target().count() > factor))
        }
        Goal::Drain(_) | Goal::Spread { .. } | Goal::Relocate(_) => true,
    }
}

/// For a goal that does not move it. It is said only if the topic alone was chosen, or if it stays
/// under the factor that was asked for.
pub(super) fn left_alone(
    snapshot: &Snapshot,
    goal: &Goal,
    topics: &Topics,
    scope: &Scope<'_>,
) -> Option<Finding> {
    let partitions = &topics.get(TOPIC).filter(|_| (scope.topics)(TOPIC))?.partitions;
    let is_alone = topics.list.iter().all(|it| is_probe(&it.name) || !(scope.topics)(&it.name));
    let is_missed = match goal {
        Goal::Replicas { factor: Some(factor) } => {
            partitions.iter().any(|it| it.target().count() < *factor)
        }
        _ => is_alone,
    };
    // With no other topic to plan for, the goal must not be called met.
    let severity = if is_alone { Severity::Warning } else { Severity::Notice };
    let title = format!("the topic {TOPIC} is left alone");
    let finding = Finding::of(Code::LeftAlone, severity, title)
        .means("Each broker must go on leading one of its partitions, so no plan evens it out or raises its factor.")
        .then_run(
            "Let the probe place it. That gives it up to three replicas.",
            Commands::new(&snapshot.origin).kafkeel("probe --create"),
        );
    is_missed.then(|| finding.on_partitions(partitions.len()))
}
