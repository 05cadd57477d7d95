import os
import shutil
import statistics

from checking import small_tree
from lab import BUILD, PYTHON, ROOT, Lab
from timing import medians, ratio

FIRST = BUILD / "first-release"
CALLS = """
import caching, runlock
with runlock.run(ledger=caching.filled(10_000)) as run:
    run.cache.get("judge", "m", caching.payload(0))
    print(caching.each(run.cache.get, range(10_000)))
    print(caching.each(run.cache.put, range(10_000, 15_000), caching.VALUE))
"""


def first_release(lab):
    """this build / the first release, side by side"""
    sides = {BUILD: "new.db", FIRST: "old.db"}
    for count in (17, 16_000):
        project = Lab(lab / str(count))
        small_tree(project, count)
        os.chdir(project.root)
        for words in (["verify"], ["freeze"], ["run", "--", "true"]):
            commands = ([side / "runlock", "--ledger", db, *words] for side, db in sides.items())
            ratio(
                f"{words[0]}, {count} files",
                *medians(*commands, rounds=15 + 2000 // count),
                most=1.1,
            )

    def calls(side):
        shutil.rmtree(lab / "calls", ignore_errors=True)
        project = Lab(lab / "calls")
        project.freeze()
        path = f"{side}/python:{ROOT}/tests/bench"
        return map(float, project.sh(PYTHON, "-c", CALLS, env={"PYTHONPATH": path}).out.split())

    rounds = [[*calls(BUILD), *calls(FIRST)] for _ in range(7)]
    get, put, old_get, old_put = map(statistics.median, zip(*rounds))
    ratio("get", get, old_get, most=1)
    ratio("put", put, old_put, most=1)
