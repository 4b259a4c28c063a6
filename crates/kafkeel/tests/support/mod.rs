//! Runs the real binary, as a user would.

// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod balancer;
pub mod browser;
pub mod hook;
pub mod raw_producer;
mod running;
pub mod served;
pub mod stores;
pub mod web_security;

use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

#[allow(unused_imports)]
pub use running::Running;
use serde_json::Value;

/// Far beyond any honest wait, so that a slow machine never fails a test.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The binary, out of reach of the developer's own cluster settings.
pub fn command(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kafkeel"));
    command.args(args).env_remove("KAFKEEL_BOOTSTRAP_SERVER").env_remove("KAFKEEL_COMMAND_CONFIG");
    command.env_remove("KAFKEEL_CLUSTER");
    command.env("AWS_EC2_METADATA_DISABLED", "true");
    command.env_remove("KAFKEEL_TOKEN_COMMAND").env_remove("KAFKA_OPTS");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn kafkeel(args: &[&str]) -> Run {
    Run::of(&mut command(args))
}

pub fn piped(input: impl AsRef<[u8]>, args: &[&str]) -> Run {
    Run::with_input(&mut command(args), input.as_ref())
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        Self::from(command.output().unwrap())
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            // The command may refuse the input before it has all been written.
            scope.spawn(move || stdin.write_all(input));
            Self::from(child.wait_with_output().unwrap())
        })
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The message of a JSON error, which is all that standard output may hold.
    #[track_caller]
    pub fn error(&self) -> String {
        let message = self.json()["error"].as_str().unwrap_or_default().to_owned();
        let whole = serde_json::json!({"version": 1, "verdict": "unknown", "error": message});
        assert_eq!(self.json(), whole);
        message
    }

    /// The codes of the findings above a notice, worst first.
    #[track_caller]
    pub fn alarms(&self) -> Vec<String> {
        let report = self.json();
        let findings = report["findings"].as_array().unwrap().iter();
        let alarms = findings.filter(|finding| finding["severity"] != "notice");
        alarms.map(|finding| finding["code"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn finding(&self, code: &str) -> Value {
        let report = self.json();
        let found = report["findings"].as_array().unwrap().iter().find(|each| each["code"] == code);
        found.unwrap_or_else(|| panic!("no finding {code}: {self:#?}")).clone()
    }

    /// The value of `--accept-unknown` that the findings offer.
    #[track_caller]
    pub fn offered_gaps(&self) -> String {
        let report = self.json();
        let steps = report["findings"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|each| each["next"].as_array().unwrap());
        let mut commands =
            steps.filter(|step| step["action"].as_str().unwrap().contains("--accept-unknown"));
        let command =
            commands.next().unwrap_or_else(|| panic!("nothing is offered: {self:#?}"))["command"]
                .as_str()
                .unwrap();
        command.split(' ').skip_while(|word| *word != "--accept-unknown").nth(1).unwrap().to_owned()
    }
}

impl From<std::process::Output> for Run {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        let (stdout, stderr) = (text(output.stdout), text(output.stderr));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

/// Repeats `attempt` until it gives `Ok`. Its last `Err` explains a failure.
#[track_caller]
pub fn eventually<T, E: std::fmt::Debug>(mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) => assert!(Instant::now() < deadline, "gave up waiting: {last:#?}"),
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// An attempt for [`eventually`] that shows both sides if it never succeeds.
pub fn is_as_expected<T: PartialEq + std::fmt::Debug>(
    found: T,
    expected: &T,
) -> Result<(), String> {
    if found == *expected { Ok(()) } else { Err(format!("found {found:?}, expected {expected:?}")) }
}

/// The first scrape in which each series has its value, or with `None` is absent.
#[track_caller]
pub fn await_series(served: &served::Served, expected: &[(&str, Option<i64>)]) -> served::Series {
    eventually(|| {
        let all = served.series().unwrap();
        let found =
            expected.iter().map(|(name, _)| (*name, all.get(*name).map(|value| *value as i64)));
        is_as_expected(Vec::from_iter(found), &expected.to_vec()).map(|()| all)
    })
}

/// A file of the directory `deploy`.
pub fn deployed(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy").join(name)
}
