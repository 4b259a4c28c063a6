//! What every report is written with: the streams, colours, tables, findings and JSON.

pub mod findings;
pub mod json;
pub mod style;
pub mod table;

use std::borrow::Cow;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use kafkeel_core::model::Timestamp;

use style::Page;

/// Writes a report. A reader that has seen enough, such as `head`, is no error.
pub fn to_stdout(write: impl FnOnce(&mut Page<'_>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    match write(&mut Page::for_stdout(&mut out)).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to standard output"),
    }
}

/// Shows what a command is about to do, where the question will be asked.
pub fn to_stderr(write: impl FnOnce(&mut Page<'_>) -> io::Result<()>) {
    let mut out = BufWriter::new(io::stderr().lock());
    let _ = write(&mut Page::for_stderr(&mut out)).and_then(|()| out.flush());
}

/// Progress or a warning, on standard error.
pub fn note(message: &str) {
    let _ = writeln!(io::stderr(), "kafkeel: {}", plain(message));
}

pub fn error(error: &anyhow::Error) {
    let message = format!("{error:#}");
    let lines: Vec<Cow<'_, str>> = message.split('\n').map(plain).collect();
    let red = style::CRITICAL;
    let _ = writeln!(anstream::stderr(), "{red}error:{red:#} {}", lines.join("\n"));
}

/// Text from a cluster or a file, with whatever a terminal would obey spelled out instead.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_obeyed = |c: char| {
        c.is_control()
            || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_obeyed) {
        return Cow::Borrowed(text);
    }
    let mut spelled = String::new();
    for c in text.chars() {
        if is_obeyed(c) { spelled.extend(c.escape_default()) } else { spelled.push(c) }
    }
    Cow::Owned(spelled)
}

/// For an error about the file at `path`, which was `given` thus. A key in base64 may have been
/// given in its place, and must not reach a log.
pub fn shown_path(given: &str, path: &Path) -> String {
    /// A key of 256 bits takes 43 characters.
    const SHORTEST_KEY: usize = 43;
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || c.is_whitespace() || "+/=-_".contains(c);
    match given.len() >= SHORTEST_KEY && given.chars().all(is_base64) && !path.exists() {
        true => "<not shown, since it may be a key and not a path>".to_owned(),
        false => path.display().to_string(),
    }
}

/// RFC 3339, in UTC, to the second.
pub fn instant(at: Timestamp) -> String {
    let at = jiff::Timestamp::from_second(at.0.div_euclid(1000));
    at.map_or_else(|_| "an impossible time".to_owned(), |at| at.to_string())
}

/// The local time of day, as `16:42:11`.
pub fn clock(at: Timestamp) -> String {
    // Screen tests must read the same in every time zone.
    let zone = if cfg!(test) { jiff::tz::TimeZone::UTC } else { jiff::tz::TimeZone::system() };
    let at = jiff::Timestamp::from_millisecond(at.0).unwrap_or_default();
    at.to_zoned_datetime(zone).strftime("%H:%M:%S").to_string()
}

/// A fill from 0 to 1 as a bar of `width` characters.
pub fn bar(fill: f64, width: usize) -> String {
    let full = ((fill * width as f64).round() as usize).min(width);
    "█".repeat(full) + &"░".repeat(width - full)
}
