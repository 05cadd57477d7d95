import json

import pytest

from lab import ROOT, digest

GO_LOCKS = json.loads((ROOT / "tests/vectors/instrument-locks.json").read_text())


@pytest.mark.parametrize("known", GO_LOCKS, ids=lambda known: known["name"])
def test_a_go_lock_keeps_its_digest_and_its_spec_freezes_to_it(lab, known):
    for name, content in known["files"].items():
        lab.write(name, content)
    lab.write("../theirs.json", known["lock"])
    assert lab.json("import", "../theirs.json")["digest"] == known["digest"]
    lab("freeze", "--check")


@pytest.mark.parametrize("style", [[], ["--tag"], ["--binary"]])
def test_checksums_keep_what_was_recorded(lab, style):
    names = ["run.py", "a b.txt", "odd\\name\n"]
    for name in names:
        lab.write(name, "recorded")
    lab.write("SUMS", "\ufeff" + lab.sh("sha256sum", *style, *names).out.replace("\n", "\r\n"))
    lab.write("run.py", "edited since")
    lab("import", "SUMS", "--instrument", "old")
    assert lab.findings()["drift", "run.py"]["expected"] == digest("recorded")
    lab.write("run.py", "recorded")
    assert lab.findings() == {}
    assert "exists" in lab("import", "SUMS", status=2).err


def test_a_snapshots_map_is_found_by_pointer(lab):
    lab.write("prompt.txt", "p")
    lab.write("snapshot.yaml", f"run:\n  sources:\n    prompt.txt: {digest('p')}\n")
    assert "--pointer" in lab("import", "snapshot.yaml", status=2).err
    lab("import", "snapshot.yaml", "--pointer", "/run/sources")
    assert lab.findings() == {}


def test_a_coinvault_lock_brings_its_commit_and_its_note(lab):
    lab.write("judge.go", "g")
    lab.write(
        "source.yaml",
        f"""api_version: gec-ragopt-source-lock/v1
ragopt_commit: 0123abc
implementation_note: not final
files:
  - {{path: judge.go, sha256: {digest("g")[7:]}}}
""",
    )
    lab("import", "source.yaml")
    lock = json.loads((lab / "instrument.lock.json").read_text())
    assert lock["dimensions"] == {"ragopt_commit": "0123abc"}
    assert (lock["provisional"], lock["entries"][0]["role"]) == ("not final", "harness-source")


def test_a_bad_line_is_named_and_nothing_is_written(lab):
    lab.write("SUMS", f"{'0' * 64}  a\n{'0' * 32}  b\n")
    assert "SUMS:2" in lab("import", "SUMS", status=2).err
    assert [path.name for path in lab.root.iterdir()] == ["SUMS"]


def test_a_trailing_space_in_a_list_of_sums_is_not_part_of_the_name(lab):
    lab.write("a.txt", "a")
    lab("import", lab.write("sums", f"{digest('a')[7:]}  a.txt \n"))
    assert lab.findings() == {}
