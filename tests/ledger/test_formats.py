"""The schemas hold for what is written now."""

import json

import yaml
from jsonschema import Draft202012Validator

import every_event
from lab import ROOT, SANITIZED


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
