//! The bodies of the fuzz targets, on good samples and on the fixtures.

#[path = "../../../../fuzz/src/lib.rs"]
mod fuzz;

use std::fs;

use crate::support::{fixture, fixtures};

type Target = fn(&[u8]) -> bool;

const JOURNAL: &str = r#"{"at_ms":1,"record":"begun","kafkeel_journal":1,"is_whole":true,"drained":[],"moves":[]}
{"at_ms":2,"rec"#;

fn targets() -> [(&'static str, Target, Vec<u8>); 9] {
    let pem = "-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n";
    [
        ("input", fuzz::input, fixture("snapshot-v1-consumers.json")),
        ("jaas", fuzz::jaas, r#"a.PlainLoginModule required username="a";"#.into()),
        ("journal", fuzz::journal, JOURNAL.into()),
        ("keystore", fuzz::keystore, pem.into()),
        ("plan", fuzz::plan, fixture("plan-v1.json")),
        ("prometheus", fuzz::prometheus, "kafka_server_replicamanager_produceridcount 7\n".into()),
        ("properties", fuzz::properties, fixture("properties/14-props-msk-iam.properties")),
        ("units", fuzz::units, "3.6 TiB".into()),
        ("web_config", fuzz::web_config, "tls_server_config:\n  cert_file: a.crt\n".into()),
    ]
}

#[test]
fn each_target_calls_its_body_which_accepts_a_good_sample() {
    let folder = fixtures().join("../../../../fuzz/fuzz_targets");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), targets().len());
    for (name, body, sample) in targets() {
        let source = fs::read_to_string(folder.join(format!("{name}.rs"))).unwrap();
        assert!(source.contains(&format!("kafkeel_fuzz::{name}(bytes)")), "{name}");
        assert!(body(&sample), "{name}");
    }
}

#[test]
fn every_body_survives_every_fixture() {
    let (mut paths, mut accepted) = (vec![fixtures()], 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let bytes = fs::read(path).unwrap();
            accepted += targets().iter().filter(|(_, body, _)| body(&bytes)).count();
        }
    }
    assert!(accepted > 50, "{accepted}");
}
