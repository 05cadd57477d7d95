"""Past each limit comes a refusal that names it, in bounded memory and processor time."""

import json
import resource

import pytest

from images import Layout
from lab import at, digest, uninstrumented

pytestmark = uninstrumented
MIB = 1 << 20
BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def refusal(lab, *words, status=2, memory=128):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (memory * MIB, memory * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

    done = lab(*words, status=status, preexec_fn=cap)
    return done.out + done.err


def sparse(lab, name, size):
    with open(lab / name, "wb") as file:
        file.truncate(size)


@pytest.mark.parametrize(
    "extractor, content, limit",
    [
        ("yaml", BOMB, "1000000 nodes"),
        ("yaml", "[" * 100_000, "nesting 256"),
        ("json", "[" * 100_000, "limit of 256"),
        ("jsonl", '{"a":' * 100_000, "limit of 256"),
        ("toml", "a = " + "[" * 100_000, "256"),
        ("toml", "a" + ".a" * 100_000 + " = 1", "limit of 256"),
    ],
    ids=range(6),
)
def test_what_an_extractor_may_be_given(lab, extractor, content, limit):
    lab.write("input", content)
    assert limit in refusal(lab, "freeze", lab.spec({"path": "input", "extractor": extractor}))


def test_a_large_file_is_refused_by_an_extractor_and_streamed_as_bytes(lab):
    sparse(lab, "large", 256 * MIB + 1)
    assert "256 MiB" in refusal(lab, "freeze", lab.spec({"path": "large", "extractor": "json"}))
    assert "froze" in refusal(lab, "freeze", lab.spec("large"), status=0, memory=32)


def test_a_lock_of_too_many_bytes(lab):
    sparse(lab, "instrument.lock.json", 1024 * MIB + 1)
    assert "1024 MiB" in refusal(lab, "verify")


def test_a_lock_of_too_many_entries(lab):
    entry = json.dumps({"role": "dataset", "path": "%07d", "digest": digest(""), "size_bytes": 0})
    with open(lab / "instrument.lock.json", "w") as lock:
        lock.write('{"api_version": "instrument-lock/v1", "entries": [')
        lock.writelines(entry % n + "," for n in range(2_000_001))
    assert "2000000 entries" in refusal(lab, "verify", memory=700)
    (lab / "instrument.lock.json").unlink()


def test_payloads_and_values(frozen):
    run = ["--run", frozen.open_run()]
    sparse(frozen, "payload", 64 * MIB + 1)
    assert "64 MiB" in refusal(frozen, "cache", "get", *run, *at("@payload"))
    sparse(frozen, "value", 512 * MIB + 1)
    put = "ulimit -d 131072; runlock cache put " + " ".join(run + at()) + " < value"
    assert "512 MiB" in frozen.sh("sh", "-c", put, status=2).err


def test_replicates_and_pack_manifests(lab):
    Layout(lab / "images").add("big", [{"app/manifest.yaml": "#" * (MIB + 1)}])
    lab.write(
        "plan.yaml",
        """plan_name: p
access_tier: t
packs: [{id: a, image: "oci:images:big", replicates: 100001}]
""",
    )
    said = refusal(lab, "freeze", "plan.yaml")
    assert "limit of 100000" in said and "1 MiB" in said
