//! Reads the program's own source, to keep the shape that ARCHITECTURE.md describes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

/// Each match in a crate's code, with the path of its file. Comments and tests are left out.
fn matches(crate_name: &str, pattern: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(crate_name).join("src");
    let (pattern, mut paths, mut found) =
        (Regex::new(pattern).unwrap(), vec![root.clone()], vec![]);
    while let Some(path) = paths.pop() {
        let name = path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        if path.is_dir() {
            paths.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        } else if name.ends_with(".rs") && !name.ends_with("tests.rs") {
            let source = fs::read_to_string(&path).unwrap();
            let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            let hits = code.flat_map(|line| pattern.find_iter(line));
            found.extend(hits.map(|hit| (name.clone(), hit.as_str().to_owned())));
        }
    }
    found.sort();
    found
}

fn files(crate_name: &str, pattern: &str) -> Vec<String> {
    let names = matches(crate_name, pattern).into_iter().map(|(name, _)| name);
    Vec::from_iter(BTreeSet::from_iter(names))
}

#[test]
fn only_the_driver_holds_a_writer() {
    assert_eq!(files("kafkeel", r"\bWriter\b"), ["ops/driver.rs"]);
}

#[test]
fn every_command_that_runs_an_operation_takes_the_lease() {
    assert_eq!(
        files("kafkeel", r"driver\.run\("),
        files("kafkeel", r"driver\.(begin|take_lease)\(")
    );
}

#[test]
fn only_the_poller_and_the_driver_look_again() {
    let waits = r"(time|thread)::(sleep|interval)|sleep_until|park_timeout|\.poll\(";
    assert_eq!(files("kafkeel", waits), ["monitor/poller.rs", "ops/driver.rs"]);
    // Core's loop is the only other caller. This one pause lies between the looks that measure writes.
    assert_eq!(files("kafkeel", r"\.sleep\("), ["commands/apply/sample.rs"]);
}

#[test]
fn the_binary_makes_findings_only_about_itself() {
    let made = matches("kafkeel", r"Finding::(of|new)\([\w:]*");
    assert_eq!(
        Vec::from_iter(made.iter().map(|(_, call)| call)),
        [
            "Finding::of(Code::HistoryFailed",
            "Finding::of(Code::WebhookFailed",
            "Finding::of(Code::NotFound"
        ]
    );
}

#[test]
fn the_binary_holds_no_threshold() {
    // Zero and one tell none from some and one from many. These files check the range of a
    // flag, leave out a table of one row, round a rate and fit a column.
    let compared = r" (<|<=|>|>=) ([2-9]|1[\d_]|\d+\.\d*[1-9])";
    assert_eq!(
        files("kafkeel", compared),
        ["args/mod.rs", "report/disks/text.rs", "report/readers/text.rs", "tui/panels.rs"]
    );
    // A new line here must be about the terminal, HTTP or a file. One that judges Kafka is core's.
    let named = matches("kafkeel", r"const \w+: (Duration|f64|u64)");
    let named = named.iter().map(|(file, line)| format!("{file}: {line}\n"));
    insta::assert_snapshot!(String::from_iter(named));
}

#[test]
fn no_code_is_spelled_out_or_compared_as_text() {
    for name in ["core", "client", "kafkeel"] {
        let spelled = r#"Finding::new\(|\.(code|text) [!=]= "|\.text\.(contains|starts_with)\(""#;
        assert_eq!(matches(name, spelled), [], "in {name}");
    }
}
