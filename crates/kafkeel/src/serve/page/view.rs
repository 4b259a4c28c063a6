//! What the template shows.

use askama::Template;
use kafkeel_core::finding::Finding;
use kafkeel_core::model::BrokerId;
use kafkeel_core::words;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::chart::Chart;
use super::map::Rack;
use super::tiles::Tile;
use crate::render::{json, plain};

#[derive(Default, Template)]
#[template(path = "page.html")]
pub struct View {
    pub is_missing: bool,
    pub(super) title: String,
    /// The way back to the top. Links are relative, so that a proxy may add a prefix.
    pub(super) root: &'static str,
    pub(super) is_of_cluster: bool,
    /// Whether there is a list of clusters above it.
    pub(super) is_listed: bool,
    pub(super) name: Option<String>,
    pub(super) source: String,
    pub(super) verdict: &'static str,
    pub(super) mood: &'static str,
    pub(super) headline: String,
    /// The mood and the headline of the whole cluster, if it is worse off than this page's subject.
    pub(super) elsewhere: Option<(&'static str, String)>,
    pub(super) stale: Option<String>,
    pub(super) age: String,
    pub(super) refresh_ms: u128,
    pub(super) tiles: Vec<Tile>,
    pub(super) findings: Vec<Finding>,
    pub(super) racks: Vec<Rack>,
    pub(super) charts: Vec<Chart>,
    pub(super) panels: Vec<Panel>,
}

impl View {
    pub(super) fn without_findings(self) -> Self {
        Self { findings: Vec::new(), ..self }
    }
}

/// The rows of a list that are shown.
#[derive(Clone, Copy)]
pub struct Span {
    pub from: usize,
    pub most: usize,
}

impl Span {
    pub fn end(self) -> usize {
        self.from.saturating_add(self.most)
    }
}

pub struct Panel {
    pub title: &'static str,
    pub note: String,
    pub headers: Vec<&'static str>,
    pub rows: Vec<Vec<Cell>>,
    /// What stands below the rows, or in their place.
    pub footer: String,
    pub is_cut: bool,
    /// Where the rest of a cut list is: on the page that has it, or else under this query.
    pub link: Option<&'static str>,
    pub rest: Option<String>,
    pub is_wide: bool,
}

impl Panel {
    /// `empty` says what it means that there are no rows.
    pub fn of<T, const N: usize>(
        title: &'static str,
        headers: [&'static str; N],
        (rows, span): (impl Iterator<Item = T>, Span),
        empty: impl Into<String>,
        cells: impl Fn(T) -> [Cell; N],
    ) -> Self {
        let mut rows = rows.skip(span.from);
        let shown: Vec<Vec<Cell>> =
            rows.by_ref().take(span.most).map(|row| cells(row).into()).collect();
        let rest = rows.count();
        let footer = match rest {
            0 if shown.is_empty() && span.from > 0 => "The list ends before here.".to_owned(),
            0 if shown.is_empty() => empty.into(),
            0 => String::new(),
            rest => format!("and {} more", words::number(rest)),
        };
        Self {
            title,
            note: String::new(),
            headers: headers.into(),
            rows: shown,
            footer,
            is_cut: rest > 0,
            link: None,
            rest: None,
            is_wide: false,
        }
    }

    pub fn first_columns(mut self, count: usize) -> Self {
        self.headers.truncate(count);
        self.rows.iter_mut().for_each(|row| row.truncate(count));
        self
    }

    pub fn wide(self) -> Self {
        Self { is_wide: true, link: None, ..self }
    }
}

pub struct Cell {
    pub text: String,
    pub link: Option<String>,
    pub class: String,
}

impl Cell {
    /// It may wrap.
    pub fn words(text: impl AsRef<str>) -> Self {
        Self { text: plain(text.as_ref()).into_owned(), link: None, class: "words".to_owned() }
    }

    pub fn short(text: impl AsRef<str>) -> Self {
        Self { class: "short".to_owned(), ..Self::words(text) }
    }

    pub fn topic(text: impl AsRef<str>, topic: &str) -> Self {
        Self {
            link: Some(format!("topics/{}", utf8_percent_encode(topic, NON_ALPHANUMERIC))),
            ..Self::words(text)
        }
    }

    pub fn group(id: &str) -> Self {
        // A browser takes these out of a path, even if they are encoded.
        let mark = if matches!(id, "" | "." | "..") { "?id=" } else { "" };
        Self {
            link: Some(format!("groups/{mark}{}", utf8_percent_encode(id, NON_ALPHANUMERIC))),
            ..Self::words(if id.is_empty() { "(empty)" } else { id })
        }
    }

    pub fn broker(id: BrokerId) -> Self {
        Self { link: Some(format!("brokers/{id}")), ..Self::short(id.to_string()) }
    }

    /// Coloured as a severity of that name.
    pub fn marked(self, mood: &str) -> Self {
        Self { class: format!("{} {mood}", self.class), ..self }
    }
}
