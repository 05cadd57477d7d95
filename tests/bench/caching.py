import hashlib
import json
import random
import statistics
import time

import diskcache

import runlock
from timing import figure, medians, peak_bytes, ratio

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
    """get and put from Python, 1 KB payloads and values, with key derivation"""
    lab.freeze()
    theirs = Theirs()
    each(theirs.put, range(10_000), VALUE)
    few, some, many = filled(10_000), filled(100_000), filled(1_000_000)
    times = medians(*(["runlock", "audit", "--ledger", name] for name in (many, some)), rounds=3)
    ratio("audit, 1,000,000 / 100,000 entries", *times, most=12)
    figure(
        "audit's memory",
        peak_bytes(lab, "runlock", "audit", "--ledger", many) / 2**20,
        "MiB",
        most=128,
    )
    chance = random.Random(1)
    with runlock.run(ledger=few) as small, runlock.run(ledger=many) as large:
        sides = [(theirs, 10_000), (small.cache, 10_000), (large.cache, 1_000_000)]
        gets = [[each(c.get, chance.sample(range(n), BATCH)) for c, n in sides] for _ in range(15)]
        fresh = (
            range(start, start + BATCH) for start in range(2_000_000, 2_000_000 + 7 * BATCH, BATCH)
        )
        puts = [[each(c.put, numbers, VALUE) for c, _ in sides] for numbers in fresh]
    for name, rounds in (("get", gets), ("put", puts)):
        other, at_few, at_many = map(statistics.median, zip(*rounds))
        ratio(f"{name}, diskcache / runlock", other, at_few, least=2)
        ratio(f"{name}, 1,000,000 / 10,000 entries", at_many, at_few, most=2)
