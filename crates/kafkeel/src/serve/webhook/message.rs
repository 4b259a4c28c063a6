//! The body of a post. Slack shows `text` and ignores the rest.

use kafkeel_core::alerts::{Alert, Change};
use kafkeel_core::finding::{Severity, Subject};
use kafkeel_core::model::Timestamp;
use kafkeel_core::words;
use serde_json::json;

use crate::history::{ClusterKey, sha256};
use crate::render::{instant, json, plain};

const EVIDENCE_LINES: usize = 8;
const ID_CHARS: usize = 16;

pub fn body(
    change: Change,
    alert: &Alert,
    name: &str,
    cluster: Option<&ClusterKey>,
    now: Timestamp,
) -> String {
    let id = |text: String| String::from_iter(sha256(&text).chars().take(ID_CHARS));
    let alert_id = id(format!("{name} {}", alert.opened.0));
    let groups = alert.subjects.iter().filter_map(|subject| match subject {
        Subject::Group(id) => Some(id),
        _ => None,
    });
    let body = json!({
        "version": json::VERSION,
        "id": id(format!("{alert_id} {}", now.0)),
        "alert": alert_id,
        "event": change.name(),
        "time": instant(now),
        "opened_at": instant(alert.opened),
        "cluster": name,
        "cluster_id": cluster.map(ClusterKey::id),
        "finding": json::findings(std::slice::from_ref(&alert.finding))[0],
        "groups": Vec::from_iter(groups),
        "text": text(change, alert, name, now),
    });
    body.to_string()
}

fn text(change: Change, alert: &Alert, name: &str, now: Timestamp) -> String {
    let (finding, name) = (&alert.finding, escaped(name));
    let title = escaped(&finding.title);
    if change == Change::Closed {
        let lasted = words::duration(now.since(alert.opened));
        return format!("*RESOLVED* in {name}, after {lasted}. It was: {title}");
    }
    if change == Change::Abandoned {
        return format!("*NO LONGER WATCHED* in {name}, since its cluster was replaced: {title}");
    }
    let severity = match finding.severity {
        Severity::Unknown => "COULD NOT TELL".to_owned(),
        other => json::severity(other).to_uppercase(),
    };
    let now = if change == Change::Changed { "Now " } else { "" };
    let mut lines =
        vec![format!("{now}*{severity}* in {name}: {title}"), escaped(&finding.meaning)];
    let evidence = words::first_lines(finding.evidence.iter().cloned(), EVIDENCE_LINES);
    lines.extend(evidence.iter().map(|line| format!("• {}", escaped(line))));
    for step in &finding.next {
        lines.push(format!("Next: {}", escaped(&step.action)));
        lines.extend(step.command.iter().map(|command| format!("```{}```", escaped(command))));
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// A group named `<!channel>` must not call everyone, and one with backticks must not end a block.
fn escaped(text: &str) -> String {
    let text = plain(text).replace("```", "'''");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use kafkeel_core::finding::{Code, Finding};

    use super::*;

    #[test]
    fn a_name_from_the_cluster_stays_text() {
        let finding = Finding::of(Code::GroupStuck, Severity::Warning, "group <!channel> is stuck")
            .shown_by(["a&b\n*CRITICAL*".to_owned()])
            .then_run("Look", "kafkeel lag -g '```<@U1>'".to_owned());
        let (part, subjects) = Default::default();
        let alert = Alert { part, finding, subjects, opened: Timestamp(0), returns: 0 };
        let text = text(Change::Opened, &alert, "east", Timestamp(0));
        assert!(text.starts_with("*WARNING* in east: group &lt;!channel&gt; is stuck\n• a&amp;b"));
        assert_eq!((text.lines().count(), text.matches("```").count()), (4, 2), "{text}");
        assert!(!text.contains('<'), "{text}");
    }
}
