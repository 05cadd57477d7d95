"""Files and repositories as people really keep them."""

import json
import math
import xml.etree.ElementTree as xml

import pytest

from lab import digest


def commit(lab):
    lab.sh("sh", "-c", "git init -q; git add -A; git commit -qm frozen")


def test_litter_in_a_locked_directory_is_named_and_init_leaves_it_out(lab):
    for name in (
        "prompts/judge.txt",
        "prompts/.judge.txt.swp",
        "prompts/scratch.tmp",
        "data/a.csv",
    ):
        lab.write(name, "x")
    lab.write(".gitignore", "*.tmp\n")
    lab.sh("sh", "-c", "git init -q; git init -q data")
    warned = lab("freeze", lab.spec("prompts", {"path": "data", "sealed": True}, name="all")).err
    for remedy in ("*.swp", ".git", "scratch.tmp"):
        assert f'exclude: ["{remedy}"]' in warned
    lab("init")
    lab("freeze")
    locked = (lab / "instrument.lock.json").read_text()
    assert ".swp" not in locked.partition("sealed_ignore")[0] and ".git/" not in locked


def test_the_hook_names_a_locked_file_that_git_lacks(lab):
    lab.write("prompts/a.txt", "a")
    commit(lab)
    lab.write("prompts/b.txt", "b")
    lab.freeze("prompts")
    assert "prompts/b.txt" in lab("freeze", "--check", "--tracked", status=1).out
    assert "prompts/b.txt" in lab("freeze", "--check").err
    lab.sh("git", "add", "prompts")
    lab("freeze", "--check", "--tracked")


def test_a_repository_that_git_refuses_is_not_clean(lab):
    lab.write("main.c", "int main;")
    lab.freeze({"path": "main.c", "role": "harness-source"})
    commit(lab)
    lab("stamp", "-o", "stamp.c", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"})
    lab.sh("cc", "-c", "stamp.c")
    assert list(lab.findings("--binary", "stamp.o", "--release")) == [("dirty-build", "stamp.o")]


def test_import_follows_the_rule_of_versions(frozen):
    frozen.write("other/SUMS", f"{digest('other')[7:]}  prompt.txt\n")
    words = ["import", "other/SUMS", "-o", "other/judge.yaml", "--instrument", "judge"]
    assert "already frozen with other content" in frozen(*words, status=1).err
    frozen(*words, "--version", "v2")


@pytest.mark.parametrize("extractor", ["json", "jsonl", "json:/0"])
def test_what_pythons_json_writes_is_read(lab, extractor):
    data = [{"a": [math.nan, math.inf, -math.inf], "b": "\ud83d NaN \0 \\u0000 😀 \ude00"}, "\0NaN"]
    lab.write("data", json.dumps(data))
    lab.freeze({"path": "data", "extractor": extractor})
    [entry] = json.loads((lab / "instrument.lock.json").read_text())["entries"]
    chosen = data[0] if extractor == "json:/0" else data
    text = json.dumps(chosen, separators=(",", ":"), ensure_ascii=False)
    text += "\n" * (extractor == "jsonl")
    assert entry["digest"] == digest(text.encode(errors="backslashreplace"))


@pytest.mark.parametrize(
    "extractor, text, way_out",
    [
        ("jsonl", "[\n 1\n]", "use the extractor json"),
        ("toml", "a = {\n b = 1,\n}", "reads TOML 1.0"),
        ("yaml", "a: |\n \tb\n", "as in |2"),
        ("yaml", "%FOO bar\n---\na", "remove the line"),
        ("yaml", "%YAML 1.3\n---\na", "remove the line"),
        ("yaml", "{a:, b: 1}", "a space after the colon"),
    ],
)
def test_a_file_that_is_not_read_gets_the_way_out(lab, extractor, text, way_out):
    lab.write("data", text)
    assert (
        way_out in lab("freeze", lab.spec({"path": "data", "extractor": extractor}), status=2).err
    )


def test_ci_formats_name_files_as_their_readers_need(lab):
    name = "a\uffff.txt"
    lab.write(f"evals/{name}", "a")
    lab.write("evals/instrument.yaml", lab.spec(name).read_text().replace("\uffff", "\\uffff"))
    lab("freeze", cwd=lab / "evals")
    commit(lab)
    lab.write(f"evals/{name}", "b")
    assert "file=evals/a" in lab("verify", "--format", "github", cwd=lab / "evals", status=1).out
    assert xml.fromstring(lab("verify", "--format", "junit", cwd=lab / "evals", status=1).out)
