"""Sizes that real campaigns reach. The quick forms only show that the tests work."""

import os
import pty
import signal
import sqlite3
import subprocess
import termios

import pytest

import runlock
from lab import PYTHON, STRESS, eventually, mishap, rest_of, uninstrumented

pytestmark = [pytest.mark.stress, uninstrumented]
VALUE = bytes(1000)


def fill(ledger, count):
    runlock.freeze(ledger=ledger)
    with runlock.run(ledger=ledger) as run:
        for start in range(0, count, 5000):
            run.cache.put_many("judge", "m", ((start + n, VALUE) for n in range(5000)))


def test_one_directory_of_very_many_files(lab):
    count = 1_000_000 if STRESS else 2000
    for n in range(count):
        if n % 1000 == 0:
            first = lab.write(f"data/{n}", str(n))
        else:
            os.link(first, f"data/{n}")  # A million inodes are more than some disks have.
    lab.freeze({"path": "data", "sealed": True})
    assert lab.run()["attribution"] == "valid"
    (lab / "data/7").unlink()
    lab.write("data/extra")
    assert {(c["change"], c["name"]) for c in lab.json("diff", status=1)} == {
        ("removed", "data/7"),
        ("added", "data/extra"),
    }


WRITER = """
import os, runlock, time, warnings
warnings.simplefilter("error")
with runlock.run() as run:
    count = 0
    print(flush=True)
    while not os.path.exists("merged"):
        count += run.cache.put("own", run.id, count, b"paid")
        time.sleep(0.002)
print(count)
"""


def test_writers_outlast_a_merge_that_is_longer_than_their_patience(frozen):
    count = 500_000 if STRESS else 10_000
    fill("large.db", count)
    patience = {"RUNLOCK_LOCK_TIMEOUT": "5" if STRESS else "60"}
    writers = [
        frozen.start(PYTHON, "-c", WRITER, env=patience, stdout=subprocess.PIPE) for _ in range(3)
    ]
    for writer in writers:
        writer.stdout.readline()
    frozen("merge", "large.db")
    frozen.write("merged")
    written = sum(int(writer.communicate()[0]) for writer in writers)
    assert frozen.json("audit")["entries"] == count + written
    assert frozen.attributions() == ["valid"] * 4


def test_the_log_stays_small_beside_a_reader_and_shrinks_after_a_long_read(frozen):
    """An hour at 50 answers a second is 180,000 puts."""
    count, log = 180_000 if STRESS else 6000, frozen / ".runlock/ledger.db-wal"
    with runlock.run() as run:
        reader = sqlite3.connect(f"file:{frozen.ledger}?mode=ro", uri=True)
        largest = 0
        for n in range(count):
            assert run.cache.put("judge", "m", n, VALUE)
            if n % 500 == 0:
                assert reader.execute("SELECT max(id) FROM entries").fetchall() == [(n + 1,)]
                largest = max(largest, log.stat().st_size)
        unfinished = reader.execute("SELECT id FROM entries")
        for n in range(6000):
            assert run.cache.put("judge", "pinned", n, VALUE)
        pinned = log.stat().st_size
        unfinished.close()
        for n in range(3000):
            run.cache.put("judge", "after", n, VALUE)
        print(f"the log: {largest >> 20} MiB at most; {pinned // 6000} bytes a put during one read")
        assert largest < 40 << 20 and log.stat().st_size <= 64 << 20 < pinned


def test_long_work_is_shown_on_a_terminal_and_ctrl_c_leaves_nothing_half_done(frozen):
    """The lock file holds the sync up for as long as the test needs."""
    fill(frozen.ledger, 5000)
    frozen("sync", "shared")
    frozen("freeze", "--ledger", "other.db")
    holder = frozen.start("flock", "other.db-lock", "sh", "-c", "touch held; sleep 99")
    eventually((frozen / "held").exists)
    child, terminal = pty.fork()
    if child == 0:
        modes = termios.tcgetattr(0)
        modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH  # Ctrl-C adds and drops no output.
        termios.tcsetattr(0, termios.TCSANOW, modes)
        os.execvpe(
            "runlock",
            "runlock sync shared --ledger other.db".split(),
            os.environ | {"TERM": "xterm"},
        )
    shown = b""
    while b"sync: 2 s, read " not in shown:
        shown += os.read(terminal, 1000)
    os.write(terminal, b"\x03")
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGINT
    assert rest_of(terminal).endswith(b"\r\x1b[K")
    frozen.kill(holder)

    spec = frozen.spec(version="v2")
    holder = frozen.start("runlock", "freeze", spec, env=mishap("stop-at-sync:0"))
    eventually(lambda: list(frozen.root.glob(".runlock-*")))
    holder.send_signal(signal.SIGINT)
    eventually(lambda: holder.send_signal(signal.SIGCONT) or holder.poll() == -signal.SIGINT)
    assert not list(frozen.root.glob(".runlock-*")) and frozen.json("audit")["pass"]
