//! The clusters that `clusters.toml` names.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use etcetera::BaseStrategy;
use kafkeel_client::Address;
use kafkeel_core::words;
use kafkeel_formats::clusters::{self, Cluster, OnLine};

use crate::meters::MetricsUrl;

const NAMES_LISTED: usize = 20;

#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub bootstrap: Vec<Address>,
    pub command_config: Option<NamedFile>,
    pub disks: Vec<NamedFile>,
    pub metrics_url: Option<MetricsUrl>,
    pub probe: bool,
}

/// It is opened only if its cluster is used, since a team's file may name what only some may read.
#[derive(Clone)]
pub struct NamedFile {
    pub path: PathBuf,
    /// The file and line that name it.
    pub place: String,
}

pub struct Clusters {
    path: PathBuf,
    pub all: Vec<Named>,
}

impl Clusters {
    /// With no `path`, the file in the user's config folder.
    pub fn read(path: Option<&Path>) -> Result<Self> {
        let path = path.map_or_else(usual_path, |path| Ok(path.to_owned()))?;
        let name = path.display().to_string();
        let file = File::open(&path).with_context(|| {
            format!("cannot open {name} (name the clusters there, or give --clusters FILE)")
        })?;
        let all = clusters::read(&name, file)?.into_iter().map(|each| resolve(&path, each));
        Ok(Self { all: all.collect::<Result<_>>()?, path })
    }

    pub fn pick(&self, name: Option<&str>) -> Result<Named> {
        let found = self.all.iter().find(|each| Some(each.name.as_str()) == name);
        found.cloned().ok_or_else(|| {
            let names = Vec::from_iter(self.all.iter().map(|each| &each.name));
            let (file, names) = (self.path.display(), words::list(&names, NAMES_LISTED));
            match name {
                Some(name) => anyhow!("{file} has no cluster {name}. It has {names}"),
                None => anyhow!("pick one cluster with --cluster NAME. {file} has {names}"),
            }
        })
    }
}

fn usual_path() -> Result<PathBuf> {
    let homes = etcetera::choose_base_strategy()
        .context("there is no home directory: give --clusters FILE")?;
    Ok(homes.config_dir().join("kafkeel").join("clusters.toml"))
}

fn resolve(file: &Path, cluster: Cluster) -> Result<Named> {
    let place = |line: usize| format!("{}, line {line}", file.display());
    let named_file = |OnLine { value, line }: OnLine<String>| {
        let path = match value.strip_prefix("~/") {
            Some(rest) => etcetera::home_dir().with_context(|| place(line))?.join(rest),
            None => file.with_file_name("").join(value),
        };
        anyhow::Ok(NamedFile { path, place: place(line) })
    };
    let metrics_url = cluster.metrics_url.map(|OnLine { value, line }| {
        MetricsUrl::parse(value, "metrics_url").with_context(|| place(line))
    });
    let servers = cluster.bootstrap_server;
    Ok(Named {
        name: cluster.name,
        bootstrap: Address::list(&servers.value).with_context(|| place(servers.line))?,
        command_config: cluster.command_config.map(named_file).transpose()?,
        disks: cluster.disks.into_iter().map(named_file).collect::<Result<_>>()?,
        metrics_url: metrics_url.transpose()?,
        probe: cluster.probe,
    })
}
