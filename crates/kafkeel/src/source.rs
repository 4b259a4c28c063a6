//! Where a command's facts come from: a live cluster, files or standard input.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clap::Args;
use kafkeel_client::{Address, Identity, Reader, Settings};
use kafkeel_core::command::Commands;
use kafkeel_core::finding::Finding;
use kafkeel_core::load::Traffic;
use kafkeel_core::model::{Needs, Origin, Snapshot};
use kafkeel_core::quota::Throttled;
use kafkeel_core::{series, words};
use kafkeel_formats::{Declared, Input, Kind, ReadError};

use crate::args::{ClusterArgs, Named, TopicFilter};
use crate::meters::{MetricsArgs, MetricsUrl};
use crate::monitor::{Looks, Poller, Until};
use crate::{render, stdin};

const STANDARD_INPUT: &str = "standard input";
/// Stands in a suggested command for a disk table that came through a pipe.
const PIPED_TABLE: &str = "DISKS.csv";
pub const SEVERAL_SNAPSHOTS: &str =
    "there are several snapshots, and they show different moments. Give one";
const NO_SAMPLE_OF_FILES: &str =
    "files do not change: give -b HOST:PORT to take samples, or two snapshots";

/// A live cluster or files.
#[derive(Args)]
pub struct SourceArgs {
    /// Output of Kafka's scripts or kcat -L, a snapshot, or a disk or load table, which may also
    /// accompany -b; - is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    #[command(flatten)]
    pub cluster: ClusterArgs,
}

pub enum Source {
    Live(Settings, Box<Companions>),
    Files(Box<Input>),
}

/// The tables, capacity files and meters that accompany a live cluster.
#[derive(Clone, Default)]
pub struct Companions {
    declared: Declared,
    load_table: Option<Arc<Traffic>>,
    names: Vec<String>,
    paths: Vec<String>,
    meters: Option<MetricsUrl>,
    /// Its meters are read only by the commands that need them.
    named: Option<Named>,
    login: Vec<String>,
    identity: Arc<Identity>,
}

impl Companions {
    pub fn read(paths: &[PathBuf], cluster: &ClusterArgs) -> Result<Self> {
        Self::with_named(read_files(paths)?, cluster)
    }

    /// Adds what `clusters.toml` says of the cluster. Capacities in `input` outrank its own.
    fn with_named(mut input: Input, cluster: &ClusterArgs) -> Result<Self> {
        let has_capacities = input.files().iter().any(|(_, kinds)| !kinds.is_empty());
        for file in
            cluster.named()?.filter(|_| !has_capacities).into_iter().flat_map(|it| &it.disks)
        {
            read_file(&mut input, &file.path).with_context(|| file.place.clone())?;
        }
        let named = cluster.named()?.cloned();
        match input.files().iter().find(|(_, kinds)| !are_declared(kinds)) {
            Some(file) => bail!(
                "only a disk table, a capacity file or a load table may accompany the cluster, and not {}",
                file_name(file)
            ),
            None => Ok(Self { named, ..Self::of(input, cluster) }),
        }
    }

    fn of(mut input: Input, cluster: &ClusterArgs) -> Self {
        let names = input.files().iter().map(file_name).collect();
        let paths = capacity_files(input.files());
        Self {
            load_table: input.take_traffic().map(Arc::new),
            declared: input.into_declared(),
            names,
            paths,
            meters: None,
            named: None,
            login: cluster.login_arguments(),
            identity: cluster.identity(),
        }
    }

    /// For a command that takes no files.
    pub fn none(cluster: &ClusterArgs) -> Self {
        Self::of(Input::default(), cluster)
    }

    pub fn load_table(&self) -> Option<Arc<Traffic>> {
        self.load_table.clone()
    }

    pub fn has_capacities(&self) -> bool {
        !self.declared.is_empty()
    }

    /// Writes commands that read the cluster of `snapshot` with these companions.
    pub fn commands(&self, snapshot: &Snapshot) -> Commands {
        Commands::new(&snapshot.origin).with_login(&self.login).with_capacity_files(&self.paths)
    }

    /// For a look that they have been added to.
    pub fn observed(&self, snapshot: Arc<Snapshot>) -> Observed {
        let mut source = cluster_name(&snapshot);
        if self.has_capacities() || self.load_table.is_some() {
            source += &format!(", with {}", words::list(&self.names, 3));
        }
        Observed {
            commands: self.commands(&snapshot),
            snapshot,
            source,
            load_table: self.load_table.clone(),
            throttled: self.identity.throttled(),
            notes: Vec::new(),
        }
    }

    /// The same for looks that need no capacities, whose suggestions should still name the files.
    pub fn without_capacities(&self) -> Self {
        Self { declared: Declared::default(), load_table: None, ..self.clone() }
    }

    pub fn with_meters(self, meters: Option<MetricsUrl>) -> Self {
        Self { meters, ..self }
    }

    /// Adds their facts to a look at the cluster.
    pub async fn join(&self, mut snapshot: Arc<Snapshot>) -> Result<Observed> {
        if let Some(url) = &self.meters {
            Arc::make_mut(&mut snapshot).meters = url.scrape(&snapshot).await;
        }
        let notes = match self.has_capacities() {
            true => self.declared.apply(Arc::make_mut(&mut snapshot))?,
            false => Vec::new(),
        };
        Ok(Observed { notes, ..self.observed(snapshot) })
    }
}

/// A snapshot, and the name of its source for the report.
pub struct Observed {
    pub snapshot: Arc<Snapshot>,
    pub source: String,
    /// Writes commands that carry the whole source.
    pub commands: Commands,
    pub load_table: Option<Arc<Traffic>>,
    throttled: Option<Throttled>,
    /// On what in the companions does not fit the cluster.
    pub notes: Vec<String>,
}

impl Observed {
    /// Has each suggested plan measure the traffic, where it can and no table states it.
    pub fn suggest_plans_with_traffic(&mut self, is_live: bool) {
        let sample = (is_live && self.load_table.is_none()).then_some("40s");
        self.commands = self.commands.clone().with_option("plan", "--sample", sample);
    }

    /// Adds what only the source knows: the rest of each suggested command, and any quota.
    pub fn complete(&self, findings: &mut Vec<Finding>) {
        self.commands.complete(findings);
        findings.extend(self.throttled.as_ref().map(|quota| quota.finding(&self.commands)));
    }
}

impl SourceArgs {
    /// For a mode that needs a live cluster, which reads standard input only for `-`. `mode` is
    /// the flag that asks for it, if it was given.
    pub fn resolve_for(&self, mode: Option<&str>) -> Result<Source> {
        match mode.filter(|_| self.files.is_empty()) {
            None => self.resolve(),
            Some(_) if self.cluster.bootstrap()?.is_some() => self.live(Input::default()),
            Some(mode) => bail!(
                "{mode} needs a live cluster, since files do not change: give -b HOST:PORT, or set \
                 KAFKEEL_BOOTSTRAP_SERVER"
            ),
        }
    }

    fn live(&self, declared: Input) -> Result<Source> {
        Ok(Source::Live(
            self.cluster.settings()?,
            Box::new(Companions::with_named(declared, &self.cluster)?),
        ))
    }

    pub fn resolve(&self) -> Result<Source> {
        if !self.files.is_empty() {
            return self.with_files(&self.files);
        }
        // A fault in the environment's settings matters only once they are used.
        let has_cluster = || self.cluster.is_in_environment();
        match self.cluster.on_command_line()? {
            Some(_) => self.live(Input::default()),
            None if stdin::has_piped_data(has_cluster())? => {
                self.with_files(&["-".into()]).map_err(|error| match has_cluster() {
                    true => anyhow!(
                        "{error:#}\nPiped data outranks the environment. {}",
                        stdin::LEAVE_IT_UNREAD
                    ),
                    false => error,
                })
            }
            None if self.cluster.bootstrap()?.is_some() => self.live(Input::default()),
            None if io::stdin().is_terminal() => bail!(
                "nothing to read. Name a cluster with -b HOST:PORT, give a file with the output of \
                 kafka-topics.sh --describe, or give - and paste it"
            ),
            None => bail!(
                "standard input is empty, so there are no partition rows.\nIf a command was piped \
                 in, it failed or its filter matched nothing. Otherwise give a file, or -b HOST:PORT."
            ),
        }
    }

    fn with_files(&self, paths: &[PathBuf]) -> Result<Source> {
        const ONLY_DECLARED: &str = "give either -b or files, not both: they show different \
            moments. Only a disk table, a capacity file or a load table may accompany -b";
        let has_flag = self.cluster.has_flag();
        let input = read_files(paths).map_err(|error| match error.downcast_ref() {
            // Any advice on what else the file could hold would not help beside -b.
            Some(ReadError { file, line: None, cause, .. })
                if has_flag && !cause.contains("limit") =>
            {
                anyhow!("{ONLY_DECLARED}, and {file} is neither")
            }
            _ => error,
        })?;
        match input.files().iter().find(|(_, kinds)| !are_declared(kinds)) {
            Some(file) if has_flag => bail!("{ONLY_DECLARED}, and not {}", file_name(file)),
            None if self.cluster.bootstrap()?.is_some() => self.live(input),
            _ => Ok(Source::Files(Box::new(input))),
        }
    }
}

fn are_declared(kinds: &[Kind]) -> bool {
    kinds.iter().all(|kind| kind.is_declared())
}

impl Source {
    pub fn with_meters(mut self, metrics: &MetricsArgs) -> Result<Self> {
        match &mut self {
            Self::Live(_, companions) => {
                companions.meters = metrics.url(companions.named.as_ref())?;
            }
            Self::Files(_) if metrics.url(None)?.is_some() => render::note(
                "files have the meters that they were saved with, so --metrics-url is not used",
            ),
            Self::Files(_) => {}
        }
        Ok(self)
    }

    pub fn observe(self, needs: Needs, topics: &TopicFilter) -> Result<Observed> {
        let (observed, earlier) = self.observe_twice(needs, topics, None)?;
        if earlier.is_some() {
            bail!(SEVERAL_SNAPSHOTS);
        }
        Ok(observed)
    }

    /// The latest look, and the one before it if there is one: the older of two snapshots or, live,
    /// a look `pause` earlier.
    pub fn observe_twice(
        self,
        needs: Needs,
        topics: &TopicFilter,
        pause: Option<Duration>,
    ) -> Result<(Observed, Option<Arc<Snapshot>>)> {
        let (settings, companions) = match self {
            Self::Live(settings, companions) => (settings, companions),
            Self::Files(_) if pause.is_some() => bail!(NO_SAMPLE_OF_FILES),
            Self::Files(input) => {
                let (latest, mut earlier) = load(*input)?;
                if earlier.len() > 1 {
                    bail!("{SEVERAL_SNAPSHOTS}, or two to kafkeel readers");
                }
                return Ok((latest, earlier.pop().map(Arc::new)));
            }
        };
        let poller = Poller::new(settings, *companions, needs, Looks::Separate);
        let keep = async |observed: Observed, _: &Reader, earlier: Option<&Observed>| {
            observed.notes.iter().filter(|_| earlier.is_none()).for_each(|note| render::note(note));
            Ok(observed)
        };
        let (latest, earlier) =
            block_on(Poller { topics: topics.clone(), ..poller }.sample(pause, keep))??;
        Ok((latest, earlier.map(|earlier| earlier.snapshot)))
    }

    /// Shows `note` each look, oldest first, and gives the latest. The looks are the saved
    /// snapshots or, live, those of a sample of this `length`. With no length there is one.
    pub fn observe_series(
        self,
        needs: Needs,
        topics: &TopicFilter,
        length: Option<Duration>,
        mut note: impl FnMut(&Arc<Snapshot>),
    ) -> Result<Observed> {
        let latest = match self {
            Self::Files(_) if length.is_some() => bail!(NO_SAMPLE_OF_FILES),
            Self::Files(input) => {
                let (latest, earlier) = load(*input)?;
                let later = earlier.iter().skip(1).chain([&*latest.snapshot]);
                if let Some(why) =
                    earlier.iter().zip(later).find_map(|(a, b)| series::mismatch(a, b))
                {
                    bail!(
                        "the snapshots give no rates: {why}.\nGive some that kafkeel snapshot -b \
                         took of one cluster at different times."
                    );
                }
                earlier.into_iter().for_each(|snapshot| note(&Arc::new(snapshot)));
                latest
            }
            Self::Live(settings, companions) if length.is_some() => {
                let poller = Poller::new(settings, *companions, needs, Looks::Thorough);
                let each = async |look: &Observed, _: &Reader| {
                    note(&look.snapshot);
                    Ok(false)
                };
                let poller = Poller { topics: topics.clone(), ..poller };
                let latest =
                    block_on(poller.follow(Until::Sampled(length.unwrap_or_default()), each))??;
                latest.notes.iter().for_each(|note| render::note(note));
                return Ok(latest);
            }
            live @ Self::Live(..) => live.observe(needs, topics)?,
        };
        note(&latest.snapshot);
        Ok(latest)
    }

    /// The same live cluster, to be looked at once more.
    pub fn again(&self) -> Option<Self> {
        let Self::Live(settings, companions) = self else { return None };
        Some(Self::Live(settings.clone(), Box::new(companions.without_capacities())))
    }

    /// The settings of a live cluster, for further questions after a look.
    pub fn settings(&self) -> Option<Settings> {
        if let Self::Live(settings, _) = self { Some(settings.clone()) } else { None }
    }

    pub fn has_load_table(&self) -> bool {
        match self {
            Self::Live(_, companions) => companions.load_table.is_some(),
            Self::Files(input) => input.files().iter().any(|(_, kinds)| kinds.is_empty()),
        }
    }
}

/// One thread is enough for waiting on brokers.
pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let runtime = runtime()?;
    let result = runtime.block_on(work);
    // A name lookup that hangs cannot be cancelled, and must not hold up the report.
    runtime.shutdown_background();
    Ok(result)
}

pub fn cluster_name(snapshot: &Snapshot) -> String {
    match (&snapshot.origin, &snapshot.cluster_id) {
        (Origin::Live { bootstrap, .. }, Some(id)) => format!("{bootstrap}, cluster {id}"),
        (Origin::Live { bootstrap, .. }, None) => bootstrap.clone(),
        (Origin::Text, _) => "text".to_owned(),
    }
}

fn read_files(paths: &[PathBuf]) -> Result<Input> {
    let mut input = Input::default();
    for path in paths {
        if path == Path::new("-") {
            if io::stdin().is_terminal() {
                render::note("paste the output, then press Enter and Ctrl-D");
            }
            input.read(STANDARD_INPUT, io::stdin().lock())?;
        } else {
            read_file(&mut input, path)?;
        }
    }
    Ok(input)
}

fn read_file(input: &mut Input, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let looks_like_address = name.contains(':') && Address::list(&name).is_ok();
    let hint = if looks_like_address { " (for a cluster, put -b before it)" } else { "" };
    let file = File::open(path).with_context(|| format!("cannot open {name}{hint}"))?;
    Ok(input.read(&name, file)?)
}

fn file_name((name, kinds): &(String, Vec<Kind>)) -> String {
    match kinds.as_slice() {
        [] => format!("{name} (load table)"),
        kinds => format!("{name} ({})", words::join(kinds.iter().map(|kind| kind.name()), ", ")),
    }
}

/// The latest snapshot, and the earlier ones from the oldest on.
fn load(mut input: Input) -> Result<(Observed, Vec<Snapshot>)> {
    let latest_snapshot = input.latest_snapshot_file().map(str::to_owned);
    let load_table = input.take_traffic().map(Arc::new);
    let mut loaded = input.finish()?;
    loaded.notes.iter().for_each(|note| render::note(note));
    let snapshot = Arc::new(loaded.snapshots.pop().unwrap_or_default());
    let earlier = loaded.snapshots;
    let describe = |file: &(String, Vec<Kind>)| match (file.1.as_slice(), snapshot.topics.at) {
        ([Kind::Snapshot], Some(at)) if earlier.is_empty() => {
            let cluster = cluster_name(&snapshot);
            format!("{} (snapshot of {cluster}, taken {})", file.0, render::instant(at))
        }
        _ => file_name(file),
    };
    let source = words::list(&loaded.files.iter().map(describe).collect::<Vec<_>>(), 4);
    let mut commands =
        Commands::new(&snapshot.origin).with_capacity_files(&capacity_files(&loaded.files));
    let is_outdated = |(name, kinds): &&(String, Vec<Kind>)| {
        kinds.contains(&Kind::Snapshot) && Some(name) != latest_snapshot.as_ref()
    };
    let current = loaded.files.iter().filter(|file| !is_outdated(file));
    let current = Vec::from_iter(current.map(|(name, _)| name.clone()));
    let has_partitions = snapshot.topics.known().is_some() || snapshot.assignment.known().is_some();
    if has_partitions && current.iter().all(|name| can_be_read_again(name)) {
        commands = commands.with_files(&current);
    }
    Ok((
        Observed { snapshot, source, commands, load_table, throttled: None, notes: Vec::new() },
        earlier,
    ))
}

fn can_be_read_again(name: &str) -> bool {
    name != STANDARD_INPUT && !name.starts_with("/dev/std") && Path::new(name).is_file()
}

/// What to give beside `-b` for the capacities in `files`. A table that came through a pipe or
/// amid other text cannot be given again, and must not go missing unseen.
fn capacity_files(files: &[(String, Vec<Kind>)]) -> Vec<String> {
    let declaring = files
        .iter()
        .filter(|(_, kinds)| kinds.is_empty() || kinds.iter().any(|kind| kind.is_declared()));
    let path = |(name, kinds): &(String, Vec<Kind>)| {
        if are_declared(kinds) && can_be_read_again(name) {
            name.clone()
        } else {
            PIPED_TABLE.to_owned()
        }
    };
    declaring.map(path).collect()
}
