//! The table of ACLs in docs/security.md, on a cluster that allows nothing else.

use std::collections::BTreeMap;
use std::thread;

use kafkeel_sandbox::{NodeId, Tool};
use serde_json::json;

use super::cases::Secured;
use super::sasl::{SASL_PLAINTEXT, login};
use crate::application::Applications;
use crate::support::stores::SECRET;
use crate::support::{Run, eventually};

const MANUAL: &str = include_str!("../../../../../docs/security.md");
/// The table's columns, as kafka-acls.sh names them.
const RESOURCES: [&str; 4] = ["--topic *", "--cluster", "--group *", "--transactional-id *"];
/// Each has a user of its name.
const COMMANDS: [(&str, &str); 13] = [
    ("health", ""),
    ("watch", "--timeout 1s"),
    ("can-stop", "1"),
    ("disks", ""),
    ("load", "--sample 1s"),
    ("snapshot", ""),
    ("plan", "balance"),
    ("producers", ""),
    ("transactions", ""),
    ("readers", "--sample 1s"),
    ("lag", ""),
    ("throttle", ""),
    ("apply", "move.json --yes --max-fill 100"),
];

pub fn users() -> impl Iterator<Item = &'static str> {
    COMMANDS.into_iter().map(|(name, _)| name).chain(["nobody"])
}

pub fn check(secured: &Secured) {
    // A group and an open transaction, so that there is something to be denied.
    let mut producer = Applications::on(&secured.cluster).start("hold", "orders", "checkout");
    let mut group = secured.cluster.start_java("Readers", &["commit:orders:billing:0:1"]);
    grant_what_is_documented(secured);
    producer.until(|line| line == "open");
    group.until(|line| line == "started");

    plan_a_move_between_dirs(secured);
    let is_denied = |run: &Run| run.code == 3 || run.stdout.contains("denied");
    for (command, args) in COMMANDS {
        await_run(secured, command, &format!("{command} {args}"), |run| !is_denied(run));
    }
    await_run(secured, "apply", "apply move.json --rollback --yes --max-fill 100", |run| {
        run.code == 0 && run.stderr.contains("denied: it needs Read on the group kafkeel-lease")
    });
    for (user, command, lack) in [
        ("nobody", "health", "lacks Describe on the topic *"),
        ("nobody", "disks", "needs Describe on the cluster"),
        ("disks", "health", "needs DescribeConfigs on the topic"),
        ("disks", "health", "needs DescribeConfigs on the cluster"),
        ("disks", "producers", "needs Read on the topic"),
        ("disks", "lag", "needs Describe on the group"),
        ("producers", "transactions", "ACLs may hide its transactional id"),
    ] {
        await_run(secured, user, command, |run| run.code == 3 && words(run).contains(lack));
    }

    let everyone = String::from_iter(users().map(|user| format!(" --deny-principal User:{user}")));
    add_acl(secured, &format!("--operation All --topic payroll {everyone}"));
    let names_it = |run: &Run| run.code == 3 && words(run).contains("lacks Describe on payroll");
    for command in ["health", "producers", "transactions"] {
        await_run(secured, command, command, names_it);
    }
    await_run(secured, "watch", "watch --timeout 1s", |run| run.code == 3);
    await_run(secured, "health", "health --topic orders", |run| run.code == 0);
    super::page::check(secured);
}

fn plan_a_move_between_dirs(secured: &Secured) {
    let mut dirs = secured.cluster.log_dirs(NodeId(1)).into_iter();
    let other = dirs.find(|dir| !dir.join("payroll-0").exists()).unwrap();
    let target = json!({"topic": "payroll", "partition": 0, "replicas": [1], "log_dirs": [other]});
    secured.stores.write("move.json", &json!({"version": 1, "partitions": [target]}).to_string());
}

fn grant_what_is_documented(secured: &Secured) {
    let mut principals = BTreeMap::<String, String>::new();
    for (command, _) in COMMANDS {
        let rows = MANUAL.lines().map(|line| Vec::from_iter(line.split('|').skip(1)));
        let mut rows = rows.filter(|cells| cells.len() > RESOURCES.len());
        let row = rows.find(|cells| cells[0].contains(&format!("`{command}`"))).unwrap();
        for (resource, cell) in RESOURCES.iter().zip(&row[1..]) {
            for operation in cell.split([',', ' ']).filter(|word| !word.is_empty()) {
                *principals.entry(format!("--operation {operation} {resource}")).or_default() +=
                    &format!(" --allow-principal User:{command}");
            }
        }
    }
    // All at once would starve the broker of a small machine.
    for pair in Vec::from_iter(principals).chunks(2) {
        thread::scope(|scope| {
            for (acl, principals) in pair {
                scope.spawn(move || add_acl(secured, &format!("{acl} {principals}")));
            }
        });
    }
}

fn add_acl(secured: &Secured, args: &str) {
    let args = ["--add"].into_iter().chain(args.split_whitespace());
    secured.cluster.run_tool(Tool::Acls, &Vec::from_iter(args));
}

/// ACLs reach the broker a moment after they are added.
#[track_caller]
fn await_run(secured: &Secured, user: &str, args: &str, is_awaited: impl Fn(&Run) -> bool) {
    let lines = [SASL_PLAINTEXT, &login("PLAIN", user, SECRET)];
    eventually(|| {
        let run = secured.kafkeel("plain", &lines, &Vec::from_iter(args.split_whitespace()));
        is_awaited(&run).then_some(()).ok_or((user, args, run))
    });
}

/// The report without its line breaks.
fn words(run: &Run) -> String {
    Vec::from_iter(run.stdout.split_whitespace()).join(" ")
}
