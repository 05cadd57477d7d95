import asyncio
import hashlib
import json
import os
import random
import statistics
import subprocess
import time

import diskcache

import runlock
from timing import figure, medians, peak_bytes, ratio, seconds

BATCH = 2000
VALUE = random.Random(0).randbytes(1000)


def payload(n):
    return {
        "prompt": f"{n:09} " + "Grade this answer. " * 50,
        "temperature": 0.0,
        "max_tokens": 256,
    }


class Theirs:
    """diskcache as it comes, with a key that is derived as ours is."""

    def __init__(self):
        self.cache = diskcache.Cache("diskcache")

    def key(self, step, model, request):
        text = json.dumps([step, "v1", model, request], sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()

    def put(self, step, model, request, value):
        return self.cache.set(self.key(step, model, request), value)

    def get(self, step, model, request):
        return self.cache.get(self.key(step, model, request))


def each(call, numbers, *value):
    requests = [payload(n) for n in numbers]
    start = time.perf_counter()
    for request in requests:
        assert call("judge", "m", request, *value)
    return (time.perf_counter() - start) / len(requests)


def filled(count):
    """A ledger in which a closed run has stored `count` entries."""
    with runlock.run(ledger=f"{count}.db") as run:
        for start in range(0, count, 10_000):
            run.cache.put_many("judge", "m", ((payload(start + n), VALUE) for n in range(10_000)))
    return f"{count}.db"


def cache(lab):
    """get, get_many and put from Python, 1 KB payloads and values, with key derivation"""
    lab.freeze()
    theirs, chance = Theirs(), random.Random(1)
    each(theirs.put, range(10_000), VALUE)
    rounds = []
    with runlock.run(ledger=filled(10_000)) as run:
        sides = (theirs, run.cache)
        for _ in range(15):
            known = chance.sample(range(10_000), 2 * BATCH)
            many = [payload(n) for n in known[-1000:]]
            gets = [each(side.get, known[:BATCH]) for side in sides]
            rounds.append([*gets, seconds(run.cache.get_many, "judge", "m", many) / len(many)])
        for turn, times in enumerate(rounds):
            fresh = range(20_000 + turn * BATCH, 20_000 + (turn + 1) * BATCH)
            times += [each(side.put, fresh, VALUE) for side in sides]
    their_get, get, get_many, their_put, put = map(statistics.median, zip(*rounds))
    ratio("get, diskcache / runlock", their_get, get)
    ratio("get_many of 1,000, diskcache / runlock", their_get, get_many)
    ratio("put, diskcache / runlock", their_put, put)


def reuse(lab):
    """a hit by reuse among 100 versions"""
    for version in range(100):
        lab.freeze(version=f"v{version}", reuse={"judge": []})
        with runlock.run() as run:
            numbers = range(version * 50, version * 50 + 50)
            run.cache.put_many("judge", "m", ((payload(n), VALUE) for n in numbers))
    own = range(5000, 10_000)
    with runlock.run() as run:
        run.cache.put_many("judge", "m", ((payload(n), VALUE) for n in own))
    with runlock.run() as run:
        rounds = [
            [each(run.cache.get, numbers) for numbers in (range(4950), own)] for _ in range(9)
        ]
    ratio("by reuse / ordinary", *map(statistics.median, zip(*rounds)), most=2)


def claims(lab):
    """many keys claimed at once"""
    lab.freeze()

    async def ask_all(count):
        waiting = asyncio.Barrier(count)
        async with runlock.run(ledger=f"{count}.db") as run:
            ask = run.cache.get_or_compute_async
            await asyncio.gather(*(ask("judge", "m", n, waiting.wait) for n in range(count)))

    ratio("30,000 / 3,000", *(seconds(asyncio.run, ask_all(n)) for n in (30_000, 3000)), most=12)


def entries(lab):
    """a ledger of 1,000,000 entries"""
    lab.freeze()
    few, some, many = filled(10_000), filled(100_000), filled(1_000_000)
    for name, words in {
        "audit": "audit --ledger {0}",
        "cache export": "cache export --ledger {0}",
        "merge": "merge {0} --ledger merged-{0}",
        "sync, sending": "sync shared-{0} --ledger {0}",
        "sync, taking in": "sync shared-{0} --ledger synced-{0}",
    }.items():
        script = f"runlock {words} > /dev/null"
        os.sync()
        taken, peaks = zip(*(timed_with_peak(lab, script.format(db)) for db in (many, some)))
        ratio(f"{name}, 1,000,000 / 100,000", *taken, most=12)
        figure(
            "its memory",
            peaks[0] / 2**20,
            "MiB",
            most=384 if name in ("merge", "sync, taking in") else 128,
        )
        lab.sh("sh", "-c", "rm -f merged-* synced-*")
    chance = random.Random(1)
    # The work above may have pushed it out of the page cache.
    subprocess.run(["cat", many], check=True, stdout=subprocess.DEVNULL)
    with runlock.run(ledger=few) as small, runlock.run(ledger=many) as large:
        sides = [(large.cache, 1_000_000), (small.cache, 10_000)]
        gets = [[each(c.get, chance.sample(range(n), BATCH)) for c, n in sides] for _ in range(15)]
    ratio("get, 1,000,000 / 10,000", *map(statistics.median, zip(*gets)), most=2)
    syncing(lab, many, f"shared-{many}")


def timed_with_peak(lab, script):
    start = time.perf_counter()
    peak = peak_bytes(lab, "sh", "-c", script)
    return time.perf_counter() - start, peak


def syncing(lab, ledger, shared):
    syncer = runlock.Ledger(ledger)
    with runlock.run(ledger=ledger) as run:
        for n in range(10_000):
            run.cache.put("judge", "other", n, n)
            syncer.sync(shared)
    sync = ["runlock", "sync", shared, "--ledger", ledger]
    figure("a sync with nothing new, 10,000 files", medians(sync)[0] * 1e3, "ms", most=50)
    rounds = []
    for turn in range(11):
        for name in (ledger, "empty.db"):
            with runlock.run(ledger=name) as run:
                run.cache.put_many(
                    "judge", "new", ((payload(turn * 100 + n), VALUE) for n in range(100))
                )
        rounds.append(
            [
                seconds(lab.sh, *words)
                for words in (sync, "runlock sync empty --ledger empty.db".split())
            ]
        )
    ratio(
        "a sync of 100 new entries / in an empty ledger",
        *map(statistics.median, zip(*rounds)),
        most=2,
    )
    with runlock.run(ledger="busy.db") as run:
        taking = lab.start(
            "runlock", "sync", shared, "--ledger", "busy.db", stdout=subprocess.DEVNULL
        )
        waits = []
        while taking.poll() is None:
            waits.append(seconds(run.cache.put, "judge", "busy", len(waits), VALUE))
            time.sleep(0.01)
    figure(
        f"the median of {len(waits)} puts while all that is taken in",
        statistics.median(waits) * 1e3,
        "ms",
    )
    figure("the slowest", max(waits), "s", most=0.5)
