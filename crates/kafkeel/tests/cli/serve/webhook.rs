//! What a webhook is told, and what becomes of posts that do not arrive.

use super::{api, await_looks, serve};
use crate::healthy_cluster;
use crate::support::hook::{Hook, TOKEN};
use crate::support::{await_series, eventually, kafkeel};

const PENDING: &str = "kafkeel_webhook_pending";

#[test]
fn a_finding_is_posted_with_its_evidence_and_next_command_and_closed_under_the_same_id() {
    let (cluster, hook) = (healthy_cluster(), Hook::start());
    let _served = serve(&cluster, &["--webhook", &hook.url]);
    cluster.edit(|state| state.fence(3));
    let opened = hook.await_event("opened", "under-replicated");
    let (text, finding) = (opened["text"].as_str().unwrap(), &opened["finding"]);
    let command = finding["next"].as_array().unwrap().iter().find_map(|it| it["command"].as_str());
    assert!(text.starts_with("*WARNING* in 127.0.0.1:") && text.contains("broker 3"), "{text}");
    assert!(text.contains(finding["evidence"][0].as_str().unwrap()), "{text}");
    assert!(text.contains(&format!("```{}```", command.unwrap())), "{text}");

    cluster.edit(|state| state.unfence(3));
    let closed = hook.await_event("closed", "under-replicated");
    assert!(closed["alert"] == opened["alert"] && closed["id"] != opened["id"], "{closed}");
    assert!(closed["text"].as_str().unwrap().starts_with("*RESOLVED*"), "{closed}");
    assert_eq!(hook.events_of("under-replicated"), ["opened", "closed"]);
}

#[test]
fn a_webhook_that_hangs_or_fails_stops_no_look_loses_no_post_and_is_never_named() {
    let (cluster, hook) = (healthy_cluster(), Hook::start());
    hook.answer_with(None);
    cluster.edit(|state| state.fence(3));
    let served = serve(&cluster, &["--webhook", &hook.url, "-vv"]);
    eventually(|| (hook.attempts() > 0).then_some(()).ok_or("no attempt"));
    await_looks(&served, 5);
    hook.answer_with(Some(503));
    let trouble = r#"kafkeel_findings{code="webhook-failed",severity="warning"}"#;
    await_series(&served, &[(trouble, Some(1))]);
    let shown = [api(&served, "status").to_string(), served.get("/").unwrap().1];
    assert!(shown.iter().all(|text| text.contains("HTTP 503") && !text.contains(TOKEN)));

    cluster.edit(|state| state.unfence(3));
    hook.answer_with(Some(200));
    hook.await_event("closed", "under-replicated");
    assert_eq!(hook.events_of("under-replicated"), ["opened", "closed"]);
    await_series(&served, &[(trouble, None), (PENDING, Some(0))]);
    let log = served.log();
    assert!(log.contains("cannot post to the webhook") && !log.contains(TOKEN), "{log}");
}

#[test]
fn a_body_that_is_refused_does_not_hold_up_the_next() {
    let (cluster, hook) = (healthy_cluster(), Hook::start());
    hook.answer_with(Some(400));
    cluster.edit(|state| state.fence(3));
    let served = serve(&cluster, &["--webhook", &hook.url]);
    await_series(
        &served,
        &[(r#"kafkeel_findings{code="webhook-failed",severity="warning"}"#, Some(1))],
    );
    hook.answer_with(Some(200));
    cluster.edit(|state| state.unfence(3));
    hook.await_event("closed", "under-replicated");
    assert_eq!(hook.events_of("under-replicated"), ["closed"]);
}

#[test]
fn neither_a_restart_nor_a_second_process_repeats_or_loses_a_post() {
    let (cluster, hook, folder) = (healthy_cluster(), Hook::start(), tempfile::tempdir().unwrap());
    let path = folder.path().join("history.db");
    let start = || serve(&cluster, &["--webhook", &hook.url, "--history", path.to_str().unwrap()]);
    hook.answer_with(Some(500));
    cluster.edit(|state| state.fence(3));
    let first = start();
    eventually(|| (hook.attempts() > 0).then_some(()).ok_or("no attempt"));
    drop(first);

    hook.answer_with(Some(200));
    let second = start();
    hook.await_event("opened", "under-replicated");
    await_series(&second, &[(PENDING, Some(0))]);
    let third = start();
    await_looks(&third, 3);
    drop(second);
    await_looks(&third, 3);
    cluster.edit(|state| state.unfence(3));
    hook.await_event("closed", "under-replicated");
    assert_eq!(hook.events_of("under-replicated"), ["opened", "closed"]);
    for file in ["history.db", "history.db-wal"] {
        let bytes = std::fs::read(folder.path().join(file)).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(TOKEN));
    }
}

#[test]
fn a_bad_url_is_refused_and_not_repeated() {
    let run = kafkeel(&["serve", "-b", "127.0.0.1:1", "--webhook", &format!("hooks/{TOKEN}")]);
    assert!(
        run.code == 3 && run.stderr.contains("a whole URL") && !run.stderr.contains(TOKEN),
        "{run:#?}"
    );
}
