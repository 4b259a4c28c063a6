//! The JSON in the history's table `webhooks`. It is a part of the history's format.

use std::collections::VecDeque;

use kafkeel_core::alerts::Alert;
use kafkeel_core::finding::{Code, Finding, Severity, Step, Subject};
use kafkeel_core::model::{BrokerId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::render::json;

#[derive(Default, Deserialize, Serialize)]
pub struct State {
    /// The id of the cluster that they are about, once it has been seen.
    pub cluster: Option<String>,
    pub open: Vec<StoredAlert>,
    /// Whole bodies, oldest first.
    pub unsent: VecDeque<String>,
}

#[derive(Deserialize, Serialize)]
pub struct StoredAlert {
    part: String,
    opened_ms: i64,
    returns: u32,
    code: String,
    severity: String,
    title: String,
    meaning: String,
    evidence: Vec<String>,
    /// Each action with its command.
    next: Vec<(String, Option<String>)>,
    partitions: usize,
    brokers: Vec<i32>,
    groups: Vec<String>,
}

impl StoredAlert {
    pub fn of(alert: &Alert) -> Self {
        let (finding, mut brokers, mut groups) = (alert.finding.clone(), Vec::new(), Vec::new());
        for subject in &alert.subjects {
            match subject {
                Subject::Broker(id) => brokers.push(id.0),
                Subject::Group(id) => groups.push(id.clone()),
                _ => {}
            }
        }
        Self {
            part: alert.part.clone(),
            opened_ms: alert.opened.0,
            returns: alert.returns,
            code: finding.code.to_owned(),
            severity: json::severity(finding.severity).to_owned(),
            title: finding.title,
            meaning: finding.meaning,
            evidence: finding.evidence,
            next: finding.next.into_iter().map(|step| (step.action, step.command)).collect(),
            partitions: finding.partitions,
            brokers,
            groups,
        }
    }

    /// `None` for a kind of finding that this kafkeel does not have.
    pub fn restored(&self) -> Option<Alert> {
        let code = Code::ALL.iter().find(|code| code.name() == self.code)?;
        let severities =
            [Severity::Notice, Severity::Warning, Severity::Unknown, Severity::Critical];
        let severity = severities.into_iter().find(|it| json::severity(*it) == self.severity)?;
        let brokers = self.brokers.iter().copied().map(BrokerId);
        let groups = self.groups.iter().cloned().map(Subject::Group);
        let next = self.next.iter().cloned().map(|(action, command)| Step { action, command });
        Some(Alert {
            part: self.part.clone(),
            finding: Finding {
                code: code.name(),
                severity,
                title: self.title.clone(),
                meaning: self.meaning.clone(),
                evidence: self.evidence.clone(),
                brokers: brokers.clone().collect(),
                partitions: self.partitions,
                next: next.collect(),
            },
            subjects: brokers.map(Subject::Broker).chain(groups).collect(),
            opened: Timestamp(self.opened_ms),
            returns: self.returns,
        })
    }
}
