"""A disk, a clock or a neighbour that misbehaves."""

import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from lab import BUILD, PYTHON, Lab, at, eventually, mishap, uninstrumented


def room_for(size):
    """Makes writes past `size` fail in any file, as on a full disk."""

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    return {"preexec_fn": limit, "restore_signals": False}


def test_on_a_full_disk_the_caller_still_gets_its_answer(frozen):
    run = {"RUNLOCK_RUN": frozen.open_run()}
    done = frozen(
        "cache",
        "exec",
        *at(),
        "--",
        "head",
        "-c",
        "900000",
        "/dev/zero",
        env=run,
        **room_for(200_000),
    )
    assert len(done.stdout) == 900_000 and "not stored" in done.err
    frozen("postflight", env=run)
    frozen("audit")


@uninstrumented
def test_on_a_full_disk_python_warns_and_goes_on(frozen):
    script = """
import runlock
with runlock.run() as run:
    print(len(run.cache.get_or_compute("judge", "m", 1, lambda: bytes(900000))),
          run.cache.put("judge", "m", 2, bytes(900000)), run.cache.put("judge", "m", 3, b"small"))
"""
    done = frozen.sh(PYTHON, "-W", "error", "-c", script, **room_for(400_000))
    assert done.out == "900000 False True\n" and done.err.count("not stored") == 2
    assert frozen.attributions() == ["valid"]


def test_without_room_for_the_preflight_or_a_lock_nothing_starts_or_changes(frozen):
    done = frozen("run", "--", "mkdir", "spent", status=125, **room_for(1000))
    assert "free space" in done.err and not (frozen / "spent").exists()
    frozen.spec(version="v2")
    frozen("freeze", status=3, **room_for(100))
    assert frozen.findings() == {} and frozen.attributions() == []


@pytest.fixture
def ordinary():
    """A lab for a user whom permissions bind, and the options that run a command as that user."""
    with tempfile.TemporaryDirectory() as directory:
        lab = Lab(Path(directory))
        lab.freeze()
        lab.pay()
        lab.root.chmod(0o755)
        program = shutil.copy(BUILD / "runlock", lab / "runlock")
        yield lab, {"executable": program, "user": 65534 if os.getuid() == 0 else None}


def test_a_read_only_ledger_starts_nothing_and_its_backup_opens(ordinary):
    lab, user = ordinary
    lab("backup", "media/copy.db")
    lab.sh("chmod", "-R", "a+rX,a-w", ".runlock", "media")
    refusal = lab("run", "--", "echo", "spent", status=125, **user)
    assert "read-only" in refusal.err and refusal.out == ""
    for command in ("runs", "show", "audit"):
        lab(command, "--ledger", "media/copy.db", **user)
    lab("run", "--ledger", "media/copy.db", "--", "true", status=125, **user)


def test_a_file_that_may_not_be_read_is_a_finding(ordinary):
    lab, user = ordinary
    (lab / "prompt.txt").chmod(0)
    assert list(lab.findings(**user)) == [("unreadable", "prompt.txt")]


@pytest.mark.parametrize("kept", [80, 4096, 30_000, -4096])
def test_a_truncated_ledger_is_called_damaged(frozen, kept):
    frozen.pay()
    frozen.ledger.write_bytes(frozen.ledger.read_bytes()[:kept])
    assert "damaged" in frozen("run", "--", "touch", "spent", status=125).err
    assert "damaged" in frozen("audit", status=1).out
    assert not (frozen / "spent").exists()


def test_a_ledger_deleted_in_mid_run_is_never_reported_as_written(frozen):
    done = frozen("run", "--", "rm", "-r", ".runlock", status=125)
    assert "ended with status 0" in done.err and "deleted" in done.err


@uninstrumented
def test_a_stopped_holder_of_the_write_lock_delays_writers_only_so_long(frozen):
    holder = frozen.start("runlock", "preflight", env=mishap("stop:0"))
    eventually(lambda: Path(f"/proc/{holder.pid}/stat").read_text().split()[2] == "T")
    done = frozen("run", "--", "true", env={"RUNLOCK_LOCK_TIMEOUT": "0.2"}, status=125)
    assert "resume or end it" in done.err
    assert frozen.attributions() == []
    frozen.kill(holder)
    frozen.run()


def test_a_writer_waits_for_an_outside_program_that_holds_the_ledger(frozen):
    with contextlib.closing(sqlite3.connect(frozen.ledger)) as outside:
        outside.execute("BEGIN IMMEDIATE")
        done = frozen("run", "--", "true", env={"RUNLOCK_LOCK_TIMEOUT": "0.1"}, status=125)
        assert "another program" in done.err
        patient = frozen.start("runlock", "run", "--", "true")
        with pytest.raises(subprocess.TimeoutExpired):
            patient.wait(timeout=1)
    assert patient.wait() == 0 and frozen.attributions() == ["valid"]


@uninstrumented
def test_a_clock_that_jumps_back_changes_no_order_or_verdict(frozen):
    first = frozen.pay()
    second = frozen("preflight", env=mishap("clock:86400")).out.strip()
    assert frozen.get(second) == "paid"
    frozen("postflight", "last", env=mishap("clock:172800"))
    newer, older = frozen.json("runs", "--attribution", "valid")
    assert (newer["id"], older["id"]) == (second, first)
    assert newer["ended"] < newer["started"] < older["started"]
    frozen("audit")


@uninstrumented
def test_a_network_file_system_is_refused_with_the_remedy_but_holds_backups(frozen):
    frozen("backup", "copy.db")
    refusal = frozen(
        "run", "--ledger", "new/ledger.db", "--", "true", env=mishap("nfs:0"), status=125
    )
    assert "NFS" in refusal.err and "runlock merge" in refusal.err
    assert not (frozen / "new").exists()
    frozen("audit", "--ledger", "copy.db", env=mishap("nfs:0"))
