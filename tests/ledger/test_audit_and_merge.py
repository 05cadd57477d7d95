"""Audit, rebuild, backup and merge."""

import contextlib
import json
import sqlite3

import pytest

import ledger_reader
from lab import Lab, at, digest

DAMAGE = {
    "UPDATE events SET json = replace(json, 'judge', 'other') WHERE seq = 2": "event 2",
    "DELETE FROM events WHERE seq = 1": "which is missing",
    "UPDATE blobs SET bytes = x'00' WHERE id = 1": "blob sha256:",
    "DELETE FROM blobs WHERE id = 1": "names blob",
    "UPDATE entries SET value = x'00'": "cache entry 1",
    "UPDATE entries SET model = 'other'": "cache entry 1",
    "DELETE FROM entries": "cache entr",
}


@pytest.fixture
def paid(frozen):
    frozen.pay()
    return frozen


@pytest.mark.parametrize("damage", DAMAGE)
def test_audit_names_damage_and_merge_refuses_it_whole(paid, damage):
    paid("backup", "../sound.db")
    paid.damage(damage)
    assert DAMAGE[damage] in paid("audit", status=1).out
    with pytest.raises((AssertionError, KeyError)):
        ledger_reader.attributions(paid.ledger)
    target = ["--ledger", "../target.db"]
    assert "nothing was merged" in paid("merge", paid.ledger, "../sound.db", *target, status=3).err
    assert paid.json("log", *target) == []


@pytest.mark.parametrize("damage", ["UPDATE run_states SET failed = 0", "DROP TABLE run_findings"])
def test_derived_tables_are_rebuilt_and_never_trusted(frozen, damage):
    frozen.run("echo more >> prompt.txt", status=122)
    frozen.damage(damage)
    frozen("merge", frozen.ledger, "--ledger", "../target.db")
    assert frozen.json("runs", "--ledger", "../target.db")[0]["attribution"] == "invalid"
    assert "runlock rebuild" in frozen("audit", status=1).out
    frozen("rebuild")
    frozen("audit")
    assert frozen.attributions() == ["invalid"]


@pytest.mark.parametrize("style", [[], ["--json"]])
def test_saved_heads_find_a_removed_tail(paid, style):
    paid("revoke", "last", "--reason", "doubt")
    paid.write("heads", paid("audit", *style).out)
    paid("backup", "../before.db")
    paid.run()
    paid("audit", "--against", "heads")
    paid.damage("DELETE FROM events WHERE seq > 3")
    paid("rebuild")
    paid("audit")
    assert "newest events were removed" in paid("audit", "--against", "heads", status=1).out


def test_merge_refuses_an_unknown_kind_of_event(paid):
    event = json.dumps({"format": 1, "kind": "from-the-future", "prev": None, "blobs": []})
    paid.damage(f"INSERT INTO events (hash, merged, json) VALUES ('{digest(event)}', 0, '{event}')")
    assert "upgrade runlock" in paid("merge", paid.ledger, "--ledger", "../t.db", status=3).err
    assert paid.json("log", "--ledger", "../t.db") == []


def test_a_backup_made_while_others_write_is_whole(frozen):
    script = "while runlock run -- true 2>/dev/null; do :; done"
    writers = [frozen.start("sh", "-c", script) for _ in range(3)]
    for n in range(10):
        frozen("backup", f"../{n}.db")
        frozen("audit", "--ledger", f"../{n}.db")
    assert [writer.poll() for writer in writers] == [None] * 3
    assert sorted(path.name for path in frozen.root.parent.glob("9.db*")) == ["9.db"]


def test_a_backup_has_what_is_still_in_the_write_ahead_log(frozen):
    with contextlib.closing(sqlite3.connect(frozen.ledger)) as reader:
        reader.execute("SELECT * FROM runs")
        run = frozen.pay()
        frozen("backup", "../copy.db")
    assert [found["id"] for found in frozen.json("runs", "--ledger", "../copy.db")] == [run]


def test_nodes_are_seeded_from_a_backup_and_merged_back(paid, tmp_path):
    seed = paid.json("show")["id"]
    paid("backup", "../seed.db")
    for n in (2, 3):
        node = Lab(tmp_path / f"node{n}")
        node.freeze()
        node("merge", "../seed.db")
        run = node.open_run()
        assert node.get(run) == "paid"
        node.put(run, f"from {n}", *at(str(n)))
        node("postflight", run)
        node("backup", f"../{n}.db")
    assert paid.json("merge", "../2.db", "../3.db")["runs"] == 2
    assert paid.json("merge", "../3.db")["events"] == 0
    assert paid.get(paid.open_run(), *at("3")) == "from 3"
    assert len(paid.json("audit")["heads"]) == 3
    paid("revoke", seed, "--reason", "doubt", "--ledger", "../seed.db")
    paid("merge", "../seed.db")
    assert paid.attributions() == ["invalid"] * 4


def test_a_reader_written_from_the_format_page_agrees(paid):
    reader = paid.open_run("--label", "é=<1>")
    paid.get(reader)
    paid.put(reader, "more", *at("2"), "--cost", "1e-7")
    paid("postflight", reader)
    paid("revoke", paid.json("runs")[-1]["id"], "--reason", "doubt")
    paid.pay("pruned", *at("3"))
    paid("cache", "prune", "--instrument", "judge", "--yes")
    paid.pay("kept", *at("4"), "--cost", "2")
    paid.open_run()
    paid.run("rm prompt.txt", status=122)
    paid.run(status=121)
    expected = {run["id"]: run["attribution"] for run in paid.json("runs")}
    assert len(set(expected.values())) == 4
    assert ledger_reader.attributions(paid.ledger) == expected


@pytest.mark.parametrize("kind", ["text", "one byte", "sqlite", "newer"])
def test_a_file_that_is_not_our_ledger_is_refused_untouched(frozen, kind):
    path = frozen / "other.db"
    if kind == "newer":
        frozen("backup", path)
    if kind in ("sqlite", "newer"):
        sqlite3.connect(path).executescript("CREATE TABLE t (n); PRAGMA user_version = 99").close()
    else:
        path.write_text("x" if kind == "one byte" else "notes\n" * 100)
    before = path.read_bytes()
    assert "untouched" in frozen("run", "--ledger", path, "--", "touch", "spent", status=125).err
    assert path.read_bytes() == before
    assert not (frozen / "spent").exists() and list(frozen.root.glob("other.db*")) == [path]
