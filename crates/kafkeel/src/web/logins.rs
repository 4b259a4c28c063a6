//! Checks passwords against bcrypt hashes, so that wrong ones cannot hold up right ones.
//!
//! A login that was good once is known at once. All others take turns on one thread.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::http::HeaderValue;
use base64::prelude::{BASE64_STANDARD, Engine};
use kafkeel_formats::ReadError;
use kafkeel_formats::web_config::Setting;
use ring::hmac;
use tokio::sync::{Mutex as Queue, OwnedMutexGuard, oneshot};

use crate::mutex::lock;

/// A check at the last takes about twenty seconds, during which no other is made.
const COSTS: RangeInclusive<u32> = 4..=18;
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const REMEMBERED: usize = 4096;

/// Each user's bcrypt hash.
#[derive(Default)]
pub(super) struct Users {
    hashes: BTreeMap<Vec<u8>, String>,
    /// Checked for an unknown user, so that the time taken does not tell who exists.
    costliest: Option<String>,
}

impl Users {
    pub fn new(written: &BTreeMap<String, Setting>) -> Result<Self, ReadError> {
        let (mut users, mut highest) = (Self::default(), 0);
        for (name, hash) in written {
            if name.contains(':') {
                let cure = "A login cannot carry one. Write `NAME: HASH`, with a space.";
                return Err(hash.error("a user's name holds a colon", cure));
            }
            let text = hash.value.trim();
            let cure = "Make one with: htpasswd -nBC 10 NAME, and give what follows the colon.";
            let parts = text.parse::<bcrypt::HashParts>();
            let cost = parts.map_err(|_| hash.error("the password is not a bcrypt hash", cure))?;
            let cost = cost.get_cost();
            if !COSTS.contains(&cost) {
                let (least, most) = COSTS.into_inner();
                let cause = format!("the hash has the cost {cost}, and not {least} to {most}");
                return Err(hash.error(cause, cure));
            }
            if cost > highest {
                (highest, users.costliest) = (cost, Some(text.to_owned()));
            }
            users.hashes.insert(name.as_bytes().to_vec(), text.to_owned());
        }
        Ok(users)
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }
}

#[derive(Clone, Copy)]
pub(super) enum Login {
    /// Or none is needed.
    Good,
    Bad,
    /// Its turn did not come in time.
    Unchecked,
}

pub(super) struct Checker {
    /// Logins are remembered under this, so that memory holds no password.
    key: hmac::Key,
    verdicts: Arc<Mutex<Verdicts>>,
    by_user: Queues,
    by_address: Queues,
    thread: Arc<Queue<()>>,
}

impl Checker {
    pub fn new() -> Result<Self> {
        let key = hmac::Key::generate(hmac::HMAC_SHA256, &ring::rand::SystemRandom::new());
        Ok(Self {
            key: key.map_err(|_| anyhow!("the system gives no random numbers"))?,
            verdicts: Arc::default(),
            by_user: Queues::default(),
            by_address: Queues::default(),
            thread: Arc::default(),
        })
    }

    pub async fn check(&self, users: &Users, offered: Option<&HeaderValue>, from: IpAddr) -> Login {
        let Some(costliest) = &users.costliest else { return Login::Good };
        let Some((name, password)) = offered.and_then(basic) else { return Login::Bad };
        let own = users.hashes.get(&name);
        let (is_user, hash) = (own.is_some(), own.unwrap_or(costliest).clone());
        // With the hash in it, a verdict lapses when the file gives the user another.
        let whole = [&[is_user.into()], hash.as_bytes(), &name, b":", &password].concat();
        let tag = hmac::sign(&self.key, &whole).as_ref().to_vec();
        let known = || lock(&self.verdicts).of(&tag);
        let in_turn = async {
            let address = from.to_string().into_bytes();
            // A scraper that gave up comes back with the same password, and need not wait again.
            let is_back = !add(&mut lock(&self.verdicts).offered, tag.clone());
            // However many guesses one address sends, or sends for one name, they hold one place.
            let _user = self.by_user.turn([&address[..], &[is_back.into()], &name].concat()).await;
            let _address = self.by_address.turn(address).await;
            let turn = Arc::clone(&self.thread).lock_owned().await;
            if let Some(login) = known() {
                return Some(login);
            }
            let (verdicts, tag) = (Arc::clone(&self.verdicts), tag.clone());
            let (sender, outcome) = oneshot::channel();
            // The thread keeps the turn, since a client that hangs up does not stop the work.
            let work = move || {
                let is_good = bcrypt::verify(password, &hash).unwrap_or(false) && is_user;
                let _ = sender.send(lock(&verdicts).remember(tag, is_good));
                drop(turn);
            };
            std::thread::Builder::new().spawn(work).ok()?;
            outcome.await.ok()
        };
        if let Some(login) = known() {
            return login;
        }
        tokio::time::timeout(LONGEST_WAIT, in_turn).await.ok().flatten().unwrap_or(Login::Unchecked)
    }
}

/// The name and the password of an `Authorization` header.
fn basic(header: &HeaderValue) -> Option<(Vec<u8>, Vec<u8>)> {
    let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let mut parts = pair.splitn(2, |byte| *byte == b':').map(<[u8]>::to_vec);
    parts.next().zip(parts.next()).filter(|_| scheme.eq_ignore_ascii_case("basic"))
}

/// Kept apart, so that no number of bad ones pushes out a good one.
#[derive(Default)]
struct Verdicts {
    good: HashSet<Vec<u8>>,
    bad: HashSet<Vec<u8>>,
    /// Whether or not their turn came.
    offered: HashSet<Vec<u8>>,
}

impl Verdicts {
    fn of(&self, tag: &[u8]) -> Option<Login> {
        let good = self.good.contains(tag).then_some(Login::Good);
        good.or(self.bad.contains(tag).then_some(Login::Bad))
    }

    fn remember(&mut self, tag: Vec<u8>, is_good: bool) -> Login {
        let (tags, login) =
            if is_good { (&mut self.good, Login::Good) } else { (&mut self.bad, Login::Bad) };
        add(tags, tag);
        login
    }
}

/// Whether it is new. A full set begins again.
fn add(tags: &mut HashSet<Vec<u8>>, tag: Vec<u8>) -> bool {
    if tags.len() >= REMEMBERED {
        tags.clear();
    }
    tags.insert(tag)
}

/// A queue for each key, for as long as someone stands in it.
#[derive(Default)]
struct Queues(Mutex<HashMap<Vec<u8>, Weak<Queue<()>>>>);

impl Queues {
    async fn turn(&self, key: Vec<u8>) -> OwnedMutexGuard<()> {
        let queue = {
            let mut all = lock(&self.0);
            all.retain(|_, queue| queue.strong_count() > 0);
            let queue = all.get(&key).and_then(Weak::upgrade).unwrap_or_default();
            all.insert(key, Arc::downgrade(&queue));
            queue
        };
        queue.lock_owned().await
    }
}
