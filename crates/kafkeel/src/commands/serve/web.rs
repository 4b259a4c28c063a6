//! Where `serve` listens.

use std::net::TcpListener;

use anyhow::{Context, Result};
use clap::Args;

use super::exporter::ExporterArgs;
use crate::web::Web;

const PORT: u16 = 9309;
const KAFKA_EXPORTER_PORT: u16 = 9308;

#[derive(Args)]
pub struct WebArgs {
    /// Where to listen; :PORT is every address [default: 127.0.0.1:9309, or 9308 with --kafka-exporter]
    #[arg(long, visible_alias = "web.listen-address", value_name = "HOST:PORT")]
    listen: Option<String>,
}

impl WebArgs {
    pub fn open(self, exporter: &ExporterArgs) -> Result<Web> {
        let port = if exporter.kafka_exporter { KAFKA_EXPORTER_PORT } else { PORT };
        let address = match self.listen {
            Some(address) if address.starts_with(':') => format!("0.0.0.0{address}"),
            Some(port) if port.parse::<u16>().is_ok() => format!("127.0.0.1:{port}"),
            address => address.unwrap_or_else(|| format!("127.0.0.1:{port}")),
        };
        let listener = TcpListener::bind(&address).with_context(|| {
            format!("cannot listen on {address} (choose another with --listen HOST:PORT)")
        })?;
        Ok(Web { listener })
    }
}
