import subprocess

import pytest

from lab import PYTHON, eventually

RESUMABLE = """
import os, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor
import runlock

workers, fatal = map(int, sys.argv[1:])
log = os.open("log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def pay(n):
    os.write(log, b"paid %d\\n" % n)
    if n == fatal:
        os.killpg(0, signal.SIGKILL)
    return n * n

def measure(n):
    assert runlock.current().cache.get_or_compute("judge", "m", n, lambda: pay(n)) == n * n
    os.write(log, b"acknowledged %d\\n" % n)

with ThreadPoolExecutor(workers) as pool:
    list(pool.map(measure, range(1000)))
"""
POOL = """
import multiprocessing, os, sqlite3, sys, threading
import runlock

def measure(run, n):
    def pay():
        with open("calls", "a") as calls:
            calls.write("x")
        return n % 100
    assert runlock.current().id == run.id
    return run.cache.get_or_compute("judge", "m", n % 100, pay)

def count():
    reader = sqlite3.connect("file:.runlock/ledger.db?mode=ro", uri=True)
    found = reader.execute("SELECT count(*) FROM cache_entries").fetchone()[0]
    reader.close()
    return found

if __name__ == "__main__":
    with runlock.run() as run:
        busy = threading.Thread(target=lambda: [run.cache.put("a", "m", n, n) for n in range(2000)])
        busy.start()
        with multiprocessing.get_context(sys.argv[1]).Pool(4) as pool:
            answers = pool.starmap_async(measure, [(run, n) for n in range(400)], 7)
            while not answers.ready():
                count()
            assert answers.get() == [n % 100 for n in range(400)]
        busy.join()
    print(count())
"""


@pytest.mark.parametrize(
    "attempts",
    [
        [(1, 600), (1, -1)],
        [(1, 300), (1, 600), (1, -1)],
        [(8, 600), (3, 800), (5, -1)],
    ],
)
def test_after_a_kill_only_what_was_never_acknowledged_is_paid_for(frozen, attempts):
    frozen.write("harness.py", RESUMABLE)
    for workers, fatal in attempts:
        job = frozen.start("runlock", "run", "--", PYTHON, "harness.py", str(workers), str(fatal))
        assert job.wait() == (0 if fatal < 0 else -9)
        eventually(lambda: not frozen.json("runs", "--state", "running"))
    acknowledged, payments = set(), 0
    for line in (frozen / "log").read_text().splitlines():
        what, n = line.split()
        assert what != "paid" or n not in acknowledged
        payments += what == "paid"
        acknowledged |= {n} if what == "acknowledged" else set()
    assert len(acknowledged) == 1000
    assert payments <= 1000 + sum(workers for workers, _ in attempts[:-1])
    assert frozen.attributions() == ["valid"] * len(attempts)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_shares_the_run_beside_a_busy_thread_and_pythons_sqlite(frozen, method):
    frozen.write("harness.py", POOL)
    assert frozen.sh(PYTHON, "harness.py", method).out == "2100\n"
    assert (frozen / "calls").read_text() == "x" * 100
    assert frozen.json("show")["cache"]["vouched"] == 2100
    frozen("audit")


def test_a_forked_child_neither_closes_the_run_nor_keeps_it_alive(frozen):
    script = """
import os, runlock, sys, time
with runlock.run() as run:
    time.sleep(0.2)  # ASan's allocator hangs in a child that is forked while a thread starts.
    if os.fork() == 0:
        sys.exit()
    os.wait()
    run.cache.put("judge", "m", 1, "still open")
    if os.fork() == 0:
        print(flush=True)
        time.sleep(600)
    os._exit(0)
"""
    parent = frozen.start(PYTHON, "-c", script, stdout=subprocess.PIPE)
    assert parent.stdout.readline() == b"\n" and parent.wait() == 0
    assert frozen.json("show")["state"] == "abandoned"


COPIES_ITS_DIRECTORY = """
import os, shutil, subprocess, runlock
with runlock.run() as run:
    shutil.copytree(".", "../snapshot")
    subprocess.run(["runlock", "runs"], check=True)
    assert all(run.cache.put("judge", "m", n, n) for n in range(20))
    os.kill(os.getpid(), 9)
"""


FORKS_WITH_A_READER_OPEN = """
import multiprocessing, sqlite3, subprocess, runlock
def put(n):
    return runlock.current().cache.put("judge", "m", n, n)
with runlock.run():
    reader = sqlite3.connect("file:.runlock/ledger.db?mode=ro", uri=True)
    reader.execute("SELECT * FROM runs").fetchall()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        reader.close()
        for half in (range(10), range(10, 20)):
            subprocess.run(["runlock", "runs"], check=True)
            assert all(pool.map(put, half))
"""


@pytest.mark.parametrize(
    "script, status",
    [(COPIES_ITS_DIRECTORY, -9), (FORKS_WITH_A_READER_OPEN, 0)],
    ids=["copy", "fork"],
)
def test_losing_sqlites_own_locks_loses_no_entry(frozen, script, status):
    frozen.sh(PYTHON, "-c", script, status=status)
    assert frozen.json("audit")["entries"] == 20
