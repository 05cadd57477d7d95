import hashlib
import json

import pytest

from images import MANIFEST
from lab import at, digest

PACK = """name: pack
version: "1"
input_systems: [{name: subject, type: llm_api}]
input_schema: [{name: items, type: integer, required: true}, {name: rate, type: number}]
network: {egress: [api.example.com]}
resources: {memory_mb: 512}
"""
PLAN = """plan_name: audit
access_tier: black_box
seed: 7
systems:
  bot: {type: llm_api, params: {model: m}}
packs:
  - {id: b, image: "oci:images:a", systems: {subject: bot}, params: {items: 5}, replicates: 2}
  - {id: a, image: "oci:images:a", systems: {subject: bot}, params: {items: 1, rate: 1e-3}}
"""


@pytest.fixture
def planned(lab, layout):
    layout.add("a", [{MANIFEST: PACK}])
    lab.write("plan.yaml", PLAN)
    assert "plan.yaml:8: 1e-3 is read as" in lab("freeze", "plan.yaml", "-o", "run-004").err
    return lab


def test_a_plans_problems_come_together_with_their_lines(planned):
    planned.write(
        "plan.yaml",
        PLAN
        + """  - id: a
    image: oci:images:a
    systems: {subject: bott}
    params: {itmes: 1}
  - {id: c, image: "oci:images:a", params: {items: 1}}
""",
    )
    error = planned("freeze", "plan.yaml", "-o", "new", status=2).err
    for part in (
        ":9: duplicate id 'a'",
        ":11: undefined system 'bott'",
        ":12: pack 'a' requires the parameter 'items'",
        "not accept the parameter 'itmes'",
        ":13: pack 'c' requires the system 'subject'",
    ):
        assert part in error
    assert not (planned / "new").exists()


def test_a_plan_that_was_edited_or_never_frozen_is_refused(planned):
    planned.sh("rm", "-r", "images")
    assert planned.findings("--lock", "run-004") == {}
    lock = planned / "run-004/plan.lock.json"
    text = lock.read_text()
    lock.write_text(text.replace('"items":5', '"items":6'))
    assert "lock-edited" in planned("run", "--lock", "run-004", "--", "true", status=121).err
    newer = text.replace('"lock_format":4', '"lock_format":5')
    lock.write_text(newer)
    planned.write("run-004/PLAN.sha256", digest(newer)[7:] + "  plan.lock.json\n")
    assert "unknown lock_format 5" in planned("verify", "--lock", "run-004", status=1).out
    lock.write_text(text)
    (planned / "run-004/PLAN.sha256").unlink()
    assert "never-frozen" in planned("run", "--lock", "run-004", "--", "true", status=121).err


def test_each_unit_runs_in_order_and_a_failure_stops_none(planned):
    script = """echo "$RUNLOCK_PACK $RUNLOCK_REPLICATE $RUNLOCK_SEED" >> units
    echo "$RUNLOCK_UNIT" > unit; echo "$RUNLOCK_IMAGE" > image; exit $((RUNLOCK_REPLICATE * 9))"""
    run = planned.run(script, "--lock", "run-004", "--each-unit", status=9)
    units = [("b", 0), ("b", 1), ("a", 0)]
    seeds = [int.from_bytes(hashlib.sha256(f"7:{p}:{n}".encode()).digest()[:8]) for p, n in units]
    assert (planned / "units").read_text().splitlines() == [
        f"{pack} {n} {seed}" for (pack, n), seed in zip(units, seeds)
    ]
    assert [(unit["seed"], unit["exit_code"]) for unit in run["units"]] == [*zip(seeds, [0, 9, 0])]
    assert max(seeds) >= 2**63
    unit = json.loads((planned / "unit").read_text())
    assert unit["systems"]["subject"] == {
        "name": "bot",
        "type": "llm_api",
        "params": {"model": "m"},
    }
    assert unit["image"] == (planned / "image").read_text().strip()


def test_a_plan_shares_a_run_and_is_a_cache_scope(planned):
    planned.freeze()
    run = planned.open_run("--lock", "run-004", "--lock", ".")
    planned.put(run, "paid", *at(), "--instrument", "audit")
    assert planned.get(run, *at(), "--instrument", "judge") is None
    planned("postflight", run)
    assert planned.get(planned.open_run("--lock", "run-004")) == "paid"
    for shown in (planned("show", "run-004").out, planned("show", run).out):
        assert "api.example.com" in shown and "512 MB" in shown and "not enforced" in shown


def test_an_array_runs_units_by_number_and_again_only_those_that_remain(planned):
    def task(*options, script="true", **status):
        run = planned.run(script, "--lock", "run-004", *options, **status)
        return [(unit["pack"], unit["replicate"]) for unit in run["units"]]

    assert task("--unit", "2") == [("a", 0)]
    assert task("--unit", "1", script="false", status=1) == [("b", 1)]
    assert task("--unit", "0") == [("b", 0)]
    planned("revoke", "last", "--reason", "doubt")
    assert task("--unit", "2", "--remaining") == []
    assert task("--remaining") == [("b", 0), ("b", 1)]
    assert task("--remaining") == []
    assert (
        "0 to 2" in planned("run", "--lock", "run-004", "--unit", "3", "--", "true", status=125).err
    )
