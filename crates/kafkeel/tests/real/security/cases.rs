//! Properties files, each tried by kafkeel and by Kafka's TopicCommand.

use std::process::Command;

use kafkeel_sandbox::Tool;

use super::listeners::Listeners;
use crate::cluster::Cluster;
use crate::support::stores::{SECRET, Stores};
use crate::support::{Run, command};

/// Java retries a port of the wrong kind until these run out.
const GIVE_UP_SOON: &str = "request.timeout.ms=4000\ndefault.api.timeout.ms=4000";

pub struct Case {
    listener: &'static str,
    text: String,
    /// What kafkeel must say, if the file is wrong.
    error: Option<&'static str>,
}

pub fn works(listener: &'static str, lines: &[&str]) -> Case {
    Case { listener, text: lines.join("\n"), error: None }
}

pub fn fails(listener: &'static str, lines: &[&str], error: &'static str) -> Case {
    Case { error: Some(error), ..works(listener, lines) }
}

/// Clients run in the directory of the stores, so their files use relative paths.
pub struct Secured {
    pub cluster: Cluster,
    pub listeners: Listeners,
    pub stores: Stores,
}

impl Secured {
    /// kafkeel with a properties file of these lines, and with no `-b`.
    pub fn command(&self, name: &str, lines: &[&str], args: &[&str]) -> Command {
        self.stores.write(name, &lines.join("\n"));
        let mut command = command(args);
        command.args(["--command-config", name, "--request-timeout", "30s"]);
        command.current_dir(self.stores.dir()).env("KAFKA_PASSWORD", SECRET);
        command
    }

    pub fn kafkeel(&self, listener: &str, lines: &[&str], args: &[&str]) -> Run {
        let mut command = self.command("client.properties", lines, args);
        let run = Run::of(command.args(["-b", &self.listeners.address(listener)]));
        assert!(!format!("{run:?}").contains(SECRET), "{run:#?}");
        run
    }

    /// Both tools get `java_options`, as from `KAFKA_OPTS`.
    pub fn judge(&self, cases: &[Case], java_options: &[String]) {
        let log = self.run_topic_command(cases, java_options);
        let mut faults = Vec::new();
        for (number, Case { listener, text, error }) in cases.iter().enumerate() {
            let args = ["health", "-b", &self.listeners.address(listener)];
            let mut command = self.command("client.properties", &[text], &args);
            let run = Run::of(command.env("KAFKA_OPTS", java_options.join(" ")));
            let java = self.stores.read(&format!("{number}.properties.exit"));
            let is_right = match error {
                None => run.code == 0 && java == "0",
                Some(error) => run.code == 3 && run.stderr.contains(error) && java != "0",
            };
            if !is_right || format!("{run:?}").contains(SECRET) {
                faults.push(format!("{listener}: {error:?}\n{text}\nJava: {java}\n{run:?}"));
            }
        }
        assert!(faults.is_empty(), "{log}\n\n{}", faults.join("\n\n"));
    }

    /// Returns what it printed, less the stack traces.
    fn run_topic_command(&self, cases: &[Case], java_options: &[String]) -> String {
        let tool = self.cluster.tool(Tool::Topics);
        let mut java = self.cluster.java_with("security/ListTopics.java");
        // Java takes a TLS alert for the length of a reply, and tries to reserve 350 MB.
        java.arg("-Xmx256m").args(java_options);
        java.arg("ListTopics").arg(tool.get_args().last().unwrap());
        for (number, case) in cases.iter().enumerate() {
            let file = format!("{number}.properties");
            let limit = case.error.map_or("", |_| GIVE_UP_SOON);
            self.stores.write(&file, &format!("{limit}\n{}", case.text));
            java.args([self.listeners.address(case.listener), file]);
        }
        let run = Run::of(java.current_dir(self.stores.dir()).env("KAFKA_PASSWORD", SECRET));
        assert_eq!(run.code, 0, "{run:#?}");
        let lines = run.stdout.lines().chain(run.stderr.lines());
        Vec::from_iter(lines.filter(|line| line.contains("rror"))).join("\n")
    }
}
