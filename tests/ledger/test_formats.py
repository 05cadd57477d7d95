"""The schemas hold for what is written now, and what was released still opens."""

import json
import shutil

import pytest
import yaml
from jsonschema import Draft202012Validator

import every_event
from lab import ROOT, SANITIZED, digest

RELEASED = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())


def validator(name):
    schema = json.loads((ROOT / f"schema/{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_all_that_is_written_fits_its_schema_and_nothing_more_does(lab):
    every_event.make(lab, with_python=not SANITIZED)
    events = [json.loads(text) for (text,) in lab.sql("SELECT json FROM events")]
    kinds = set(validator("event").schema["properties"]["kind"]["enum"])
    assert kinds - {event["kind"] for event in events} == ({"batch"} if SANITIZED else set())
    documents = [("event", event) for event in events] + [
        (name, yaml.safe_load((lab / path).read_text()))
        for name, path in [
            ("spec", "instrument.yaml"),
            ("spec", ROOT / "examples/evaluation/instrument.yaml"),
            ("lock", "instrument.lock.json"),
            ("lock", "plain.lock.json"),
            ("plan-lock", "out/plan.lock.json"),
        ]
    ]
    for name, document in documents:
        validator(name).validate(document)
        assert not validator(name).is_valid(document | {"extra": 1})


def test_the_spec_schema_lists_the_keys_that_the_reader_takes(lab):
    lab.write("instrument.yaml", "{zzzzzz: 1, files: [{zzzzzz: 1, role: zzzzzz}]}")
    lines = lab("freeze", status=2).err.splitlines()
    listed = [set(line.split("one of: ")[1].split(", ")) for line in lines if "one of: " in line]
    top = validator("spec").schema["properties"]
    item = top["files"]["items"]["properties"]
    assert listed == [set(top), set(item), set(item["role"]["enum"])]


def includes(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        return all(includes(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(includes, now, then))
    return now == then


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.name)
def test_released_locks_and_ledgers_open_whole(lab, released):
    shutil.copytree(released, lab.root, dirs_exist_ok=True)
    expected = json.loads((lab / "answers.json").read_text())
    assert includes(every_event.answers(lab, "--ledger", "ledger.db"), expected)
    lab("merge", "ledger.db")
    assert includes(every_event.answers(lab), expected)
    locks = ["instrument.lock.json", "plain.lock.json", "out"]
    assert lab.findings(*(f"--lock={lock}" for lock in locks)) == {}
    assert lab.get(lab.open_run()) == "paid"
    for spec in ("instrument.yaml", "plain.yaml"):
        lab("freeze", spec, "--check")


def test_released_migrations_are_never_edited():
    first = (ROOT / "migrations/0001_truth.sql").read_bytes()
    assert (
        digest(first) == "sha256:54f1af74c769af638c22d2048a04d800ea4426afe2e8bbe64777af64d17b9f65"
    )
    # The newest migration gets its fixtures when it is released.
    assert len(RELEASED) >= len(list((ROOT / "migrations").iterdir())) - 1
