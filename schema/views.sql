-- The public views. Their names and columns are a promise; later releases only add to them.

-- SQL cannot see a lease, so `state` is 'open' for all that the command line tells apart as
-- running, abandoned and open.
CREATE VIEW runs AS
SELECT id, attribution, CASE WHEN closed THEN 'closed' ELSE 'open' END AS state,
       exit_code, signal, started, ended, host, labels,
       (SELECT json_group_array(
                 json_object('instrument', instrument, 'version', version, 'digest', digest))
        FROM run_locks WHERE run = run_states.id) AS locks,
       NOT EXISTS (SELECT 1 FROM run_doubts WHERE run = run_states.id) AS reliable,
       (SELECT json_group_array(json_object('kind', kind, 'detail', detail))
        FROM run_doubts WHERE run = run_states.id) AS doubts
FROM run_states;

CREATE VIEW doubts AS
SELECT run, kind, detail FROM run_doubts;

CREATE VIEW attribution_invalid_runs AS
SELECT * FROM runs WHERE attribution = 'invalid';

CREATE VIEW findings AS
SELECT run, phase, kind, advisory, instrument, path, role, dimension, expected, observed, detail
FROM run_findings;

CREATE VIEW freezes AS
SELECT time, host, instrument, version, digest, scope, provisional, keep_version, path
FROM freeze_log;

-- `quarantined` is 1 for an entry that no other run is served; served.sql has the rule.
CREATE VIEW cache_entries AS
SELECT 'sha256:' || lower(hex(e.key)) AS key,
       'sha256:' || lower(hex(e.scope)) AS scope,
       e.replicate, l.instrument, l.version, e.step, e.model,
       'sha256:' || lower(hex(e.payload)) AS payload_digest,
       e.run, e.time, e.cost,
       {vouched_at} IS NULL AS quarantined,
       e.format, length(e.value) AS size_bytes, e.value
FROM entries e
JOIN {lock_of_entry};

CREATE VIEW outputs AS
SELECT run, path, digest, size_bytes, appended_to FROM run_outputs;

CREATE VIEW metrics AS
SELECT run, name, value FROM run_metrics;

-- One row for each sample of an item. `score` is null for one that has no finite score.
CREATE VIEW item_scores AS
SELECT run, metric.key AS metric, item.key AS item, sample.value AS score
FROM run_items CROSS JOIN blobs ON digest = scores CROSS JOIN json_each(CAST(bytes AS TEXT)) metric
  CROSS JOIN json_each(metric.value) item CROSS JOIN json_each(item.value) sample;

CREATE VIEW run_origins AS
SELECT run, user, git_commit, git_dirty, trial FROM run_settings;

-- `estimated` is a part of `spent`, and `unpriced_calls` counts the calls that `spent` leaves out.
CREATE VIEW run_costs AS
SELECT id AS run,
       (SELECT total(amount) FROM run_spending WHERE run = id) AS spent,
       (SELECT total(saved) FROM run_usage WHERE run = id) + coalesce(t.saved_by_tokens, 0) AS saved,
       coalesce(t.estimated, 0) AS estimated, coalesce(t.unpriced, 0) AS unpriced_calls
FROM run_states LEFT JOIN run_tallies t ON t.run = id;

-- A run's calls: the entries that it was served or wrote, and those that its `calls` events list.
-- A list has 40 bytes for each entry, or 4 for each place in other lists. It is halved until single
-- ones are left, since SQLite would read all of it for each piece that is taken from it.
CREATE VIEW calls AS
SELECT run, outcome, detail, step, model, replicate, cost, time, source, answer,
  (SELECT {text_of_request} FROM requests WHERE digest = payload) AS request
FROM (
  SELECT r.id AS run, iif(e.run = r.id, 'paid', 'hit') AS outcome, '' AS detail, step, model,
    replicate, cost, e.time, e.run AS source, CAST(e.value AS TEXT) AS answer, payload
  FROM run_states r CROSS JOIN json_each((
    WITH RECURSIVE
      own (seq, json) AS (
        SELECT seq, json FROM run_events re CROSS JOIN events ON seq = re.event WHERE re.run = r.id),
      part (seq, width, place, bytes) AS (
        SELECT NULL, 40, 0, bytes FROM own CROSS JOIN blobs ON digest = json_extract(own.json, '$.body.served')
        UNION ALL
        SELECT seq, 4, 0, bytes FROM own CROSS JOIN blobs ON digest = json_extract(own.json, '$.body.served_places')
        UNION ALL
        SELECT seq, 40, (SELECT coalesce(sum(length(b.bytes)), 0) / 40
                         FROM json_each(own.json, '$.body.served_lists') earlier CROSS JOIN blobs b ON b.digest = earlier.value
                         WHERE earlier.key < list.key), bytes
        FROM own CROSS JOIN json_each(own.json, '$.body.served_lists') list CROSS JOIN blobs ON digest = list.value
        UNION ALL
        SELECT seq, width, place + half.key * (length(bytes) / width / 2),
          iif(half.key, substr(bytes, length(bytes) / width / 2 * width + 1), substr(bytes, 1, length(bytes) / width / 2 * width))
        FROM part, json_each('[0, 1]') half WHERE length(bytes) > width)
    SELECT json_group_array(id) FROM (
      SELECT id FROM (
        SELECT max(iif(width = 40, bytes, NULL)) AS bytes FROM part WHERE length(bytes) = width
        GROUP BY seq, iif(width = 4 OR seq IS NULL, hex(bytes), printf('%08X', place))
        HAVING seq IS NULL OR min(width) = 4)
      CROSS JOIN entries ON hash = substr(bytes, 9) AND locator = (
        SELECT sum(instr('123456789ABCDEF', substr(hex(bytes), key + 1, 1)) << (60 - 4 * key))
        FROM json_each('[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]'))
      UNION SELECT id FROM entries WHERE run = r.id))) listed
    CROSS JOIN entries e ON e.id = listed.value
  UNION ALL
  SELECT re.run, json_extract(c.value, '$.outcome'), json_extract(c.value, '$.detail'),
    json_extract(c.value, '$.step'), json_extract(c.value, '$.model'),
    json_extract(c.value, '$.replicate'), json_extract(c.value, '$.cost'),
    json_extract(c.value, '$.time'), NULL, NULL,
    (SELECT payload FROM unstored_payloads WHERE name = json_extract(c.value, '$.payload'))
  FROM run_events re CROSS JOIN events ON seq = re.event
    CROSS JOIN blobs b ON b.digest = json_extract(events.json, '$.body.calls')
    CROSS JOIN json_each(CAST(b.bytes AS TEXT)) c);

CREATE VIEW refusals AS
SELECT run, cause, detail FROM run_refusals;

CREATE VIEW vouches AS
SELECT run, time, user, reason FROM vouch_log;

CREATE VIEW cache_requests AS
SELECT 'sha256:' || lower(hex(digest)) AS payload_digest, {text_of_request} AS request FROM requests;

-- Each lock that was frozen or has passed a preflight, as of its first freeze, or else its first run.
CREATE VIEW versions AS
SELECT instrument, version, digest, time, host, user, provisional, keep_version FROM (
  SELECT *, row_number() OVER (PARTITION BY digest ORDER BY is_run, time) AS place FROM (
    SELECT instrument, version, digest, time, host, json_extract(json, '$.body.user') AS user,
           provisional, keep_version, 0 AS is_run
    FROM freeze_log JOIN events ON seq = event
    UNION ALL
    SELECT instrument, version, digest, min(started), host, user, 0, NULL, 1
    FROM run_locks l JOIN run_states ON id = l.run LEFT JOIN run_settings s ON s.run = id
    WHERE passed GROUP BY digest))
WHERE place = 1;

-- The locked files that the ledger keeps. Under an extractor, it keeps the file and not the extract.
CREATE VIEW stored_files AS
SELECT DISTINCT f.instrument, f.version, f.digest AS lock_digest,
       json_extract(entry.value, '$.path') AS path, file.digest, file.bytes AS content
FROM freeze_log f JOIN events ON seq = f.event JOIN blobs lock ON lock.digest = f.digest
JOIN json_each(CAST(lock.bytes AS TEXT), '$.entries') entry
JOIN blobs file ON file.digest = CASE
  WHEN json_extract(entry.value, '$.extractor') IS NULL THEN json_extract(entry.value, '$.digest')
  ELSE (SELECT raw.value FROM blobs b, json_each(CAST(b.bytes AS TEXT)) raw
        WHERE b.digest = json_extract(events.json, '$.body.raw_digests')
          AND raw.key = json_extract(entry.value, '$.path')) END;
