//! TLS, SASL and ACLs on real listeners. Kafka's own TopicCommand judges each file too.

mod cases;
mod exporter_flags;
mod least_acls;
mod listeners;
mod page;
mod sasl;
mod tls;
mod token_endpoint;
