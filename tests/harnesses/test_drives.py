"""Sharing through a real mount, and through a bucket by the recipe of docs/clusters.md."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from lab import ROOT, Lab, at, eventually

EXAMPLE = ROOT / "examples/evaluation"


@pytest.fixture(autouse=True)
def tools(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{ROOT}/build/buckets/bin")
    monkeypatch.setenv("RCLONE_CONFIG", "/dev/null")


def test_a_project_on_a_fuse_mount(lab, tmp_path):
    for name in ("disk", "mount"):
        (lab / name).mkdir()
    mounting = lab.start("rclone", "mount", "disk", "mount")
    eventually(lambda: os.path.ismount(lab / "mount") or mounting.poll() is not None)
    if mounting.poll() is not None:
        pytest.skip("this machine allows no FUSE mount")
    try:
        project = Lab(lab / "mount/project")
        one, two = ({"env": {"RUNLOCK_LOCAL_DIR": str(tmp_path / name)}} for name in "ab")
        project("freeze", project.spec(), **one)
        ask = ["run", "--sync", "../team", "--", "runlock", "cache", "exec", *at(), "--", "echo"]
        assert project(*ask, "paid", **one).out == "paid\n"
        project("sync", "--compact", ".runlock/sync", **one)
        done = project(*ask, "paid again", **two)
        assert done.out == "paid\n" and "warning" not in done.err
        assert not project.ledger.exists() and project.json("audit", **two)["entries"] == 1
    finally:
        mounting.terminate()
        mounting.wait()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_two_ci_jobs_share_through_a_bucket(lab, tmp_path, monkeypatch):
    services = [
        f"{s}.port{kind}" for s in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    ]
    ports = {name: free_port() for name in services}
    lab.start(
        "weed",
        "server",
        "-s3",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=16",
        *(f"-{name}={port}" for name, port in ports.items()),
        stderr=subprocess.DEVNULL,
        env={"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"},
    )
    remote = {
        "TYPE": "s3",
        "PROVIDER": "SeaweedFS",
        "ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
        "ENV_AUTH": "false",
        "ACCESS_KEY_ID": "test",
        "SECRET_ACCESS_KEY": "test",
    }
    for name, value in remote.items():
        monkeypatch.setenv(f"RCLONE_CONFIG_BUCKET_{name}", value)
    monkeypatch.delenv("AWS_CA_BUNDLE", raising=False)
    eventually(lambda: lab.sh("rclone", "mkdir", "bucket:runlock", status=None).returncode == 0)
    [recipe] = re.findall(
        r"^```bash\n(.*?)^```", (ROOT / "docs/clusters.md").read_text(), re.M | re.S
    )
    for paid in (6, 0):
        job = Lab(shutil.copytree(EXAMPLE, tmp_path / f"job{paid}"))
        job("freeze", "--ledger", tmp_path / "author.db")
        assert f"paid for {paid} calls" in job.sh("bash", "-ec", recipe).out
