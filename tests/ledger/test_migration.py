"""A ledger of the first release becomes one of format 2."""

import fcntl
import itertools
import json
import os
import shutil
import struct

import pytest

import every_event
from lab import ROOT, digest, mishap, uninstrumented


@pytest.fixture
def old(lab):
    def restore():
        shutil.rmtree(lab / ".runlock", ignore_errors=True)
        lab.write(".runlock/ledger.db", (lab / "ledger.db").read_bytes())

    shutil.copytree(ROOT / "tests/released/1", lab.root, dirs_exist_ok=True)
    restore()
    lab.restore = restore
    return lab


def format_of(lab):
    return lab.sql("PRAGMA user_version")[0][0]


def test_reading_changes_no_byte(old):
    for words in (
        "runs",
        "show",
        "audit",
        "versions",
        "cache stats",
        "cache export",
        "report -o r.html",
        "log",
    ):
        old(*words.split())
    old("which", "prompt.txt", status=1)
    old("merge", old.ledger, "--ledger", "new.db")
    assert old.ledger.read_bytes() == (old / "ledger.db").read_bytes()


@uninstrumented
@pytest.mark.stress
def test_a_kill_at_any_write_leaves_it_whole(old):
    before, formats = every_event.answers(old), set()
    for step in itertools.count(0, 1 if "RUNLOCK_STRESS" in os.environ else 7):
        old.restore()
        ended = old("rebuild", env=mishap(f"write:{step}"), status=None).returncode
        assert every_event.answers(old) == before
        formats.add(format_of(old))
        assert old.get(old.open_run()) == "paid" and format_of(old) == 2
        if ended == 0:
            break
    assert formats == {1, 2} and step > 50


def test_nothing_migrates_under_a_running_run_of_the_first_release(old):
    """The run is one of the released ledger's, begun anew, with its lease held by this test."""
    events = [json.loads(text) for (text,) in old.sql("SELECT json FROM events")]
    begun = next(
        e for e in events if e["kind"] == "preflight" and e["body"]["leased"] and e["body"]["pass"]
    )
    text = json.dumps(begun | {"run": "a" * 32}, sort_keys=True, separators=(",", ":"))
    old.damage(f"""
        INSERT INTO events VALUES (9999, '{digest(text)}', 0, '{text.replace("'", "''")}');
        INSERT INTO run_states (id, event, tick, started, host, leased, labels, passed, closed)
        VALUES ('{"a" * 32}', 9999, 1, '', '', 1, '{{}}', 1, 0)""")
    with open(old.write(f".runlock/ledger.db-runs/{'a' * 32}.lease"), "r+b", buffering=0) as lease:
        lease.write(struct.pack("Q", os.fstat(lease.fileno()).st_ino) + bytes(64))
        fcntl.fcntl(lease, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 1, 0))
        assert old.get(old.open_run()) == "paid" and old.run()["attribution"] == "valid"
        assert "first release" in old("run", "--trial", "1", "--", "true", status=125).err
        assert format_of(old) == 1
    assert old.run()["attribution"] == "valid" and format_of(old) == 2
