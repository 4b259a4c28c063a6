//! A command that goes on running, read line by line.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use serde_json::Value;

use super::{PATIENCE, command};

pub struct Running {
    child: Child,
    /// Standard output and standard error together.
    lines: Receiver<String>,
    /// Every line read so far.
    pub seen: Vec<String>,
}

impl Running {
    pub fn start(args: &[&str]) -> Self {
        Self::of(&mut command(args))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        forward(child.stdout.take().unwrap(), sender.clone());
        forward(child.stderr.take().unwrap(), sender);
        Self { child, lines, seen: Vec::new() }
    }

    /// The lines from here to the first that `is_last`.
    #[track_caller]
    pub fn until(&mut self, is_last: impl Fn(&str) -> bool) -> &[String] {
        let (start, deadline) = (self.seen.len(), std::time::Instant::now() + PATIENCE);
        while self.seen.len() == start || !is_last(self.seen.last().unwrap()) {
            match self
                .lines
                .recv_timeout(deadline.saturating_duration_since(std::time::Instant::now()))
            {
                Ok(line) if std::time::Instant::now() < deadline => self.seen.push(line),
                other => panic!(
                    "{other:?} after {:#?}",
                    &self.seen[self.seen.len().saturating_sub(60)..]
                ),
            }
        }
        &self.seen[start..]
    }

    /// Waits for `serve` to say where it listens.
    #[track_caller]
    pub fn url(&mut self) -> String {
        let line = self.until(|line| line.contains("serving on ")).last().unwrap();
        line.rsplit(' ').next().unwrap().to_owned()
    }

    /// Writes a line to its standard input, which must be a pipe.
    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// As Ctrl-C does.
    pub fn interrupt(&self) {
        self.signal("-INT");
    }

    pub fn signal(&self, signal: &str) {
        let kill = Command::new("kill").args([signal, &self.child.id().to_string()]).status();
        assert!(kill.unwrap().success());
    }

    pub fn close_input(&mut self) {
        self.child.stdin = None;
    }

    pub fn skip_what_is_printed(&mut self) {
        self.seen.extend(self.lines.try_iter());
    }

    /// The JSON events so far.
    pub fn events(&self) -> Vec<Value> {
        self.seen.iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The next JSON event of this kind.
    #[track_caller]
    pub fn next_event(&mut self, kind: &str) -> Value {
        let wanted = format!(r#""event":"{kind}""#);
        serde_json::from_str(self.until(|line| line.contains(&wanted)).last().unwrap()).unwrap()
    }

    /// Waits for the end, and gives the exit code.
    pub fn code(&mut self) -> i32 {
        let status = super::eventually(|| self.child.try_wait().unwrap().ok_or("it still runs"));
        self.seen.extend(self.lines.iter());
        status.code().unwrap()
    }
}

fn forward(stream: impl Read + Send + 'static, sender: Sender<String>) {
    thread::spawn(move || {
        BufReader::new(stream).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
