//! Where `serve` listens, and whom it lets in.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::exporter::ExporterArgs;
use crate::web::{Origin, Web};

const PORT: u16 = 9309;
const KAFKA_EXPORTER_PORT: u16 = 9308;

#[derive(Args)]
pub struct WebArgs {
    /// Where to listen; :PORT is every address [default: 127.0.0.1:9309, or 9308 with --kafka-exporter]
    #[arg(
        long,
        visible_alias = "web.listen-address",
        value_name = "HOST:PORT",
        overrides_with = "listen"
    )]
    listen: Option<String>,

    /// TLS, client certificates and logins, in the YAML that Prometheus's exporters read
    #[arg(long = "web.config.file", value_name = "FILE")]
    web_config: Option<PathBuf>,
}

impl WebArgs {
    pub fn open(self, exporter: &ExporterArgs) -> Result<Web> {
        let port = if exporter.kafka_exporter { KAFKA_EXPORTER_PORT } else { PORT };
        let address = match self.listen {
            Some(port) if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
            address => address.unwrap_or_else(|| format!("127.0.0.1:{port}")),
        };
        let origin = match (self.web_config, exporter.web_config()?) {
            (Some(_), Some(_)) => {
                bail!("give either --web.config.file or the --server.tls.* flags, not both")
            }
            (Some(path), None) => Origin::File(path),
            (None, flags) => Origin::Flags(flags.unwrap_or_default().into()),
        };
        Web::open(&address, origin)
    }
}
