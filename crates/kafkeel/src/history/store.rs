//! The history as `serve` holds it: in its file if that can be used, and otherwise in memory.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use ring::digest;
use rusqlite::{Connection, OpenFlags};

use super::{BUSY_PATIENCE, History, NotOurs, PATIENCE_AT_START, version};

const CURE: &str = "give --history FILE, or --no-history";

#[derive(Clone)]
pub struct Store {
    pub writer: Arc<Mutex<History>>,
    /// For a file these are connections of their own, so that no page holds up a collector.
    pub reader: Arc<Mutex<History>>,
    pub reader_for_requests: Arc<Mutex<History>>,
    /// Why the file is not used.
    pub failure: Option<String>,
    /// The folder in which processes that share the file take turns.
    locks: Option<PathBuf>,
}

impl Store {
    pub fn in_memory() -> Result<Self> {
        let writer = Arc::new(Mutex::new(History::migrate(Connection::open_in_memory()?)?));
        let [reader, reader_for_requests] = [(); 2].map(|()| Arc::clone(&writer));
        Ok(Self { reader, reader_for_requests, writer, failure: None, locks: None })
    }

    /// A monitor must start although its disk is full or broken. But a file that is not ours is a
    /// mistake in the flags, and is refused.
    pub fn open(path: Result<PathBuf>) -> Result<Self> {
        let opened = path.and_then(|path| {
            Self::in_file(&path)
                .with_context(|| format!("cannot keep the history in {} ({CURE})", path.display()))
        });
        match opened {
            Err(error) if !error.is::<NotOurs>() => {
                Ok(Self { failure: Some(format!("{error:#}")), ..Self::in_memory()? })
            }
            opened => opened,
        }
    }

    fn in_file(path: &Path) -> Result<Self> {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        // SQLite would quietly open it for reading only.
        File::options().append(true).create(true).open(path)?;
        let mut locks = path.canonicalize()?.into_os_string();
        locks.push("-locks");
        let locks = PathBuf::from(locks);
        let read_only = |patience| {
            let connection = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
            connection.busy_timeout(patience).map(|()| connection)
        };
        let reader = read_only(PATIENCE_AT_START)?;
        version(&reader)?;
        let check: String = reader.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        ensure!(check == "ok", "it is corrupt: {}", check.replace('\n', " "));

        std::fs::create_dir_all(&locks)?;
        // Of two processes that turn on the write-ahead log at once, one would fail.
        let turn = File::create(locks.join("open"))?;
        turn.lock()?;
        let writer = History::migrate(Connection::open(path)?)?;
        Ok(Self {
            writer: Arc::new(Mutex::new(writer)),
            reader: Arc::new(Mutex::new(History(read_only(BUSY_PATIENCE)?))),
            reader_for_requests: Arc::new(Mutex::new(History(read_only(BUSY_PATIENCE)?))),
            failure: None,
            locks: Some(locks),
        })
    }

    /// A file is shared by all clusters. In memory, where no claim can part two names of one
    /// cluster, each gets its own.
    pub fn for_cluster(&self) -> Result<Self> {
        match self.locks {
            Some(_) => Ok(self.clone()),
            None => Ok(Self { failure: self.failure.clone(), ..Self::in_memory()? }),
        }
    }

    pub fn claim(&self) -> Claim {
        Claim { folder: self.locks.clone(), held: None }
    }
}

/// The right to do what only one of the processes on a file may do. It ends with the process.
pub struct Claim {
    folder: Option<PathBuf>,
    held: Option<(String, File)>,
}

impl Claim {
    /// Whether it is ours now. Any other that was held is given up.
    pub fn take(&mut self, name: &str) -> Result<bool> {
        let Some(folder) = self.folder.as_ref().filter(|_| !self.is_held(name)) else {
            return Ok(true);
        };
        self.held = None;
        let path = folder.join(sha256(name));
        let failed = || format!("cannot lock {}", path.display());
        let file = File::create(&path).with_context(failed)?;
        match file.try_lock() {
            Ok(()) => self.held = Some((name.to_owned(), file)),
            Err(TryLockError::WouldBlock) => {}
            Err(TryLockError::Error(error)) => return Err(error).with_context(failed),
        }
        Ok(self.held.is_some())
    }

    pub fn is_held(&self, name: &str) -> bool {
        self.folder.is_none() || self.held.as_ref().is_some_and(|(held, _)| held == name)
    }

    pub fn release(&mut self) {
        self.held = None;
    }
}

pub fn sha256(text: &str) -> String {
    let sum = digest::digest(&digest::SHA256, text.as_bytes());
    sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
