import contextlib
import itertools

import runlock
from browser import chromium
from lab import PROMPT
from timing import figure, medians, peak_bytes, ratio, shown

SIZES = (1_000, 10_000, 100_000)


def record_runs(lab):
    """One in ten is invalid. A backup is kept at each size."""
    lab.freeze()
    ledger = runlock.Ledger()
    for n in range(1, SIZES[-1] + 1):
        with contextlib.suppress(runlock.Invalid), runlock.run(labels={"n": n}) as run:
            run.cache.put("judge", "m", n, n)
            if n % 10 == 0:
                lab.write("prompt.txt", "edited")
        if n % 10 == 0:
            lab.write("prompt.txt", PROMPT)
        if n in SIZES:
            ledger.backup(f"{n}.db")


def runs(lab):
    """a ledger of 100,000 runs"""
    record_runs(lab)
    listing = "runlock runs --attribution invalid --limit 50 --ledger".split()
    times = medians([*listing, "100000.db"], [*listing, "1000.db"], rounds=41)
    ratio("the 50 newest invalid runs, 100,000 / 1,000", *times, most=2)
    targets = (f"target{n}.db" for n in itertools.count())
    for name, command in {
        "audit": lambda size: ["runlock", "audit", "--ledger", f"{size}.db"],
        "merge": lambda size: ["runlock", "merge", f"{size}.db", "--ledger", next(targets)],
    }.items():
        times = medians(
            lambda: lab.sh(*command(100_000)), lambda: lab.sh(*command(10_000)), rounds=3
        )
        ratio(f"{name}, 100,000 / 10,000", *times, most=12)
        figure(f"{name}'s memory", peak_bytes(lab, *command(100_000)) / 2**20, "MiB", most=128)
    [writing] = medians(
        ["runlock", "report", "-o", "report.html", "--ledger", "100000.db"], rounds=3
    )
    with chromium() as browser:
        [opening] = medians(lambda: browser.get((lab / "report.html").as_uri()), rounds=5)
    size = (lab / "report.html").stat().st_size / 2**20
    print(f"  report: {shown(writing)} to write, {size:.1f} MiB, {shown(opening)} to open")
