"""Projects on a network file system, and in a group's directory."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from lab import BUILD, Lab, at, eventually, mishap, uninstrumented

PUT = f"printf paid | runlock cache put {' '.join(at())}"


@uninstrumented
def test_a_network_home_serves_each_machine_from_its_own_disk(lab, tmp_path):
    def on(machine):
        network = {"MISHAP_BELOW": str(lab.root), "RUNLOCK_LOCAL_DIR": str(tmp_path / machine)}
        return {"env": mishap("nfs:0") | network}

    lab.spec()
    assert lab.json("runs", **on("a")) == [] and not (lab / ".runlock").exists()
    lab("freeze", **on("a"))
    lab("run", "--output", "result", "--", "sh", "-c", PUT + "; echo > result", **on("a"))
    assert lab("run", "--", "runlock", "cache", "get", *at(), **on("b")).out == "paid"
    lab("which", "result", **on("c"))
    script = "import runlock; l = runlock.Ledger(); l.revoke(l.runs()[1]['id'], 'doubt')"
    lab.python(script, **on("d"))
    lab("which", "result", status=1, **on("c"))
    assert not lab.ledger.exists() and (lab / ".runlock/.gitignore").exists()
    assert "network file system" in lab("freeze", "--ledger", "named.db", status=3, **on("a")).err

    away = "mv .runlock/sync away; touch .runlock/sync"
    assert str(tmp_path / "a") in lab("run", "--", "sh", "-c", away, status=125, **on("a")).err
    lab("freeze", status=125, **on("a"))
    lab.sh("sh", "-c", "rm .runlock/sync; mv away .runlock/sync")
    assert lab.json("runs", **on("a")) == lab.json("runs", **on("e"))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two other users")
@pytest.mark.parametrize("mode", [0o2775, 0o770], ids=oct)
def test_two_users_work_in_a_groups_directory(mode):
    def user(number):
        return {
            "user": number,
            "group": number,
            "extra_groups": [61000],
            "umask": 0o022,
            "env": path,
        }

    with tempfile.TemporaryDirectory() as top:
        os.chmod(top, 0o755)
        shutil.copy(BUILD / "runlock", top)
        path = {"PATH": f"{top}:/usr/bin:/bin"}
        lab = Lab(Path(top, "project"))
        os.chown(lab.root, 0, 61000)
        lab.root.chmod(mode)
        one, two = user(61001), user(61002)
        lab.spec()
        lab("freeze", **one)
        job = lab.start(
            "runlock",
            "run",
            "--sync",
            "shared",
            "--",
            "sh",
            "-c",
            PUT + "; touch paid; sleep 99",
            **one,
        )
        eventually((lab / "paid").exists)
        lab("run", "--", "true", **two)
        lab.kill(job)
        eventually(lambda: lab.json("runs", "--state", "abandoned", **two))
        assert "were as frozen" in lab("recover", **two).out
        done = lab(
            "run", "--custody", "--sync", "shared", "--", "runlock", "cache", "get", *at(), **two
        )
        assert done.out == "paid" and "warning" not in done.err
        lab("freeze", "--bump", **two)
        lab("run", "--custody", "--", "true", **one)
        assert lab.json("cache", "prune", "--version", "v1", "--yes", **two)["entries"] == 1
        lab("sync", "--compact", "shared", **two)
        lab("audit", **one)
