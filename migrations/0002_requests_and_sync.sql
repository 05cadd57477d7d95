-- Format 2 also has new kinds of event, which the first release would refuse, and the tables that
-- schema/derived.sql derives from them.

-- Payloads, in projects that ask to have them kept. One goes when its last entry is pruned.
CREATE TABLE requests (
  id     INTEGER PRIMARY KEY,
  digest BLOB NOT NULL UNIQUE,   -- the SHA-256 of bytes, as in entries.payload
  bytes  BLOB NOT NULL
);

-- Empty except in a bundle: the run that it is of, and the links to events that it leaves out.
CREATE TABLE bundled (run TEXT NOT NULL, made TEXT NOT NULL);
CREATE TABLE cut_links (hash TEXT PRIMARY KEY) WITHOUT ROWID;

-- What this ledger knows of each directory that it syncs with, which is no evidence: losing it costs
-- one full exchange. `directory` is 64 bits of the SHA-256 of its path.
CREATE TABLE sync_files (         -- the files that were written there, or taken in
  directory INTEGER NOT NULL,
  name      TEXT NOT NULL,
  whole     INTEGER NOT NULL,     -- 0 while some of it waits for another file
  PRIMARY KEY (directory, name)
) WITHOUT ROWID;

CREATE TABLE sync_rows (          -- the rows of this ledger that those files hold
  directory INTEGER NOT NULL,
  kind      TEXT NOT NULL,        -- 'blobs', 'events' or 'entries'
  first     INTEGER NOT NULL,
  last      INTEGER NOT NULL,
  PRIMARY KEY (directory, kind, first)
) WITHOUT ROWID;
