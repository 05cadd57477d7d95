-- Format 3 also has the events `doubt` and `purge`, and requests whose secrets are masked.

-- What `runlock purge` has erased. Ledgers exchange these rows as they do events, and each erases
-- what they name and never takes it in again.
CREATE TABLE purged (
  id      INTEGER PRIMARY KEY,
  digest  BLOB NOT NULL UNIQUE,  -- of a cache entry, a request or a stored file, as 32 raw bytes
  locator INTEGER NOT NULL       -- that of the cache entry; 0 for the others
);

-- The pieces of long requests. Each call of a conversation repeats all its earlier turns, so a row
-- of `requests` may be 'parts:' and a JSON array of these ids.
CREATE TABLE request_parts (
  id    INTEGER PRIMARY KEY,
  hash  INTEGER NOT NULL,        -- 64 bits of the SHA-256 of bytes, which only narrow a search
  bytes BLOB NOT NULL
);
CREATE INDEX request_parts_by_hash ON request_parts (hash);
