"""Mistakes that would otherwise lock too little, check the wrong thing or pay twice, in silence."""

import json

import pytest

from lab import at, digest


def locked(lab):
    return [e["path"] for e in json.loads((lab / "instrument.lock.json").read_text())["entries"]]


def test_a_spec_that_has_moved_on_is_pointed_out(frozen):
    assert "warning" not in frozen("verify").err
    frozen.spec(version="v2")
    assert "says judge v2, but its lock is judge v1" in frozen("run", "--", "true").err


def test_a_second_lock_is_never_passed_over_in_silence(frozen):
    frozen.freeze(name="generator")
    assert "generator.lock.json is here too" in frozen("verify").err
    assert "several locks" in frozen("verify", "--lock", ".", status=2).err


def test_another_directory_is_told_of_the_lock_and_of_its_new_ledger(frozen, tmp_path):
    below = frozen.write("harness/main.py").parent
    assert "instrument.lock.json" in frozen.findings(cwd=below).popitem()[1]["detail"]
    assert "new ledger" in frozen("run", "--lock", frozen.root, "--", "true", cwd=tmp_path).err
    assert "new ledger" not in frozen("run", "--", "true").err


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


def test_a_link_further_along_a_chain_is_touched(lab):
    lab.write("v1/p", "good")
    (lab / "current").symlink_to("v1")
    (lab / "p").symlink_to("current/p")
    lab.freeze("p")
    lab.run("true", "--strict")
    lab.run("sleep 0.02; ln -sfn v2 current; ln -sfn v1 current", "--strict", status=122)


@pytest.mark.parametrize(
    "payload, advice", [("@-", "standard input is the command's"), ("a.json", "@a.json")]
)
def test_a_payload_in_the_wrong_place_pays_for_nothing(frozen, payload, advice):
    words = ["cache", "exec", "--run", frozen.open_run(), *at(payload), "--", "mkdir", "paid"]
    assert advice in frozen(*words, input="1", status=2).err
    assert not (frozen / "paid").exists()


def test_paying_in_a_run_that_is_already_invalid_warns(frozen):
    run = frozen.open_run()
    frozen("revoke", run, "--reason", "wrong key")
    done = frozen("cache", "exec", "--run", run, *at(), "--", "echo", "paid")
    assert done.out == "paid\n" and "already invalid" in done.err


def test_a_report_does_not_replace_a_backup(frozen):
    frozen("backup", "copy.db")
    frozen("report", "-o", "copy.db", status=2)
    frozen("audit", "--ledger", "copy.db")


def test_a_trailing_space_in_a_list_of_sums_is_not_part_of_the_name(lab):
    lab.write("a.txt", "a")
    lab("import", lab.write("sums", f"{digest('a')[7:]}  a.txt \n"))
    assert lab.findings() == {}
