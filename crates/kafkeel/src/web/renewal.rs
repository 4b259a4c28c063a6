//! Follows the web configuration and its certificates as they change, and keeps the last good ones.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::files::Files;
use super::policy::{Origin, Policy};
use crate::mutex::lock;
use crate::render;

/// A fault may pass with no change to any file, as when a certificate's first day comes.
const RETRY: Duration = Duration::from_secs(5);

pub(super) struct Renewing {
    origin: Origin,
    state: Mutex<State>,
}

struct State {
    policy: Arc<Policy>,
    files: Files,
    /// When the files were last refused, and why.
    refusal: Option<(Instant, String)>,
}

impl Renewing {
    pub fn new(origin: Origin) -> Result<Self> {
        let mut files = Files::default();
        let policy = Arc::new(Policy::load(&origin, &mut files)?);
        if let Origin::File(_) = origin
            && policy.protections().iter().all(|(_, is_on)| !is_on)
        {
            let name = origin.name();
            render::note(&format!("{name} asks for neither TLS nor a login, so anyone may read"));
        }
        if let Some(tls) = &policy.tls {
            tls.warnings().for_each(|warning| render::note(&warning));
        }
        Ok(Self { origin, state: Mutex::new(State { policy, files, refusal: None }) })
    }

    /// It looks at the files at every call, so a change holds from the next request on.
    pub fn current(&self) -> Arc<Policy> {
        let mut state = lock(&self.state);
        let is_due = state.refusal.as_ref().is_some_and(|(at, _)| at.elapsed() >= RETRY);
        if is_due || state.files.have_changed() {
            state.files = Files::default();
            match self.renewed(&mut state) {
                Ok(policy) => {
                    render::note(&format!("{}: the change is in force", self.origin.name()));
                    (state.policy, state.refusal) = (Arc::new(policy), None);
                }
                Err(error) => {
                    let why = error.to_string().replace('\n', ". ");
                    if state.refusal.as_ref().is_none_or(|(_, said)| *said != why) {
                        render::note(&format!("the last good web settings stay in force. {why}"));
                    }
                    state.refusal = Some((Instant::now(), why));
                }
            }
        }
        Arc::clone(&state.policy)
    }

    fn renewed(&self, state: &mut State) -> Result<Policy> {
        let (old, new) = (&state.policy, Policy::load(&self.origin, &mut state.files)?);
        let name = self.origin.name();
        // A file that is half written is valid too, and must not open the door for that moment.
        for ((what, was_on), (_, is_on)) in old.protections().into_iter().zip(new.protections()) {
            if was_on && !is_on {
                bail!("{name} would turn off {what}, which takes a restart");
            }
        }
        match (&old.tls, &new.tls) {
            (None, Some(_)) => bail!("{name} would turn on TLS, which takes a restart"),
            (Some(old), Some(tls)) if old.certificate != tls.certificate => {
                match tls.date_fault() {
                    Some(fault) => bail!("{name}: the new certificate {fault}"),
                    None => Ok(new),
                }
            }
            _ => Ok(new),
        }
    }
}
