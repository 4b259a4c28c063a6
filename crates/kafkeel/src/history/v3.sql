-- Version 3 adds what each event is about, as JSON arrays. Both are NULL in older rows.
ALTER TABLE events ADD COLUMN brokers TEXT;
ALTER TABLE events ADD COLUMN topics TEXT;
-- The cluster that each bootstrap list last led to, and when it was last watched.
CREATE TABLE addresses (
    address TEXT PRIMARY KEY,
    cluster TEXT NOT NULL,
    watched_ms INTEGER NOT NULL
) WITHOUT ROWID;
-- What a webhook has been told of a cluster, and what it is still to be told, as JSON.
-- `digest` is the SHA-256 of its URL and the cluster's bootstrap list. The URL itself is a secret.
CREATE TABLE webhooks (
    digest TEXT PRIMARY KEY,
    state TEXT NOT NULL
);
