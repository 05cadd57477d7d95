-- Format 3 also has the events `doubt` and `purge`, and requests whose secrets are masked.

-- What `runlock purge` has erased. Ledgers exchange these rows as they do events, and each erases
-- what they name and never takes it in again.
CREATE TABLE purged (
  id      INTEGER PRIMARY KEY,
  digest  BLOB NOT NULL UNIQUE,  -- of a cache entry, a request or a stored file, as 32 raw bytes
  locator INTEGER NOT NULL       -- that of the cache entry; 0 for the others
);
