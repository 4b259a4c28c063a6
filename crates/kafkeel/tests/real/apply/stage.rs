//! A cluster for a chain of scenarios, and the steps and checks that they share.

use std::collections::BTreeSet;
use std::fs;

use kafkeel_sandbox::{NodeId, Spec};
use serde_json::{Value, json};

use crate::cluster::{Cluster, properties};
use crate::support::{Run, Running, eventually};
use crate::witness::Witness;

/// A partition of [`LARGE`] kilobytes takes minutes at this rate, so its move stays open.
pub const HELD: &str = "--throttle 5kB/s --per-broker 9 --per-disk 9";
pub const LARGE: u32 = 2000;

pub struct Stage {
    pub witness: Witness,
    pub cluster: Cluster,
}

impl Stage {
    /// Four brokers on one rack, with two disks each.
    pub fn up(spec: Spec) -> Self {
        Self::of(Spec { brokers: 4, racks: 1, ..spec })
    }

    pub fn of(mut spec: Spec) -> Self {
        // Any throttle lets one fetch through in each window, so both are kept small.
        spec.broker_properties.extend(properties(&[
            ("replica.fetch.max.bytes", "16384"),
            ("replication.quota.window.num", "3"),
            ("replica.fetch.backoff.ms", "100"),
            ("replica.fetch.wait.max.ms", "200"),
        ]));
        let cluster = Cluster::up(&spec, &[]);
        Self { witness: Witness::of(&cluster), cluster }
    }

    pub fn play(&self, scenarios: &[fn(&Self)]) {
        scenarios.iter().for_each(|scenario| scenario(self));
        let counts = self.witness.ask("read-back");
        let (acknowledged, lost) = (counts[0].parse::<u32>().unwrap(), &counts[1]);
        assert!(acknowledged > 200 && lost == "0", "{lost} of {acknowledged} records are lost");
    }

    /// Creates a topic with min ISR 1, and writes the numbered records to it from now on.
    pub fn topic(&self, name: &str, replicas: &str, kilobytes: u32) {
        self.witness.ask(&format!("create {name} {replicas} 1 {kilobytes}"));
        self.witness.ask(&format!("write {name}"));
    }

    pub fn dir(&self, broker: i32, index: usize) -> String {
        self.cluster.log_dirs(NodeId(broker))[index].display().to_string()
    }

    /// A disk table, so that the machine's own disk decides nothing.
    pub fn disks(&self, capacity: &str) -> String {
        let rows = (1..=self.cluster.brokers().len() as i32)
            .flat_map(|id| [0, 1].map(|at| format!("{id},,{},{capacity}\n", self.dir(id, at))));
        let table = format!("broker,rack,log_dir,capacity\n{}", String::from_iter(rows));
        self.cluster.write_file(&format!("disks-{capacity}.csv"), &table)
    }

    /// Returns the file of a plan that has something to do.
    #[track_caller]
    pub fn plan(&self, name: &str, args: &str) -> String {
        let (file, disks) = (self.cluster.write_file(name, ""), self.disks("60MB"));
        fs::remove_file(&file).unwrap();
        eventually(|| {
            let common = [&disks, "--out", &file, "-o", "json"];
            let run = self.cluster.kafkeel(&[&["plan"][..], &words(args), &common].concat());
            (run.code <= 1).then_some(()).ok_or(run)
        });
        let plan = document(&file);
        assert!(plan["partitions"] != json!([]) || plan["kafkeel"]["kind"] == "filler", "{plan}");
        file
    }

    /// Plain reassignment JSON. `1/0,2` is the first dir of broker 1, and any dir of broker 2.
    pub fn targets(&self, name: &str, targets: &[(&str, &str)]) -> String {
        let partitions = targets.iter().map(|(partition, places)| {
            let (topic, id) = partition.rsplit_once('-').unwrap();
            let place = |each: &str| {
                let broker: i32 = each[..1].parse().unwrap();
                (broker, each.get(2..).map_or("any".into(), |at| self.dir(broker, at.parse().unwrap())))
            };
            let (replicas, dirs): (Vec<_>, Vec<_>) = places.split(',').map(place).unzip();
            json!({"topic": topic, "partition": id.parse::<u32>().unwrap(), "replicas": replicas, "log_dirs": dirs})
        });
        let document = json!({"version": 1, "partitions": Vec::from_iter(partitions)});
        self.cluster.write_file(name, &document.to_string())
    }

    pub fn start(&self, file: &str, args: &str) -> Running {
        self.start_as_typed(file, &format!("{} --sample 100ms {args}", self.disks("10GB")))
    }

    pub fn start_as_typed(&self, file: &str, args: &str) -> Running {
        let seeds = self.cluster.bootstrap();
        let common = ["apply", file, "-b", &seeds, "--yes", "-o", "json"];
        Running::start(&[&common[..], &words(args)].concat())
    }

    /// The summary of a dry run, which must exit with `code`.
    #[track_caller]
    pub fn dry_run(&self, file: &str, args: &str, code: i32) -> Run {
        let run = self
            .cluster
            .kafkeel(&[&["apply", file, "--dry-run", "-o", "json"][..], &words(args)].concat());
        assert_eq!(run.code, code, "{run:#?}");
        run
    }

    /// Runs to the end, which must be a success, and returns that event.
    #[track_caller]
    pub fn apply(&self, file: &str, args: &str) -> Value {
        end_of(&mut self.start(file, args), 0)
    }

    /// The run must be refused, with this finding first.
    #[track_caller]
    pub fn refuses(&self, file: &str, disks: &str, code: &str) -> String {
        // Amid faults the last run may have failed to give back its lease, which then lapses.
        let run = eventually(|| {
            let run =
                self.cluster.kafkeel(&["apply", file, &self.disks(disks), "--yes", "-o", "json"]);
            let is_early = code != "lease-held" && run.stdout.contains(r#""code":"lease-held""#);
            if is_early { Err(run) } else { Ok(run) }
        });
        assert!(run.code == 3 && run.alarms()[0] == code, "{run:#?}");
        assert!(!fs::exists(format!("{file}.journal")).unwrap());
        run.finding(code)["evidence"].to_string()
    }

    pub fn throttle(&self, args: &str) -> Run {
        self.cluster.kafkeel(&[&["throttle", "-o", "json"][..], &words(args)].concat())
    }

    /// Lets a held run go at full speed, and returns its last event.
    #[track_caller]
    pub fn release(&self, mut run: Running, code: i32) -> Value {
        let raised = self.throttle("--rate 100MB/s --yes");
        assert!(raised.stderr.contains("100 MB/s"), "{raised:#?}");
        end_of(&mut run, code)
    }

    /// Every partition of the file is on its brokers and named disks, in sync and rightly led.
    #[track_caller]
    pub fn assert_as_planned(&self, file: &str) {
        assert_eq!(self.witness.ask("moving"), [""; 0]);
        for target in document(file)["partitions"].as_array().unwrap() {
            let replicas: Vec<i64> = serde_json::from_value(target["replicas"].clone()).unwrap();
            self.witness.await_partition(&crate::producer::name(target), |found| {
                let is_placed = |(at, id)| {
                    let dir = target["log_dirs"][at].as_str().unwrap_or("any");
                    found.dirs.get(id).is_some_and(|held| dir == "any" || held == dir)
                };
                (&found.replicas, found.leader, found.isr.len())
                    == (&replicas, replicas[0], replicas.len())
                    && replicas.iter().enumerate().all(is_placed)
                    && !found.has_future
            });
        }
    }

    #[track_caller]
    pub fn assert_configs(&self, before: &BTreeSet<String>) {
        eventually(|| {
            let changed =
                Vec::from_iter(self.witness.configs().symmetric_difference(before).cloned());
            changed.is_empty().then_some(()).ok_or(changed)
        });
    }

    /// Each partition and broker for which a copy between dirs was ever begun, by the brokers' logs.
    pub fn copies_between_dirs(&self) -> BTreeSet<(String, i64)> {
        let mut copies = BTreeSet::new();
        for node in self.cluster.status().unwrap() {
            let log = fs::read_to_string(&node.log).unwrap();
            let created = log.lines().filter(|line| line.contains("-future "));
            let names = created.filter_map(|line| {
                line.split_once("Created log for partition ")?.1.split(' ').next()
            });
            copies.extend(names.map(|name| (name.to_owned(), node.id.0.into())));
        }
        copies
    }
}

/// The last event of a run that must exit with `code`.
#[track_caller]
pub fn end_of(run: &mut Running, code: i32) -> Value {
    let end = run.next_event("end");
    assert_eq!((run.code(), &end["is_done"]), (code, &(code == 0).into()), "{:#?}", run.seen);
    end
}

pub fn document(file: &str) -> Value {
    serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap()
}

fn words(args: &str) -> Vec<&str> {
    args.split_whitespace().collect()
}
