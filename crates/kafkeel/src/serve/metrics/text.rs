//! The text format. The metrics crates hold every series in memory, and we may have two million.

use std::io::{self, Write};
use std::time::Duration;

use kafkeel_core::model::{BrokerId, PartitionId, TopicName};

use super::names::Metric;

/// The series of a metric must stand together. So for several clusters, each metric is written in a
/// pass of its own, and nothing is held in memory.
pub enum Scope {
    All,
    /// Writes nothing, and lists the metrics that it meets.
    List(Vec<Metric>),
    /// Only the series of this one, without its heading.
    Only(&'static str),
}

pub struct Text<'a> {
    out: &'a mut dyn Write,
    /// Labels for every series, each with a comma after it.
    shared: Vec<u8>,
    scope: Scope,
    name: &'static str,
    line: Vec<u8>,
}

/// A sample's value, or a label's.
pub trait Token {
    fn put(&self, line: &mut Vec<u8>);
}

macro_rules! integers {
    ($($kind:ty),*) => {$(
        impl Token for $kind {
            fn put(&self, line: &mut Vec<u8>) {
                line.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }
        }
    )*};
}
integers!(i32, i64, u32, u64, usize);

macro_rules! by {
    ($($kind:ty => |$value:ident| $inner:expr),* $(,)?) => {$(
        impl Token for $kind {
            fn put(&self, line: &mut Vec<u8>) {
                let $value = self;
                $inner.put(line);
            }
        }
    )*};
}
by! {
    bool => |flag| u32::from(*flag),
    f64 => |number| number.to_string(),
    Duration => |span| span.as_secs_f64(),
    BrokerId => |id| id.0,
    PartitionId => |id| id.0,
    TopicName => |name| &**name,
    String => |text| text.as_str(),
}

impl Token for &str {
    fn put(&self, line: &mut Vec<u8>) {
        (**self).put(line);
    }
}

impl Token for str {
    fn put(&self, line: &mut Vec<u8>) {
        if !self.bytes().any(|byte| matches!(byte, b'\\' | b'"' | b'\n')) {
            return line.extend_from_slice(self.as_bytes());
        }
        line.extend(self.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").bytes());
    }
}

fn put_label(line: &mut Vec<u8>, name: &str, value: &dyn Token) {
    line.extend_from_slice(name.as_bytes());
    line.extend_from_slice(b"=\"");
    value.put(line);
    line.extend_from_slice(b"\",");
}

impl<'a> Text<'a> {
    pub fn new(out: &'a mut dyn Write, scope: Scope) -> Self {
        Self { out, scope, shared: Vec::new(), name: "", line: Vec::new() }
    }

    pub fn add_label(&mut self, name: &str, value: &str) {
        put_label(&mut self.shared, name, &value);
    }

    pub fn into_scope(self) -> Scope {
        self.scope
    }

    /// Begins a metric, unless it has just been begun.
    pub fn metric(&mut self, metric: Metric) -> io::Result<&mut Self> {
        let Metric { name, help } = metric;
        match &mut self.scope {
            Scope::All if self.name != name => {
                writeln!(self.out, "# HELP {name} {help}\n# TYPE {name} {}", metric.kind())?;
            }
            Scope::List(met) if met.iter().all(|other| other.name != name) => met.push(metric),
            _ => {}
        }
        self.name = name;
        Ok(self)
    }

    /// Whether this pass leaves out the present metric, so that its series need not be worked out.
    pub fn is_skipping(&self) -> bool {
        match self.scope {
            Scope::All => false,
            Scope::List(_) => true,
            Scope::Only(name) => name != self.name,
        }
    }

    /// Writes nothing for an unknown value.
    pub fn series(
        &mut self,
        labels: &[(&str, &dyn Token)],
        value: Option<impl Token>,
    ) -> io::Result<()> {
        self.sample("", labels, value)
    }

    /// A histogram's samples have names that are longer than its own, by a `suffix`.
    pub fn sample(
        &mut self,
        suffix: &str,
        labels: &[(&str, &dyn Token)],
        value: Option<impl Token>,
    ) -> io::Result<()> {
        let Some(value) = value.filter(|_| !self.is_skipping()) else { return Ok(()) };
        let line = &mut self.line;
        line.clear();
        line.extend_from_slice(self.name.as_bytes());
        line.extend_from_slice(suffix.as_bytes());
        line.push(b'{');
        line.extend_from_slice(&self.shared);
        labels.iter().for_each(|(name, value)| put_label(line, name, *value));
        if line.pop() == Some(b',') {
            line.push(b'}');
        }
        line.push(b' ');
        value.put(line);
        line.push(b'\n');
        self.out.write_all(line)
    }

    /// A metric with one series.
    pub fn single(&mut self, metric: Metric, value: Option<impl Token>) -> io::Result<()> {
        self.metric(metric)?.series(&[], value)
    }

    /// A metric with one label.
    pub fn by<L: Token, V: Token>(
        &mut self,
        metric: Metric,
        label: &str,
        rows: impl IntoIterator<Item = (L, Option<V>)>,
    ) -> io::Result<()> {
        if self.metric(metric)?.is_skipping() {
            return Ok(());
        }
        rows.into_iter().try_for_each(|(key, value)| self.series(&[(label, &key)], value))
    }
}
