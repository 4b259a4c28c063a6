//! `clusters.toml`, which gives each cluster a name.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

use crate::error::{ReadError, Result};
use crate::text::{Text, unreadable};

const MAX_BYTES: u64 = 1 << 20;
const MAX_CLUSTERS: usize = 200;
const MAX_NAME_CHARS: usize = 64;
const SHAPE: &str = "Give each cluster a table [clusters.NAME] with bootstrap_server = \"HOST:PORT\". \
    It may also have command_config, disks, metrics_url and probe = true.";
const RETYPE: &str = "The line has a character that is not ASCII, such as a curly quote or a \
    no-break space. Type it again.";

/// One table of the file. Paths are as they were written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cluster {
    pub name: String,
    /// With commas between the addresses.
    pub bootstrap_server: OnLine<String>,
    pub command_config: Option<OnLine<String>>,
    pub disks: Vec<OnLine<String>>,
    pub metrics_url: Option<OnLine<String>>,
    pub probe: bool,
}

/// A value with its line, for the errors of whoever uses it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OnLine<T> {
    pub value: T,
    pub line: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    clusters: BTreeMap<Spanned<String>, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [clusters.NAME]")]
struct Table {
    bootstrap_server: Spanned<Texts>,
    command_config: Option<Spanned<String>>,
    disks: Option<Spanned<Texts>>,
    metrics_url: Option<Spanned<String>>,
    #[serde(default)]
    probe: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "this must be a text in quotes, or a list of them")]
enum Texts {
    One(String),
    Several(Vec<String>),
}

impl Texts {
    fn into_list(self) -> Vec<String> {
        match self {
            Self::One(text) => vec![text],
            Self::Several(texts) => texts,
        }
    }
}

/// The clusters in the order of their names. There is at least one.
pub fn read(file: &str, reader: impl Read) -> Result<Vec<Cluster>> {
    text(reader).and_then(|text| parse(&text)).map_err(|error| error.in_file(file))
}

fn text(reader: impl Read) -> Result<String> {
    let mut reader = Text::open(reader)?.into_reader().take(MAX_BYTES + 1);
    let text = io::read_to_string(&mut reader);
    if reader.limit() == 0 {
        return Err(ReadError::new("is over the limit of 1 MB", SHAPE));
    }
    text.map_err(unreadable)
}

fn parse(text: &str) -> Result<Vec<Cluster>> {
    let document: Document = toml::from_str(text).map_err(|error| {
        let at_fault =
            error.span().and_then(|span| text.lines().nth(line_of(text, span.start) - 1));
        let cure = if at_fault.is_some_and(|line| !line.is_ascii()) { RETYPE } else { SHAPE };
        let fault = ReadError::new(without_quoted_value(error.message()), cure);
        error.span().into_iter().fold(fault, |fault, span| placed(fault, text, span))
    })?;
    match document.clusters.len() {
        0 => return Err(ReadError::new("names no cluster", SHAPE)),
        1..=MAX_CLUSTERS => {}
        count => {
            let cause = format!("names {count} clusters, and the limit is {MAX_CLUSTERS}");
            return Err(ReadError::new(cause, "Split the file."));
        }
    }
    document.clusters.into_iter().map(|(name, table)| cluster(text, name, table)).collect()
}

fn cluster(text: &str, name: Spanned<String>, table: Table) -> Result<Cluster> {
    if !is_name(name.get_ref()) {
        let cure = format!(
            "A name becomes part of a URL. Begin it with a letter or digit, and use at most \
             {MAX_NAME_CHARS} letters, digits, dots, dashes and underscores."
        );
        let fault = ReadError::new(format!("{:?} cannot name a cluster", name.get_ref()), cure);
        return Err(placed(fault, text, name.span()));
    }
    let filled = |span: Range<usize>, value: String| match value.trim() {
        "" => Err(placed(ReadError::new("the value is empty", SHAPE), text, span)),
        value => Ok(OnLine { value: value.to_owned(), line: line_of(text, span.start) }),
    };
    let optional = |value: Option<Spanned<String>>| {
        value.map(|value| filled(value.span(), value.into_inner())).transpose()
    };
    let disks = table.disks.into_iter().flat_map(|list| {
        let span = list.span();
        list.into_inner().into_list().into_iter().map(move |path| filled(span.clone(), path))
    });
    let servers = table.bootstrap_server;
    Ok(Cluster {
        name: name.into_inner(),
        bootstrap_server: filled(servers.span(), servers.into_inner().into_list().join(","))?,
        command_config: optional(table.command_config)?,
        disks: disks.collect::<Result<_>>()?,
        metrics_url: optional(table.metrics_url)?,
        probe: table.probe,
    })
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.len() <= MAX_NAME_CHARS
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// A value in the wrong place may be a password, and the parser's message would quote it.
fn without_quoted_value(message: &str) -> String {
    match message.strip_prefix("invalid type: string ").and_then(|it| it.rsplit_once(", expected"))
    {
        Some((_, expected)) => format!("this is a text, and it must be{expected}"),
        None => message.to_owned(),
    }
}

fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The line is shown only if it cannot hold a password.
fn placed(fault: ReadError, text: &str, span: Range<usize>) -> ReadError {
    const HARMLESS: [&str; 5] = ["[", "bootstrap", "command", "disk", "probe"];
    let number = line_of(text, span.start);
    let line = text.lines().nth(number - 1).unwrap_or_default().trim_start();
    let is_shown = HARMLESS.iter().any(|start| line.starts_with(start)) && !line.contains('@');
    fault.at(number, if is_shown { line } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TWO: &str = "[clusters.west]\nbootstrap_server = [\"a:1\", \"b:2\"]\nprobe = true\n\n\
        [clusters.east]\nbootstrap_server = \"c:3\"\ndisks = \"disks.csv\"\n";

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = read("f", TWO.as_bytes()).unwrap();
        let [east, west] = &clean[..] else { panic!("{clean:?}") };
        assert_eq!(east.disks, [OnLine { value: "disks.csv".to_owned(), line: 7 }]);
        assert_eq!((&*west.bootstrap_server.value, west.probe), ("a:1,b:2", true));
        let windows = format!("\u{feff}{}", TWO.replace('\n', "\r\n"));
        let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
        assert_eq!(read("f", windows.as_bytes()).unwrap(), clean);
        assert_eq!(read("f", &utf16[..]).unwrap(), clean);
    }

    #[test]
    fn a_fault_is_named_with_its_line_and_without_a_password() {
        for (addition, line, cause) in [
            ("[clusters.west]", 8, "duplicate"),
            ("[clusters.north]", 8, "bootstrap_server"),
            ("[cluster.north]", 8, "unknown field `cluster`"),
            ("bootstrap_servers = \"x\"", 8, "unknown field `bootstrap_servers`"),
            ("password = \"hunter2\"", 8, "unknown field `password`"),
            ("metrics_url = http://ops:hunter2@x", 8, ""),
            ("[clusters]\npassword = \"hunter2\"", 9, "this is a text"),
            ("probe = \"yes\"", 8, "a boolean"),
            ("probe =\u{a0}true", 8, "no-break space"),
            ("command_config = \" \"", 8, "empty"),
            ("[clusters.\"a/b\"]\nbootstrap_server = \"x\"", 8, "cannot name a cluster"),
            ("[clusters.north]\nbootstrap_server = 9092", 9, "in quotes"),
            ("[clusters.north]\nbootstrap_server = []", 9, "empty"),
        ] {
            let error = read("f", format!("{TWO}{addition}\n").as_bytes()).unwrap_err();
            assert!(error.line == Some(line) && error.to_string().contains(cause), "{error}");
            assert!(!error.to_string().contains("hunter2"), "{error}");
        }
    }

    #[test]
    fn nothing_and_too_much_are_refused() {
        let cause = |text: String| read("f", text.as_bytes()).unwrap_err().cause;
        let many = (0..=MAX_CLUSTERS).map(|n| format!("[clusters.c{n}]\nbootstrap_server='x'\n"));
        assert_eq!(cause("# none\n".to_owned()), "names no cluster");
        assert!(cause(many.collect()).contains("limit is 200"));
        assert!(cause("#\n".repeat(1 << 20)).contains("limit of 1 MB"));
        assert!(cause(format!("a = {}", "[".repeat(100_000))).contains("recurs"));
    }
}
