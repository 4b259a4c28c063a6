//! Prometheus text, written from the present facts, so that what is gone or unknown is absent.

mod flows;
mod jmx_exporter;
mod kafka_exporter;
mod names;
mod own;
mod probe;
mod text;

use std::io::{self, Write};
use std::sync::Arc;

use kafkeel_core::model::{Snapshot, Topic};

use super::facts::Facts;
use super::{Config, Watched};
use text::{Scope, Text};

/// Writes some metrics of one cluster.
type Section = fn(&mut Text<'_>, &Config, &Facts) -> io::Result<()>;

const OPTIONAL: [Section; 3] = [
    probe::write,
    |text, config, facts| match config.has_kafka_exporter {
        true => kafka_exporter::write(text, config, facts),
        false => Ok(()),
    },
    |text, config, facts| match config.has_jmx_exporter {
        true => jmx_exporter::write(text, config, facts),
        false => Ok(()),
    },
];

pub fn write(out: &mut dyn Write, clusters: &[Arc<Watched>]) -> io::Result<()> {
    let clusters = Vec::from_iter(clusters.iter().map(|watched| (watched, watched.facts())));
    for section in own::SECTIONS.into_iter().chain(flows::SECTIONS).chain(OPTIONAL) {
        let pass = |out: &mut dyn Write, scope: Scope| {
            clusters.iter().try_fold(scope, |scope, (watched, facts)| {
                let mut text = Text::new(out, scope);
                watched.label().inspect(|name| text.add_label("cluster", name));
                section(&mut text, &watched.config, facts).map(|()| text.into_scope())
            })
        };
        let first = if clusters.len() == 1 { Scope::All } else { Scope::List(Vec::new()) };
        let Scope::List(metrics) = pass(out, first)? else { continue };
        for metric in metrics {
            Text::new(out, Scope::All).metric(metric)?;
            pass(out, Scope::Only(metric.name))?;
        }
    }
    Ok(())
}

fn topics<'a>(config: &Config, snapshot: &'a Snapshot) -> Vec<&'a Topic> {
    let all = snapshot.known_topics();
    all.filter(|topic| config.check.topics.accepts(&topic.name)).collect()
}
