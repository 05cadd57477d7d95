"""What a harness may do to itself, and what the ledger may do to it."""

import fcntl
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import runlock
from lab import PYTHON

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


def test_ctrl_c_in_a_resolver_is_not_drift(lab):
    lab.freeze(dimensions={"model": "a"})
    calls = []

    def model():
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return "a"

    with pytest.raises(KeyboardInterrupt), runlock.run(observe={"model": model}) as run:
        run.checkpoint()
    assert lab.attributions() == ["valid"]


def test_a_busy_ledger_ends_no_run_that_may_spend(frozen, monkeypatch):
    frozen.pay()
    monkeypatch.setenv("RUNLOCK_LOCK_TIMEOUT", "0.05")
    with runlock.run() as run, runlock.run(cache="require") as frugal:
        with open(f"{frozen.ledger}-lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with pytest.warns(runlock.CacheWarning, match="miss"):
                assert run.cache.get("judge", "m", 1) is None
            with pytest.warns(runlock.CacheWarning, match="checkpoint"):
                run.checkpoint()
            with pytest.raises(runlock.CacheMiss):
                frugal.cache.get("judge", "m", 1)
        assert run.cache.get("judge", "m", 1) == b"paid"


def test_two_cached_functions_never_share_an_answer(frozen):
    @runlock.cached("judge", "m")
    def strict(text):
        return "strict"

    @runlock.cached("judge", "m")
    def lenient(text):
        return "lenient"

    with runlock.run():
        assert (strict("a"), lenient("a")) == ("strict", "lenient")


def test_workers_of_an_outer_run_and_a_stale_lock_are_pointed_out(frozen):
    with runlock.run(), multiprocessing.get_context("fork").Pool(1):
        with pytest.warns(runlock.CacheWarning, match="outer run"), runlock.run():
            pass
    frozen.spec(version="v2")
    with pytest.warns(UserWarning, match="says judge v2"):
        runlock.verify()


def test_map_returns_answers_that_it_cannot_store(frozen):
    with runlock.run() as run, ThreadPoolExecutor(1) as pool:
        with pytest.warns(runlock.CacheWarning, match="not stored"):
            assert run.map(pool, "judge", "m", [1], lambda n: {n: 0.5}) == [{1: 0.5}]
        with pytest.raises(TypeError, match="not JSON data"):
            run.map(pool, "judge", "m", [1], lambda n: threading.Lock())


def test_an_interrupted_batch_keeps_what_it_has_paid_for(frozen):
    def judge(n):
        if n == 3:
            raise KeyboardInterrupt
        return n

    with runlock.run() as run, ThreadPoolExecutor(1) as pool:
        with pytest.raises(KeyboardInterrupt):
            run.map(pool, "judge", "m", range(6), judge)
        assert run.cache.get_many("judge", "m", range(5)) == [0, 1, 2, None, None]


def test_map_gives_the_value_that_was_written_first(frozen):
    with runlock.run() as run, ThreadPoolExecutor(1) as pool:

        def overtaken(n):
            run.cache.put("judge", "m", n, "first")
            return "second"

        assert run.map(pool, "judge", "m", [1], overtaken) == ["first"]
