import os
import random

from lab import BUILD, Lab
from timing import figure, medians, peak_bytes, ratio

SEALED = {"path": "data", "sealed": True}
VERIFY = ["runlock", "verify"]
FLOOR = [BUILD / "tests/floor", "list"]
TASK = """task: task_{n}
dataset_path: example/questions
dataset_name: subject_{n}
output_type: multiple_choice
test_split: test
doc_to_text: "Question: {{{{question}}}}\\nAnswer:"
doc_to_choice: [A, B, C, D]
process_docs: !function utils.process_{n}
metric_list:
  - metric: acc
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1.0
"""


def tree(lab, count, content, **rule):
    names = [f"data/{n // 200}/{n}" for n in range(count)]
    for n, name in enumerate(names):
        lab.write(name, content(n))
    lab.write("list", "".join(name + "\n" for name in names))
    lab.freeze(SEALED | rule)
    os.sync()


def small_tree(lab, count):
    chance = random.Random(count)
    tree(lab, count, lambda _: chance.randbytes(chance.randrange(512, 1536)))


def beside_peers(lab, most, rounds):
    lab.sh("sh", "-c", "xargs sha256sum < list > sums")
    ours, floor, sums, rhash = medians(
        VERIFY,
        FLOOR,
        ["sha256sum", "-c", "sums"],
        ["rhash", "--sha256", "-c", "sums"],
        rounds=rounds,
    )
    ratio("verify / floor", ours, floor, most=most)
    ratio("sha256sum -c / verify", sums, ours, least=1)
    ratio("rhash / verify", rhash, ours, least=1)


def small(lab):
    """16,000 files of about 1 KB in a sealed root"""
    small_tree(lab, 16_000)
    beside_peers(lab, 2, 21)


def large(lab):
    """8 files of 128 MiB"""
    tree(lab, 8, lambda _: os.urandom(128 << 20))
    beside_peers(lab, 1.15, 7)


def wrap(lab):
    """`run -- true` beside in-toto-run, and what a run adds to the ledger"""
    lab.sh("in-toto-keygen", "-t", "ed25519", "key")
    theirs = f"in-toto-run -n step -t ed25519 -k {lab.root}/key -m data -p data -- true".split()
    for count in (17, 16_000):
        project = Lab(lab / str(count))
        small_tree(project, count)
        os.chdir(project.root)
        before = project.ledger.stat().st_size
        times = medians(theirs, ["runlock", "run", "--", "true"], rounds=11)
        ratio(f"in-toto-run / run, {count} files", *times, least=8)
        medians(["runlock", "run", "--", "true"], rounds=87)
        figure(
            "ledger growth", (project.ledger.stat().st_size - before) / 100 / 1024, "KiB", most=4
        )


def yaml(lab):
    """freezing 14,000 small YAML files"""
    tree(lab, 14_000, lambda n: TASK.format(n=n))
    parsed = lab.spec(SEALED | {"extractor": "yaml"}, name="parsed")
    ratio("yaml / raw", *medians(["runlock", "freeze", parsed], ["runlock", "freeze"]), most=4)


def files(lab):
    """ten times the files"""
    few, many = Lab(lab / "few"), Lab(lab / "many")
    small_tree(few, 16_000)
    small_tree(many, 160_000)
    for words in (["verify"], ["freeze"], ["run", "--", "true"]):
        times = medians(lambda: many(*words), lambda: few(*words), rounds=7)
        ratio(f"{words[0]}, 160,000 / 16,000", *times, most=12)


def memory(lab):
    """peak resident memory"""
    with open(lab / "huge", "wb") as huge:
        huge.truncate(10 << 30)
    figure(
        "freeze, one file of 10 GiB",
        peak_bytes(lab, "runlock", "freeze", lab.spec("huge")) / 2**20,
        "MiB",
        most=64,
    )
    figure("verify, the same", peak_bytes(lab, *VERIFY) / 2**20, "MiB", most=64)
    # Links, since a million inodes are more than some disks have.
    for n in range(1_000_000):
        if n % 1000 == 0:
            first = lab.write(f"data/{n // 1000}/first", str(n))
        else:
            os.link(first, first.with_name(f"case-{n}.json"))
    lab.spec(SEALED, version="v2")
    for name in ("freeze", "freeze again", "verify", "run"):
        words = ["run", "--", "true"] if name == "run" else name.split()[:1]
        each = peak_bytes(lab, "runlock", *words) / 1_000_000
        figure(f"{name}, 1,000,000 entries", each, "bytes an entry", most=1024)
