"""Nodes that run, sync and compact at once, under kills, through a careless mirror."""

import contextlib
import os
import random
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import STRESS, Lab, at

ROUNDS = 120 if STRESS else 10
ASK = "runlock cache exec --step judge --model m --payload {} -- echo {}"


def copy_carelessly(source, target, chance):
    for path in source.glob("*.sync"):
        with contextlib.suppress(FileNotFoundError):
            content, luck = path.read_bytes(), chance.random()
            if luck < 0.4:
                (target / path.name).write_bytes(
                    content[: len(content) // 2] if luck < 0.1 else content
                )


@pytest.mark.stress
def test_all_agree_in_the_end_and_nothing_acknowledged_is_lost(frozen, tmp_path):
    shared = tmp_path / "shared"
    nodes = [Lab(tmp_path / f"node{n}") for n in range(8)]
    # Half of them have only a copy of the directory, which a tool fills from it.
    inboxes = [shared if n < 4 else tmp_path / f"mirror{n}" for n in range(8)]
    acknowledged = set()

    def survives(node, chance, *words):
        process = subprocess.Popen(
            ["runlock", *words],
            cwd=node.root,
            start_new_session=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        if chance.random() < 0.4:
            time.sleep(chance.random() * 0.3)
            os.killpg(process.pid, chance.choice([signal.SIGKILL, signal.SIGTERM]))
        return b"cannot sync" not in process.communicate()[1] and process.returncode == 0

    def live(n):
        node, chance = nodes[n], random.Random(n)
        for turn in range(ROUNDS):
            script = f"{ASK.format(n * 1000 + turn, 'own')}; {ASK.format(-1 - turn, n)}"
            if survives(
                node,
                chance,
                "run",
                "--sync",
                shared,
                "--checkpoint-every",
                "20ms",
                "--",
                "sh",
                "-c",
                script,
            ):
                acknowledged.add(n * 1000 + turn)
            if n >= 4:
                copy_carelessly(shared, inboxes[n], chance)
                survives(node, chance, "sync", inboxes[n])
            if chance.random() < 0.3:
                survives(node, chance, "sync", "--compact", inboxes[n])

    for node, inbox in zip(nodes, inboxes):
        shutil.copytree(
            frozen.root, node.root, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".runlock")
        )
        inbox.mkdir(exist_ok=True)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(live, range(8)))

    # The directory alone, before any node has had another chance to send.
    assert frozen.json("sync", shared)["complete"] and len(acknowledged) > ROUNDS
    reader = frozen.open_run()
    assert {frozen.get(reader, *at(str(key))) for key in acknowledged} == {"own\n"}
    result = nodes[0].run("echo > ../result", "--output", "../result", "--sync", shared)["id"]
    nodes[5]("which", "--sync", shared, "../result")
    nodes[5]("revoke", result, "--reason", "doubt")
    for node in nodes * 2:
        node("sync", shared)
    outlooks = set()
    for node in nodes:
        node("audit")
        assert "revoked: doubt" in node("which", "--sync", shared, "../result", status=1).out
        verdicts = [(run["id"], run["attribution"]) for run in node.json("runs")]
        reader = node.open_run()
        outlooks.add(
            (*verdicts, *(node.get(reader, *at(str(-1 - turn))) for turn in range(ROUNDS)))
        )
    assert len(outlooks) == 1
