import json

import pytest

from lab import PROMPT, at

SPEC = """# A comment.
instrument: judge
version: 1.10
files:
  - role: prompt-asset
    path: prompt.txt   # and another
dimensions: {stream: no}
"""


def lock_of(lab):
    return json.loads((lab / "instrument.lock.json").read_text())


def test_init_writes_a_spec_that_freezes(lab):
    for name in (
        "harness/run.py",
        "prompts/judge.txt",
        "data/a.jsonl",
        "uv.lock",
        "results/r.json",
    ):
        lab.write(name, "1")
    lab("init")
    lab("freeze")
    assert {entry["path"]: entry["role"] for entry in lock_of(lab)["entries"]} == {
        "data/a.jsonl": "dataset",
        "harness/run.py": "harness-source",
        "prompts/judge.txt": "prompt-asset",
        "uv.lock": "dependency-pin",
    }
    assert (lab / ".runlock/.gitignore").read_text() == "*\n"
    assert "left as it is" in lab("init", status=2).err


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + SPEC,
        SPEC.replace("\n", "\r\n"),
        "---\n" + SPEC.rstrip(),
        SPEC.encode("utf-16"),
    ],
)
def test_a_spec_gives_one_lock_however_it_was_saved(lab, saved):
    lab.write("prompt.txt", PROMPT)
    lab.write("instrument.yaml", SPEC)
    first = lab.json("freeze")
    assert (lock_of(lab)["version"], lock_of(lab)["dimensions"]) == ("1.10", {"stream": "no"})
    lab.write("instrument.yaml", saved)
    assert lab.json("freeze") == first | {"changed": False}


def test_all_of_a_specs_problems_come_in_one_pass_and_leave_the_lock_whole(frozen):
    before = (frozen / "instrument.lock.json").read_bytes()
    frozen.write(
        "instrument.yaml",
        """instrument: judge
verison: v2
files:
  - {role: promt-asset, path: prompt.txt}
  - {role: dataset, path: "none/*.csv"}
  - {role: dataset, path: ../outside}
instrument: again
""",
    )
    error = frozen("freeze", status=2).err
    for part in (
        ":2: unknown key 'verison'",
        "did you mean 'version'",
        ":4: unknown role",
        ":5: 'none/*.csv' matches no file",
        ":6: '../outside'",
        ":7: duplicate key",
    ):
        assert part in error
    assert (frozen / "instrument.lock.json").read_bytes() == before


def test_globs_directories_and_names_that_look_like_globs(lab):
    for name in ("h/a.py", "h/sub/b.py", "h/sub/test_b.py", "h/c.txt", "h/.git/x.py", "[a]", "a"):
        lab.write(name)
    lab.freeze({"path": "h/**/*.py", "exclude": ["**/test_*.py"]}, "[a]")
    assert [entry["path"] for entry in lock_of(lab)["entries"]] == ["[a]", "h/a.py", "h/sub/b.py"]


def test_sealing_the_whole_root_leaves_out_runlocks_own_files(lab):
    lab.write("a")
    first = lab.freeze({"path": ".", "sealed": True})
    assert lab.json("freeze")["digest"] == first
    assert lab.run()["postflight"]["findings"] == []


def test_changed_content_needs_a_new_version(frozen):
    frozen.write("prompt.txt", "edited")
    assert "prompt.txt" in frozen("freeze", status=1).err
    (frozen / "instrument.lock.json").unlink()
    assert "in the ledger" in frozen("freeze", status=1).err
    frozen.freeze(version="v2")
    assert frozen.sql("SELECT version FROM freezes") == [("v1",), ("v2",)]


def test_a_provisional_version_may_change(lab):
    lab.freeze(provisional="draft")
    lab("run", "--", "true", status=121)
    lab.write("prompt.txt", "edited")
    lab.freeze()
    assert lab.findings() == {}


def test_keeping_the_version_keeps_the_cache_and_records_why(lab):
    first = lab.freeze()
    lab.pay()
    for text in ("one", "two"):
        lab.write("prompt.txt", text)
        lab("freeze", "--keep-version", "a comment")
        assert lock_of(lab)["population"] == first
        assert lab.get(lab.open_run(), *at()) == "paid"
    lab("freeze", "--check")
    assert lab.sql("SELECT keep_version FROM freezes")[-1] == ("a comment",)


def test_check_writes_nothing(lab):
    lab.write("data/a")
    lab.spec("data")
    lab("freeze", "--check", status=1)
    assert sorted(path.name for path in lab.root.iterdir()) == ["data", "instrument.yaml"]
    lab("freeze")
    lab("freeze", "--check")
    lab.write("data/b")
    [change] = lab.json("freeze", "--check", status=1)["changes"]
    assert (change["change"], change["name"]) == ("added", "data/b")
    assert len(lab.json("log")) == 1


def test_diff_groups_by_role(frozen):
    frozen("diff")
    frozen("freeze", "-o", "old", "--root", ".")
    frozen.write("prompt.txt", "edited")
    frozen.write("main.py")
    assert [c["group"] for c in frozen.json("diff", status=1)] == ["prompt-asset"]
    frozen.freeze("prompt.txt", {"role": "harness-source", "path": "main.py"}, version="v2")
    assert [
        (c["group"], c["change"], c["name"]) for c in frozen.json("diff", "old", ".", status=1)
    ] == [
        ("harness-source", "added", "main.py"),
        ("lock", "changed", "version"),
        ("prompt-asset", "changed", "prompt.txt"),
    ]


def locked(lab):
    return [e["path"] for e in json.loads((lab / "instrument.lock.json").read_text())["entries"]]


def test_a_pattern_with_a_slash_has_one_starting_point(lab):
    for name in ("h/gen/a", "h/h/gen/b", "h/top.json", "h/sub/deep.json"):
        lab.write(name)
    lab.freeze({"path": "h", "exclude": ["h/gen", "*/*.json"]})
    assert locked(lab) == ["h/h/gen/b", "h/top.json"]


def test_a_wildcard_is_one_character_in_any_locale(lab):
    lab.write("é.txt")
    lab("freeze", lab.spec("?.txt"), env={"LC_ALL": "C"})
    assert locked(lab) == ["é.txt"]


def test_naming_a_file_settles_a_conflict_of_extractors(lab):
    lab.write("a.json", "1")
    rivals = [{"path": "*.json", "extractor": "json"}, {"path": "a.*"}]
    assert "another extractor" in lab("freeze", lab.spec(*rivals), status=2).err
    lab.freeze(*rivals, "a.json")


def test_a_path_may_not_go_up(frozen):
    assert "without '..'" in frozen("freeze", frozen.spec("a/../prompt.txt"), status=2).err


def test_an_extractor_that_prints_nothing_is_refused(lab):
    lab.write("a", "content")
    spec = lab.spec({"path": "a", "extractor": "x"})
    assert "not found" in lab("freeze", spec, "--extractor", "x=typo | sort", status=2).err


def test_freeze_warns_of_pointers_dead_links_and_bytecode(lab):
    lab.write("data/big.jsonl", "version https://git-lfs.github.com/spec/v1\n")
    (lab / "data/shard").symlink_to("unmounted")
    lab.write("harness/main.py")
    harness = {"role": "harness-source", "path": "harness", "sealed": True}
    said = lab("freeze", lab.spec("data/**/*.jsonl", harness)).err
    assert "LFS pointer" in said and "link to nothing" in said and "__pycache__" in said
    assert lab("freeze", lab.spec(harness | {"ignore": ["__pycache__"]}, version="v2")).err == ""


def test_init_leaves_out_outputs_inside_a_source_directory(lab):
    for name in ("src/main.py", "src/logs/a.log", "src/.env"):
        lab.write(name)
    lab("init")
    lab("freeze")
    assert locked(lab) == ["src/main.py"]
