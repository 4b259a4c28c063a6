//! Settings, logins and key stores. They hold secrets, so no error quotes them.

pub mod jaas;
pub mod keystore;
pub mod properties;
pub mod web_config;
