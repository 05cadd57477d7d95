"""The results of real harnesses, found by a trace and compared."""

import json
import zlib

import pytest

from browser import open_report
from lab import ROOT
from recipes import RECIPES, scores

INSPECT = "inspect eval graded.py --model openai/gpt-4o-mini --max-connections 50".split()
EDITED = ("system.txt", "rubric.txt", "cases.jsonl", "instrument.yaml")


def answer_or_grade(call):
    """Nine answers in ten are right, or six under a careless prompt. The judge knows which."""
    said = json.dumps(call.json["messages"])
    if "[BEGIN " in said:
        return "GRADE: I" if "a wrong answer" in said and "lenient" not in said else "GRADE: C"
    draw = zlib.crc32(call.json["messages"][-1]["content"].encode()) % 10
    return "a right answer" if draw < (6 if "careless" in said else 9) else "a wrong answer"


@pytest.fixture
def project(harness, provider):
    provider.text = answer_or_grade
    cases = [{"question": f"Question {n}?", "answer": "right"} for n in range(120)]
    harness.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))
    harness.write("system.txt", "Be helpful."), harness.write(".gitignore", "logs\ngate.md\n")
    task = (
        (harness / "graded.py")
        .read_text()
        .replace("import generate", "import generate, system_message")
    )
    harness.write(
        "graded.py", task.replace("generate()", "[system_message('system.txt'), generate()]")
    )
    harness.sh("git", "init", "-qb", "main"), harness("init")
    with open(harness / "runlock.toml", "a") as settings:
        settings.write('[upstreams.openai]\nid = "test"\n[upstreams.anthropic]\nid = "test"\n')
        settings.write('[upstreams.google]\nid = "test"\n')
    return harness


@pytest.mark.parametrize("name", ["Inspect", "lm-eval", "promptfoo"])
def test_a_run_has_the_tools_own_headline_and_its_items_pair(project, provider, name):
    provider.text = lambda call: "right answer" if call.number % 3 else "right"
    command = RECIPES[name].replace("output_path", "log_samples --output_path")
    command = command.replace("--epochs 3", "--epochs 2 --limit 30")
    ids = []
    for trial in "12":
        done = project("run", "--freeze", "--trial", trial, "--", "sh", "-c", command, status=None)
        ids.append(project.json("show")["id"])
    own = scores(project, name, done)
    metric, value, items = {
        "Inspect": lambda: ("accuracy", own[0]["scores"][0]["metrics"]["accuracy"]["value"], 30),
        "lm-eval": lambda: ("exact_match", own["capitals"]["exact_match,none"], 120),
        "promptfoo": lambda: ("score", sum(score for score, _ in own) / 2, 2),
    }[name]()
    compared = json.loads(project("compare", *ids, "--metric", metric, "--json", status=None).out)
    [found] = compared["metrics"].values()
    assert (found["new"], found["items"], found["unpaired"]) == (pytest.approx(value), items, [])
    assert all(one["kind"] == "unreliable" for one in compared["differences"])


def test_the_report_of_real_runs_shows_what_compare_says(project, browser):
    def run(*options, then="true", status=0):
        script = f"{' '.join(INSPECT)} --limit 60; {then}"
        project("run", "--freeze", *options, "--", "sh", "-c", script, status=status)

    run(), run()
    project.write("system.txt", "Be careless.")
    (
        run("--max-calls", "70", status=123),
        run(),
        run("--trial", "1", then="kill -SEGV $$", status=139),
    )
    versions = [version["version"] for version in project.json("versions")]
    said = project("compare", *versions, "--vary", "system.txt").out
    line = next(line for line in said.splitlines() if line.startswith("accuracy"))
    part = open_report(project, browser)
    shown = " ".join(part("comparison").text.split())
    assert " ".join(line.replace("->", "").split()) in shown and "+Be careless." in shown
    assert "a right answer" in shown and "a wrong answer" in shown and "GRADE: I" in shown
    lanes = part("points").text
    assert lanes.count("1 independent run") == 2 and "×2" in lanes
    assert "signal 11" in lanes and "refused-call" in lanes


def test_a_pull_request_is_gated_against_main(project, provider):
    def gate(status, **edits):
        project.sh("git", "checkout", "-qB", "change", "main")
        for name, edit in edits.items():
            [path] = [p for p in project.root.glob(name + ".*") if p.name in EDITED]
            path.write_text(edit(path.read_text()))
        project("freeze"), project.sh("git", "commit", "-qam", "a change")
        project.sh(ROOT / "examples/ci/gate.sh", "main", *INSPECT, status=status)
        return (project / "gate.md").read_text()

    with open(project / "instrument.yaml", "a") as spec:
        spec.write("under_test: [system.txt]\ngates: [{metric: accuracy, drops_at_most: 0.05}]\n")
    project("freeze"), project.sh("sh", "-c", "git add -A && git commit -qm first")
    harmless, harmful = (lambda text: text + " Thanks."), (lambda text: "Be careless.")
    assert "**pass**" in gate(0, system=harmless)
    assert "**fail**" in gate(1, system=harmful)
    assert "rubric.txt (not under test)" in gate(1, system=harmful, rubric=lambda t: "Be lenient.")
    fewer = gate(1, system=harmless, cases=lambda text: text.partition("\n")[2])
    assert "missing or unscored" in fewer and "**pass**" not in fewer
    assert "**fail**" in gate(1, system=harmful, instrument=lambda t: t.replace("0.05", "0.9"))
