import json
import os
import shutil
import unicodedata
from xml.etree import ElementTree

import pytest

from lab import PROMPT, ROOT, digest

SEALED = {"path": "data", "sealed": True}


def rewrite_lock(lab, change):
    """Edits the lock and makes its hash file agree, as another writer of locks might."""
    lock = json.loads((lab / "instrument.lock.json").read_text())
    change(lock)
    text = json.dumps(lock, indent=2)
    lab.write("instrument.lock.json", text)
    lab.write("instrument.lock.sha256", digest(text)[7:] + "  instrument.lock.json\n")


def test_a_frozen_tree_passes_and_says_what_that_leaves_open(frozen):
    frozen.write("unlocked.txt")
    shutil.rmtree(frozen / ".runlock")
    report = frozen.json("verify")
    assert report["pass"] and report["findings"] == []
    assert [row["evidence"] for row in report["limits"]] == ["Entry digest", "Not provisional"]
    assert not (frozen / ".runlock").exists()
    frozen.sh("sha256sum", "-c", "instrument.lock.sha256")


def test_all_findings_come_at_once(lab):
    for name in ("data/a", "data/b", "data/c"):
        lab.write(name, "frozen")
    lab.freeze(SEALED, dimensions={"model": "a"}, provisional="under review")
    lab.write("data/a", "edited")
    (lab / "data/b").unlink()
    lab.write("data/deep/extra")
    found = lab.findings("--observe", "model=b", "--observe", "region=x")
    assert list(found) == [
        ("provisional", None),
        ("drift", "data/a"),
        ("missing", "data/b"),
        ("untracked", "data/deep/extra"),
        ("dimension-drift", "model"),
        ("undeclared-dimension", "region"),
    ]
    drift = found["drift", "data/a"]
    assert (drift["expected"], drift["observed"]) == (digest("frozen"), digest("edited"))
    assert [f["advisory"] for f in found.values()] == [False] * 5 + [True]


def test_the_last_byte_is_read_whatever_the_size_and_time_say(lab):
    path = lab.write("big.jsonl", b"x" * 5_000_000 + b"1")
    lab.freeze("big.jsonl")
    before = path.stat()
    path.write_bytes(b"x" * 5_000_000 + b"2")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(lab.findings()) == [("drift", "big.jsonl")]


@pytest.mark.parametrize(
    "content, hint",
    [
        (PROMPT.replace("\n", "\r\n"), "only the line endings differ (CRLF now)"),
        ("\ufeff" + PROMPT, "only a byte order mark was added"),
        (PROMPT[:-1], "only the final newline was removed"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
    ],
)
def test_drift_that_a_person_cannot_see_is_explained(frozen, content, hint):
    frozen.write("prompt.txt", content)
    assert hint in frozen.findings()["drift", "prompt.txt"]["detail"]


@pytest.mark.parametrize("other", [unicodedata.normalize("NFD", "café.txt"), "Café.txt"])
def test_a_missing_file_names_its_look_alike(lab, other):
    lab.write("café.txt")
    lab.freeze("café.txt")
    (lab / "café.txt").rename(lab / other)
    assert other in lab.findings()["missing", "café.txt"]["detail"]


def test_pycache_matters_only_in_a_sealed_root(lab):
    lab.write("data/a.py")
    lab.freeze(SEALED)
    lab.write("data/__pycache__/a.pyc")
    assert (
        "ignore: [__pycache__]" in lab.findings()["untracked", "data/__pycache__/a.pyc"]["detail"]
    )
    lab.freeze(SEALED | {"ignore": ["__pycache__"]}, version="v2")
    assert lab.findings()["ignored", "data/__pycache__"]["advisory"]
    lab.freeze("data", version="v3")
    lab.write("data/__pycache__/a.pyc", "compiled again")
    assert lab.findings() == {}


def test_links_are_followed_inside_the_root_and_never_hang(lab):
    lab.write("store/a", "1")
    (lab / "data").mkdir()
    (lab / "data/shared").symlink_to("../store")
    lab.freeze(SEALED)
    lab.write("store/a", "2")
    (lab / "data/up").symlink_to(".")
    (lab / "data/loop").symlink_to("loop")
    (lab / "data/dangling").symlink_to("nowhere")
    os.mkfifo(lab / "data/pipe")
    untracked = {("untracked", f"data/{name}") for name in ("up", "loop", "dangling", "pipe")}
    assert set(lab.findings()) == {("drift", "data/shared/a")} | untracked
    assert "4 problems" in lab("freeze", status=2).err


def test_a_link_that_leaves_the_root_needs_follow_links(frozen):
    (frozen / "prompt.txt").rename(frozen / "../outside.txt")
    (frozen / "prompt.txt").symlink_to("../outside.txt")
    assert list(frozen.findings()) == [("path-escape", "prompt.txt")]
    assert "follow_links" in frozen("freeze", status=2).err
    frozen.freeze(version="v2", follow_links=True)
    assert frozen.findings() == {}


def test_a_pipe_in_a_files_place_is_never_read(frozen):
    (frozen / "prompt.txt").unlink()
    os.mkfifo(frozen / "prompt.txt")
    assert "a pipe" in frozen.findings()["unreadable", "prompt.txt"]["detail"]


@pytest.mark.parametrize("absolute", [False, True])
def test_a_path_that_leaves_the_root_is_an_escape(frozen, absolute):
    path = str(frozen.write("../outside.txt", PROMPT)) if absolute else "a/../../outside.txt"
    rewrite_lock(frozen, lambda lock: lock["entries"][0].update(path=path))
    assert list(frozen.findings()) == [("path-escape", path)]


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda lock: lock.update(colour="red"), "instrument.lock.json:13: unknown field 'colour'"),
        (
            lambda lock: lock["entries"][0].update(digest="md5:0"),
            "instrument.lock.json:9: 'digest'",
        ),
        (lambda lock: lock.update(entries=[]), "no entries"),
        (lambda lock: lock.update(api_version="instrument-lock/v9"), "a newer runlock"),
        (lambda lock: lock.update(follow_links=True), "call for instrument-lock/v2"),
    ],
)
def test_a_malformed_lock_names_line_and_cause(frozen, change, cause):
    rewrite_lock(frozen, change)
    assert cause in frozen.findings()["schema-invalid", "instrument.lock.json"]["detail"]


def test_a_lock_must_match_its_hash_file(frozen):
    lock = frozen / "instrument.lock.json"
    text = lock.read_text()
    lock.write_text(text.replace('v1",\n  "entries', 'v2",\n  "entries'))
    assert list(frozen.findings()) == [("lock-edited", lock.name)]
    lock.write_text(text, newline="\r\n")
    assert ".gitattributes" in frozen.findings()["lock-edited", lock.name]["detail"]
    (frozen / "instrument.lock.sha256").unlink()
    assert list(frozen.findings()) == [("never-frozen", lock.name)]


def test_ci_formats_keep_paths_as_text(lab):
    name = 'a<&"%,\n::x'
    lab.write(name, "1")
    lab.freeze(name)
    assert ElementTree.fromstring(lab("verify", "--format", "junit").out).get("failures") == "0"
    lab.write(name, "2")
    suite = ElementTree.fromstring(lab("verify", "--format", "junit", status=1).out)
    assert suite.find("testcase/failure").get("type") == "drift"
    [line] = lab("verify", "--format", "github", status=1).out.splitlines()
    assert line.startswith('::error title=runlock drift,file=a<&"%25%2C\\x0a%3A%3Ax::')


def test_runlock_freezes_and_verifies_its_own_source(lab):
    layers = ["core", "formats", "ledger", "remote", "cli", "migrations"]
    lab.spec(*({"role": "harness-source", "path": name, "sealed": True} for name in layers))
    lab("freeze", "--root", ROOT)
    assert len(json.loads((lab / "instrument.lock.json").read_text())["entries"]) > 150
    assert lab.findings("--root", ROOT) == {}


def test_one_changed_byte_is_named_among_ten_thousand_real_files(lab):
    shutil.copytree("/usr/include", lab / "data", ignore_dangling_symlinks=True)
    files = sorted(path for path in (lab / "data").rglob("*") if path.is_file())
    assert len(files) > 10_000
    lab.freeze(SEALED)
    victim = next(path for path in files[len(files) // 2 :] if path.stat().st_size > 10)
    name = str(victim.relative_to(lab.root))
    assert lab.run()["attribution"] == "valid"
    run = lab.run(f"printf '\\1' | dd of={name} bs=1 seek=9 conv=notrunc", status=122)
    assert [f["path"] for f in run["postflight"]["findings"]] == [name]
    assert [r["id"] for r in lab.json("runs", "--finding", "drift", "--path", name)] == [run["id"]]
    shutil.rmtree(lab / "data")


def test_a_spec_that_has_moved_on_is_pointed_out(frozen):
    assert "warning" not in frozen("verify").err
    frozen.spec(version="v2")
    assert "says judge v2, but its lock is judge v1" in frozen("run", "--", "true").err


def test_a_second_lock_is_never_passed_over_in_silence(frozen):
    frozen.freeze(name="generator")
    assert "generator.lock.json is here too" in frozen("verify").err
    assert "several locks" in frozen("verify", "--lock", ".", status=2).err


def test_another_directory_is_told_of_its_new_ledger(frozen, tmp_path):
    assert "new ledger" in frozen("run", "--lock", frozen.root, "--", "true", cwd=tmp_path).err
    assert "new ledger" not in frozen("run", "--", "true").err
