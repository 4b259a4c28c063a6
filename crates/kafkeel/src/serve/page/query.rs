//! What the query of a page's URL asks for. It is the way to the rest of any list that was cut.

use axum::http::Uri;

use super::view::{Panel, Span, View};

/// Rows on a page of their own.
pub const MANY: usize = 2000;

#[derive(Default)]
pub struct Query {
    /// A group whose id cannot be a part of a path.
    pub id: Option<String>,
    /// The one list to show, and its first row.
    list: Option<String>,
    from: usize,
}

impl Query {
    pub fn of(uri: &Uri) -> Self {
        let mut query = Self::default();
        for (name, value) in form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()) {
            match &*name {
                "id" => query.id = Some(value.into_owned()),
                "list" => query.list = Some(value.into_owned()),
                "from" => query.from = value.parse().unwrap_or(0),
                _ => {}
            }
        }
        query
    }

    /// The list `key` with at most `most` rows, unless another list was asked for.
    pub fn list(&self, key: &str, most: usize, make: impl FnOnce(Span) -> Panel) -> Option<Panel> {
        let (span, panel) = match &self.list {
            None => (Span { from: 0, most }, make(Span { from: 0, most })),
            Some(asked) if asked == key => {
                let span = Span { from: self.from, most: MANY };
                (span, make(span).wide())
            }
            Some(_) => return None,
        };
        // A short list leads to its whole, and a long one to its next page.
        let from = if span.most < MANY { 0 } else { span.end() };
        let mut link = form_urlencoded::Serializer::new(String::new());
        let id = self.id.iter().map(|id| ("id", id.clone()));
        link.extend_pairs(id.chain([("list", key.to_owned()), ("from", from.to_string())]));
        Some(Panel { rest: panel.is_cut.then(|| format!("?{}", link.finish())), ..panel })
    }

    /// One list that was asked for stands alone under the verdict.
    pub fn with(&self, view: View, panels: impl IntoIterator<Item = Option<Panel>>) -> View {
        let panels = panels.into_iter().flatten().collect();
        if self.list.is_none() {
            return View { panels, ..view };
        }
        let (tiles, racks, charts, findings) = Default::default();
        View { panels, tiles, racks, charts, findings, ..view }
    }
}
