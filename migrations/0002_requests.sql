-- Format 2 also has new kinds of event, which the first release would refuse, and the tables that
-- schema/derived.sql derives from them.

-- Payloads, in projects that ask to have them kept. One goes when its last entry is pruned.
CREATE TABLE requests (
  id     INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE,   -- the SHA-256 of bytes, as in entries.payload
  bytes  BLOB NOT NULL
);
