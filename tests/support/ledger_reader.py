"""Verifies a ledger and works out its verdicts from docs/ledger-format.md, with none of runlock."""

import hashlib
import json
import sqlite3


def named(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def canonical(value):
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def entry_hashes(db):
    def text(raw):
        return "sha256:" + raw.hex()

    db.row_factory = sqlite3.Row
    for e in db.execute("SELECT * FROM entries"):
        assert hashlib.sha256(e["value"]).digest() == e["value_digest"]
        record = [
            e["run"],
            text(e["scope"]),
            text(e["key"]),
            e["replicate"],
            e["generation"],
            bool(e["held"]),
            e["step"],
            e["model"],
            text(e["payload"]),
            e["format"],
            e["cost"],
            e["time"],
            text(e["value_digest"]),
        ]
        assert hashlib.sha256(canonical(record)).digest() == e["hash"]
        yield e["hash"]


def attributions(path):
    db = sqlite3.connect(f"file:{path}?mode=ro", uri=True)
    assert db.execute("PRAGMA application_id").fetchone()[0] == 0x524C434B
    blobs = dict(db.execute("SELECT digest, bytes FROM blobs"))
    assert all(named(data) == name for name, data in blobs.items())
    events = {name: json.loads(text) for name, text in db.execute("SELECT hash, json FROM events")}
    for name, event in events.items():
        assert named(canonical(event)) == name and event["format"] == 1
        assert event["prev"] is None or event["prev"] in events
        assert set(event["blobs"]) <= set(blobs)

    def of(*kinds):
        return [(e["run"], e["body"]) for e in events.values() if e["kind"] in kinds]

    def listed(*kinds):
        data = b"".join(blobs[body["entries"]] for _, body in of(*kinds) if body["entries"])
        return {data[at + 8 : at + 40] for at in range(0, len(data), 40)}

    assert listed("checkpoint", "postflight") <= set(entry_hashes(db)) | listed("prune")
    db.close()

    revoked = {run for run, _ in of("revoke")}
    while reached := {run for run, body in of("served") if body["source"] in revoked} - revoked:
        revoked |= reached
    verdicts = {run: "unproven" for run, _ in of("preflight")}
    verdicts |= {run: "valid" for run, body in of("postflight") if body["vouches"]}
    verdicts |= {run: "invalid" for run, body in of("checkpoint", "postflight") if not body["pass"]}
    verdicts |= {run: "invalid" for run in revoked}
    return verdicts | {run: "refused" for run, body in of("preflight") if not body["pass"]}
