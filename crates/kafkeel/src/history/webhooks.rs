//! What each webhook has been told, so that a restart does not tell it again.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::History;

impl History {
    pub fn webhook_state(&self, digest: &str) -> Result<Option<String>> {
        let find = "SELECT state FROM webhooks WHERE digest = ?1";
        Ok(self.0.query_row(find, [digest], |row| row.get(0)).optional()?)
    }

    pub fn save_webhook_state(&mut self, digest: &str, state: &str) -> Result<()> {
        let put = "INSERT OR REPLACE INTO webhooks VALUES (?1, ?2)";
        Ok(self.0.execute(put, [digest, state]).map(drop)?)
    }
}
