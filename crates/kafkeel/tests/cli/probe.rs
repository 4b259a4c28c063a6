//! The probe on a cluster that fails it. The fake broker takes no records.

use kafkeel_fake::{ApiKey, FakeCluster, Fault};

use crate::healthy_cluster;
use crate::support::{Running, kafkeel};

#[test]
fn an_outage_in_the_middle_of_a_sample_is_reported() {
    let cluster = FakeCluster::start(1).unwrap();
    cluster.edit(|state| state.add_topic("kafkeel-probe", 1, 1, 1));
    let mut probe = Running::start(&["probe", "-v", "-b", &cluster.bootstrap(), "--sample", "5s"]);
    probe.until(|line| line.contains("probing for"));
    cluster.refuse(1);
    probe.until(|line| line.contains("looked at the cluster") && line.contains("error="));
    cluster.accept(1).unwrap();
    assert_ne!(probe.code(), 0);
    assert!(probe.seen.concat().contains("failed during the sample"), "{:#?}", probe.seen);
}

#[test]
fn nothing_is_created_while_the_running_reassignments_are_unknown() {
    let cluster = healthy_cluster();
    for id in 1..=3 {
        cluster.set_fault(id, Some(ApiKey::ListPartitionReassignments), Fault::Error(31));
    }
    let run = kafkeel(&["probe", "--create", "--yes", "-b", &cluster.bootstrap()]);
    assert!(run.code == 3 && run.stderr.contains("running reassignments are unknown"), "{run:#?}");
    assert!(cluster.requests().iter().all(|request| request.api != ApiKey::CreateTopics));
}
