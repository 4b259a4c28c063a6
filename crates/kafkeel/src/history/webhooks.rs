//! What each webhook has been told, so that a restart does not tell it again.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::History;

impl History {
    pub fn webhook_state(&self, digest: &str) -> Result<Option<String>> {
        let find = "SELECT state FROM webhooks WHERE digest = ?1";
        Ok(self.0.query_row(find, [digest], |row| row.get(0)).optional()?)
    }

    pub fn save_webhook_state(&mut self, digest: &str, state: Option<&str>) -> Result<()> {
        match state {
            Some(state) => self
                .0
                .execute("INSERT OR REPLACE INTO webhooks VALUES (?1, ?2)", [digest, state])?,
            None => self.0.execute("DELETE FROM webhooks WHERE digest = ?1", [digest])?,
        };
        Ok(())
    }
}
