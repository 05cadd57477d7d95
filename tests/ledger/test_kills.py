import itertools
import random
import subprocess
import time

import pytest

from lab import BUILD, PYTHON, STRESS, Lab, at, eventually, uninstrumented

WRITER = """
import os, runlock, time
def say(*words):
    os.write(1, (" ".join(map(str, words)) + "\\n").encode())
while True:
    with runlock.run() as run:
        say("began", run.id, 0)
        for n in range(8):
            assert run.cache.put("judge", "m", [run.id, n], b"x" * 3000)
            say("put", run.id, n + 1)
            run.cache.get_or_compute("judge", "m", n, lambda: n)
            if n == 4:
                run.checkpoint()
        say("closing", run.id, 0)
    say("closed", run.id, 0)
    if os.path.exists("stop"):
        break
"""


def start_writer(lab, log):
    return lab.start(PYTHON, "-W", "error", "-c", WRITER, stdout=log, stderr=log)


def told(lab):
    """What was acknowledged: by word, each run's last number."""
    said = {"began": {}, "put": {}, "closing": {}, "closed": {}}
    for line in (lab / "log").read_text().splitlines():
        assert line.split()[0] in said, line
        word, run, number = line.split()
        said[word][run] = int(number)
    return said


@uninstrumented
def test_a_kill_at_every_commit_boundary(tmp_path):
    """Each step is a process, killed at its Nth boundary, for every N that it has."""
    steps = [
        ["freeze"],
        ["run", "--", "true"],
        ["preflight"],
        ["cache", "put", "--run", "last", *at()],
        ["checkpoint", "last"],
        ["postflight", "last"],
        ["preflight"],
        ["cache", "get", "--run", "last", *at()],
        ["revoke", "last", "--reason", "doubt"],
        ["merge", "../other.db"],
        ["cache", "prune", "--version", "v1", "--yes"],
        ["rebuild"],
    ]
    kills = 0
    for fatal, step in enumerate(steps):
        for boundary in itertools.count():
            lab = Lab(tmp_path / f"{fatal}-{boundary}/project")
            lab.spec()
            if step[0] == "merge":
                lab("freeze", "--ledger", "../other.db")
            for earlier in steps[:fatal]:
                lab(*earlier, status=None if earlier[0] == "merge" else 0)
            before = lab.json("log")
            mishap = {"LD_PRELOAD": str(BUILD / "tests/mishaps.so"), "MISHAP": f"kill:{boundary}"}
            if lab(*step, env=mishap, status=None).returncode != -9:
                assert boundary >= 2
                break
            kills += 1
            lab("freeze")
            assert lab.json("log")[: len(before)] == before
            lab("audit")
            assert lab.json("runs", "--attribution", "valid", "--state", "abandoned,open") == []
            assert lab.run()["attribution"] == "valid"
    assert kills >= 2 * len(steps)


@uninstrumented
@pytest.mark.stress
def test_kills_at_random_moments_among_eight_writers(frozen):
    chance = random.Random(7)
    with open(frozen / "log", "ab") as log:
        writers = [start_writer(frozen, log) for _ in range(8)]
        eventually(lambda: (frozen / "log").stat().st_size)
        for _ in range(1000 if STRESS else 40):
            time.sleep(chance.uniform(0, 0.3))
            frozen.kill(writers.pop(chance.randrange(8)))
            writers.append(start_writer(frozen, log))
        for writer in writers:
            frozen.kill(writer)
    said = told(frozen)
    frozen("audit")
    runs = {run["id"]: run for run in frozen.json("runs")}
    stored = dict(frozen.sql("SELECT run, count(*) FROM cache_entries GROUP BY run"))
    late = {e["run"] for e in frozen.json("log") if e["kind"] == "postflight" and e["body"]["late"]}
    assert late and said["closed"] and set(said["began"]) <= set(runs)
    assert all(stored[run] >= count for run, count in said["put"].items())
    assert all(runs[run]["attribution"] == "valid" for run in said["closed"])
    for run in set(runs) - set(said["closing"]) - late:
        assert (runs[run]["attribution"], runs[run]["state"]) == ("unproven", "abandoned")
    print(f"{len(runs)} runs, {len(late)} recovered, {sum(stored.values())} entries")


@uninstrumented
@pytest.mark.stress
def test_many_writers_beside_a_long_reader_see_no_error_and_none_starves(frozen):
    reader = frozen.start(
        "sqlite3",
        "-readonly",
        frozen.ledger,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    frozen.run()
    reader.stdin.write(b"BEGIN; SELECT count(*) FROM runs;\n")
    assert reader.stdout.readline() == b"1\n"
    logs = [frozen / f"log{n}" for n in range(64 if STRESS else 16)]
    writers = [start_writer(frozen, open(log, "ab")) for log in logs]
    eventually(lambda: all(log.stat().st_size for log in logs))
    starts = [log.read_text().count("closed") for log in logs]
    time.sleep(60 if STRESS else 2)
    frozen.write("stop")
    assert [writer.wait() for writer in writers] == [0] * len(writers)
    counts = [log.read_text().count("closed") - start for log, start in zip(logs, starts)]
    print(f"runs of each writer: {min(counts)} to {max(counts)}")
    assert min(counts) >= (max(counts) / 4 if STRESS else 1)
    assert reader.communicate(b"SELECT count(*) FROM runs;\n")[0] == b"1\n"
    assert frozen.attributions() == ["valid"] * (1 + sum(starts) + sum(counts))
    frozen("audit")
