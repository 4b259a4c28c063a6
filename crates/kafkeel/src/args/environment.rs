//! Gives the Kerberos library its settings, which it takes only from the environment.
//!
//! A process cannot safely change its own environment, so it starts again with the right one.

use std::convert::Infallible;
use std::env;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use kafkeel_client::Identity;

/// Returns only if `variables` are set already, or on failure. `files` have been read so far.
pub fn ensure(variables: &[(&str, String)], files: &[Option<PathBuf>]) -> Result<()> {
    if variables.iter().all(|(name, value)| env::var(name).as_ref() == Ok(value)) {
        return Ok(());
    }
    // A pipe would be empty the second time, and empty settings mean plaintext.
    if let Some(pipe) = files.iter().flatten().find(|path| path.exists() && !path.is_file()) {
        let settings =
            Vec::from_iter(variables.iter().map(|(name, value)| format!("{name}={value}")));
        bail!(
            "this Kerberos login must read {} twice. Give a plain file, or export {}",
            pipe.display(),
            settings.join(" ")
        );
    }
    match start_again(variables).context("kafkeel cannot start again with its Kerberos settings")? {}
}

/// The same for several logins, which share the one environment.
pub fn ensure_all(logins: &[Arc<Identity>], files: &[Option<PathBuf>]) -> Result<()> {
    let mut needs = logins.iter().map(|login| login.environment()).filter(|it| !it.is_empty());
    let first = needs.next().unwrap_or_default();
    if needs.any(|other| other != first) {
        bail!(
            "these clusters have different Kerberos logins, and a process can have only one. Run \
             a kafkeel serve for each login"
        );
    }
    ensure(first, files)
}

fn start_again(variables: &[(&str, String)]) -> std::io::Result<Infallible> {
    let mut same = Command::new(env::current_exe()?);
    Err(same.args(env::args_os().skip(1)).envs(variables.iter().cloned()).exec())
}
