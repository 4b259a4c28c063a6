//! A running `kafkeel serve`, and what it answers. The benchmarks use it too.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

/// Each series as it is written, with its labels, and its value.
pub type Series = BTreeMap<String, f64>;

/// Dropping it is a `kill -9`.
pub struct Served {
    pub child: Child,
    pub url: String,
    log: Arc<Mutex<String>>,
}

impl Served {
    pub fn start(args: &[&str]) -> Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kafkeel"));
        command
            .args(["serve", "--listen", "127.0.0.1:0"])
            .args(args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::piped());
        command.env_remove("KAFKEEL_COMMAND_CONFIG").env_remove("KAFKEEL_METRICS_URL");
        command.env_remove("KAFKEEL_CLUSTER").env_remove("KAFKEEL_WEBHOOK");
        if !args.contains(&"--history") {
            command.arg("--no-history");
        }
        let mut served = Self { child: command.spawn()?, url: String::new(), log: Arc::default() };
        let (pipe, log) = (served.child.stderr.take().context("no pipe")?, Arc::clone(&served.log));
        let mut lines = BufReader::new(pipe).lines().map_while(Result::ok).inspect(move |line| {
            log.lock().iter_mut().for_each(|log| **log += &format!("{line}\n"));
        });
        let url = lines.find_map(|line| Some(line.split_once("serving on ")?.1.to_owned()));
        served.url = url.with_context(|| format!("it did not start: {}", served.log()))?;
        std::thread::spawn(move || lines.for_each(drop));
        Ok(served)
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        self.log.lock().map(|log| log.clone()).unwrap_or_default()
    }

    pub fn get(&self, path: &str) -> Result<(u16, String)> {
        get(&format!("{}{path}", self.url))
    }

    pub fn series(&self) -> Result<Series> {
        Ok(series(&self.get("/metrics")?.1))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub fn request(url: &str) -> Result<ureq::http::Response<ureq::Body>> {
    Ok(ureq::get(url).config().http_status_as_error(false).proxy(None).build().call()?)
}

pub fn get(url: &str) -> Result<(u16, String)> {
    let mut reply = request(url)?;
    Ok((reply.status().as_u16(), reply.body_mut().with_config().read_to_string()?))
}

pub fn series(text: &str) -> Series {
    let samples =
        text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    samples.filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?))).collect()
}
