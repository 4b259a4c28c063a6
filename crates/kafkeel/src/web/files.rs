//! Reads the files of a web configuration, and tells when one of them has changed.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use kafkeel_formats::properties::MAX_BYTES;

/// Which file a path leads to, its length, and when it last changed in any way.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

/// Every file that was asked for, even one that was missing.
#[derive(Default)]
pub(super) struct Files(Vec<(PathBuf, Stamp)>);

impl Files {
    /// The error completes a sentence about the file.
    pub fn read(&mut self, path: &Path) -> Result<Vec<u8>, String> {
        // First, so that a write during the read counts as a change.
        self.0.push((path.to_owned(), stamp(path)));
        let unreadable = |error| format!("cannot be read: {error}");
        match fs::metadata(path).map_err(unreadable)? {
            // A pipe would block the server, or be empty, the second time.
            file if !file.is_file() => Err("is not a plain file".to_owned()),
            file if file.len() > MAX_BYTES as u64 => Err("is over 4 MiB".to_owned()),
            _ => fs::read(path).map_err(unreadable),
        }
    }

    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, then)| stamp(path) != *then)
    }
}
