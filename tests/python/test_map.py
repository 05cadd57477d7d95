import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import runlock
from lab import PROMPT, PYTHON, uninstrumented

DRIVER = """
import json, os, signal, subprocess, sys, time
from pathlib import Path
from distributed import Client, LocalCluster
import runlock

TOP = Path.cwd().parent

def judge(n):
    node = Path.cwd().name
    with open(TOP / "calls", "a") as calls:
        calls.write(f"{node} {n}\\n")
    time.sleep(0.03)
    done = (TOP / "calls").read_text().count(node)
    if node == "doomed" and done == 7:
        os.kill(os.getpid(), signal.SIGKILL)
    if node == "drifting" and done == 2:
        Path("prompt.txt").write_text("edited")
    return [n, Path("prompt.txt").read_text()]

if __name__ == "__main__":
    with LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp", dashboard_address=None,
                      processes=False) as cluster, Client(cluster) as client:
        for node in sys.argv[1:]:
            subprocess.Popen(
                [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address,
                 "--host=127.0.0.1", "--nthreads=1", "--no-nanny", "--no-dashboard",
                 "--dashboard-address=127.0.0.1:0"], cwd=TOP / node)
        client.wait_for_workers(3)
        for name in ("first", "second"):
            with runlock.run() as run:
                pool = client.get_executor()
                answers = run.map(pool, "judge", "m", range(60), judge, batch_size=4)
            (TOP / name).write_text(json.dumps([answers, (TOP / "calls").read_text().split()]))
"""


@uninstrumented
@pytest.mark.parametrize("bad", ["drifted", "drifting"])
def test_a_dask_cluster_with_one_worker_drifted_and_one_killed(frozen, tmp_path, bad):
    nodes = ["sound", "doomed", bad]
    for node in nodes:
        shutil.copytree(frozen.root, tmp_path / node, ignore=shutil.ignore_patterns(".runlock"))
    if bad == "drifted":
        (tmp_path / bad / "prompt.txt").write_text("edited")
    frozen.write("driver.py", DRIVER)
    assert frozen.start(PYTHON, "driver.py", *nodes).wait(300) == 0
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("first", "second"))
    answers, calls = first[0], first[1][::2]
    assert answers == [[n, PROMPT] for n in range(60)]
    assert second == first
    assert calls.count("doomed") == 7 and calls.count(bad) == (4 if bad == "drifting" else 0)
    # The killed worker may take its finished batch with it, if Dask has not yet fetched that.
    assert len(calls) - calls.count(bad) in (60 + 3, 60 + 7)
    assert frozen.attributions() == ["valid", "valid"]
    assert frozen.sql("SELECT sum(quarantined) FROM cache_entries") == [(calls.count(bad),)]
    batches = frozen.json("show", frozen.json("runs")[1]["id"])["batches"]
    failed = [batch for batch in batches if not batch["pass"]]
    assert failed and all(b["worker"] and b["findings"][0]["path"] == "prompt.txt" for b in failed)


def test_one_failure_costs_none_of_the_other_answers(frozen):
    calls = []

    def judge(n):
        calls.append(n)
        return 1 / (n - len(calls) // 20 * 100 - 3)

    with runlock.run() as run, ThreadPoolExecutor(2) as pool:
        with pytest.raises(ZeroDivisionError):
            run.map(pool, "judge", "m", [*range(19), 0, 0], judge)
        assert len(run.map(pool, "judge", "m", range(19), judge)) == 19
    assert sorted(calls) == sorted([*range(19), 3])


def test_map_gives_up_when_no_worker_has_the_apparatus(frozen):
    frozen.write("elsewhere/prompt.txt", "edited")
    with runlock.run() as run, ThreadPoolExecutor(300) as pool:
        with pytest.raises(runlock.Refused, match="prompt.txt"):
            run.map(pool, "judge", "m", range(4), pytest.fail, root="elsewhere")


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
