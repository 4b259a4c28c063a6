-- What version 3 added to a history of version 2. It must never be edited.
PRAGMA user_version = 3;
ALTER TABLE events ADD COLUMN brokers TEXT;
ALTER TABLE events ADD COLUMN topics TEXT;
CREATE TABLE addresses (address TEXT PRIMARY KEY, cluster TEXT NOT NULL, watched_ms INTEGER NOT NULL) WITHOUT ROWID;
CREATE TABLE webhooks (digest TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO events VALUES ('$CLUSTER', $NOW - 1000, 'isr-shrank', 'warning', '6 ISRs shrank', '[2]', '["orders"]');
INSERT INTO addresses VALUES ('$ADDRESS', '$CLUSTER', $NOW - 1000);
INSERT INTO webhooks VALUES ('$DIGEST', '{"cluster":"$CLUSTER","open":[{"part":"health","opened_ms":1000,"returns":0,"code":"under-replicated","severity":"warning","title":"broker 2 is missing from 6 ISRs","meaning":"","evidence":["orders-0"],"next":[["Look","kafkeel health"]],"partitions":6,"brokers":[2],"groups":[]}],"unsent":["{\"event\":\"opened\",\"finding\":{\"code\":\"under-replicated\"}}"]}');
