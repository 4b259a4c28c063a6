//! Several operators with kafkeel at once, and what they learn of each other.

use std::fs;

use kafkeel_formats::journal;
use serde_json::Value;

use super::stage::{HELD, LARGE, Stage, end_of};
use crate::support::eventually;

fn status(stage: &Stage, is_awaited: impl Fn(&Value) -> bool) -> Value {
    eventually(|| {
        let status = stage.cluster.kafkeel(&["apply", "--status", "-o", "json"]).json();
        if is_awaited(&status) { Ok(status) } else { Err(status) }
    })
}

pub fn of_two_runs_begun_together_one_is_told_who_holds_the_lease(stage: &Stage) {
    stage.witness.ask(&format!("create contested 1:2,2:1 1 {LARGE}"));
    let configs = stage.witness.configs();
    let files =
        [("contested-0", "1,3"), ("contested-1", "2,3")].map(|it| stage.targets(it.0, &[it]));
    let mut runs = Vec::from(files.each_ref().map(|file| stage.start(file, HELD)));
    let status = status(stage, |it| {
        it["progress"]["bytes"].as_u64() > Some(0) && it["copies"][0].is_object()
    });
    let winner = usize::from(status["lease"]["command"].as_str().unwrap().ends_with("-1"));
    assert_eq!(status["copies"][0]["partition"], winner);
    assert!(
        status["progress"]["seconds_left"].as_u64() > Some(60)
            && status["settings"][0]["in_use"] == true,
        "{status}"
    );

    stage.witness.ask("write contested");
    let (run, mut loser) = (runs.remove(winner), runs.remove(0));
    let (code, told) = (loser.code(), loser.seen.concat());
    assert!(code == 3 && told.contains(&files[winner]), "{told}");
    assert!(told.contains(status["lease"]["since"].as_str().unwrap()), "{told}");
    assert!(!fs::exists(format!("{}.journal", files[1 - winner])).unwrap());
    stage.witness.ask("set broker:5 leader.replication.throttled.rate 777");
    stage.witness.await_config("5 leader.replication.throttled.rate");
    let clear = stage.throttle("--clear --yes");
    assert!(clear.code == 3 && clear.stderr.contains("another run holds the lease"), "{clear:#?}");
    assert!(!stage.cluster.kafkeel(&["lag"]).stdout.contains("kafkeel-lease"));
    stage.witness.ask("unset broker:5 leader.replication.throttled.rate");

    stage.release(run, 0);
    stage.apply(&files[1 - winner], "");
    files.iter().for_each(|file| stage.assert_as_planned(file));
    stage.assert_configs(&configs);
}

pub fn a_killed_run_resumes_at_once_and_a_frozen_one_loses_its_lease(stage: &Stage) {
    let configs = stage.witness.configs();
    let file = stage.targets("killed.json", &[("contested-0", "1,2")]);
    let mut run = stage.start(&file, HELD);
    run.next_event("started");
    drop(run);
    stage.throttle("--rate 6kB/s --yes");
    let mut resumed = stage.start_as_typed(&file, "--sample 100ms");
    let summary = resumed.next_event("summary");
    assert!(summary["network_limit"] == 6000 && summary["is_refused"] == false, "{summary}");
    resumed.next_event("progress");
    assert!(resumed.seen.iter().any(|line| line.contains("disks-10GB.csv, as the run did")));

    resumed.signal("-STOP");
    status(stage, |it| it["lease"].is_null());
    let other = stage.targets("other.json", &[("contested-1", "2,1")]);
    let mut rival = stage.start(&other, &format!("{HELD} --alongside"));
    rival.next_event("started");
    resumed.signal("-CONT");
    assert!(end_of(&mut resumed, 1)["problems"][0].to_string().contains("other.json"));
    stage.release(rival, 0);
    // The raised rates are ours, and the rival leaves them if it ends while the other move runs.
    // The first run restores all but this one, which it never used.
    stage.witness.ask("unset broker:1 replica.alter.log.dirs.io.max.bytes.per.second");
    stage.apply(&file, "--throttle 100MB/s");
    stage.assert_as_planned(&file);
    stage.assert_configs(&configs);
}

pub fn a_deleted_journal_is_written_again_and_a_hangup_says_what_stays(stage: &Stage) {
    let configs = stage.witness.configs();
    let file = stage.targets("deleted.json", &[("contested-0", "1,3")]);
    let mut run = stage.start(&file, HELD);
    run.next_event("started");
    fs::remove_file(format!("{file}.journal")).unwrap();
    run.next_event("journal-restored");
    run.signal("-HUP");
    assert!(end_of(&mut run, 1)["throttled"].to_string().contains("contested"));
    let status = stage.cluster.kafkeel(&["apply", &file, "--status", "-o", "json"]);
    assert_eq!((status.code, status.alarms()), (1, vec!["run-unfinished".to_owned()]));
    stage.apply(&file, "--cancel");
    stage.assert_configs(&configs);
}

pub fn a_journal_of_version_1_resumes_and_restores_its_settings(stage: &Stage) {
    let configs = stage.witness.configs();
    let file = stage.targets("old.json", &[("contested-0", "1,3")]);
    let mut run = stage.start(&file, HELD);
    run.next_event("started");
    drop(run);
    let path = format!("{file}.journal");
    let records = journal::read(&path, &fs::read(&path).unwrap()).unwrap().records;
    let lines = records.iter().map(|record| journal::line(record, 0).unwrap());
    fs::write(&path, String::from_iter(lines)).unwrap();
    stage.apply(&file, "--throttle 100MB/s");
    stage.assert_as_planned(&file);
    stage.assert_configs(&configs);
}
