-- The truth: three append-only tables. Everything else is derived from them (schema/derived.sql).
-- docs/ledger-format.md defines every hash. A released migration is never edited.

CREATE TABLE events (
  seq    INTEGER PRIMARY KEY,    -- order of arrival in this file; causes come before effects
  hash   TEXT NOT NULL UNIQUE,   -- 'sha256:' and the hex SHA-256 of json
  merged INTEGER NOT NULL,       -- 1 when another ledger wrote it
  json   TEXT NOT NULL           -- the envelope, in canonical JSON
);

CREATE TABLE blobs (
  id     INTEGER PRIMARY KEY,
  digest TEXT NOT NULL UNIQUE,   -- 'sha256:' and the hex SHA-256 of bytes
  bytes  BLOB NOT NULL           -- a lock, a list of entries, raw digests or a receipt
);

-- Digests here are 32 raw bytes, since there may be millions of rows.
CREATE TABLE entries (
  id           INTEGER PRIMARY KEY,
  locator      INTEGER NOT NULL, -- 64 bits of payload, key, scope and replicate, for a small index
  hash         BLOB NOT NULL,    -- covers the columns from run to value_digest
  merged       INTEGER NOT NULL, -- 1 when another ledger wrote it
  run          TEXT NOT NULL,    -- the run that wrote it
  scope        BLOB NOT NULL,
  key          BLOB NOT NULL,
  replicate    INTEGER NOT NULL,
  generation   INTEGER NOT NULL, -- above that of the entries it was written to refresh
  held         INTEGER NOT NULL, -- 1 when it came from a batch that failed a check
  step         TEXT NOT NULL,
  model        TEXT NOT NULL,
  payload      BLOB NOT NULL,    -- the payload's digest; the payload itself is never stored
  format       TEXT NOT NULL,    -- 'bytes' or 'json'
  cost         REAL,
  time         TEXT NOT NULL,
  value_digest BLOB NOT NULL,
  value        BLOB NOT NULL     -- last, so that reading the others never reads it
);
CREATE INDEX entries_by_locator ON entries (locator);
CREATE INDEX entries_by_run ON entries (run);

-- These catch a slip in a SQL shell. REPLACE deletes without firing a delete trigger, hence the
-- guards on insert.
CREATE TRIGGER events_no_update BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_no_delete BEFORE DELETE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TRIGGER events_no_replace BEFORE INSERT ON events
WHEN EXISTS (SELECT 1 FROM events WHERE seq = NEW.seq OR hash = NEW.hash)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TRIGGER blobs_no_update BEFORE UPDATE ON blobs
BEGIN SELECT RAISE(ABORT, 'blobs are append-only'); END;
CREATE TRIGGER blobs_no_delete BEFORE DELETE ON blobs
BEGIN SELECT RAISE(ABORT, 'blobs are append-only'); END;
CREATE TRIGGER blobs_no_replace BEFORE INSERT ON blobs
WHEN EXISTS (SELECT 1 FROM blobs WHERE id = NEW.id OR digest = NEW.digest)
BEGIN SELECT RAISE(ABORT, 'blobs are append-only'); END;

CREATE TRIGGER entries_no_update BEFORE UPDATE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are append-only'); END;
CREATE TRIGGER entries_no_delete BEFORE DELETE ON entries
BEGIN SELECT RAISE(ABORT, 'entries are append-only; use runlock cache prune'); END;
CREATE TRIGGER entries_no_replace BEFORE INSERT ON entries
WHEN EXISTS (SELECT 1 FROM entries WHERE id = NEW.id)
BEGIN SELECT RAISE(ABORT, 'entries are append-only'); END;
