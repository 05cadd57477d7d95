"""The manual's examples work, and its tables and links are true."""

import json
import re
import shutil

import pytest

from lab import BUILD, PYTHON, ROOT, uninstrumented

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = ROOT / "examples/evaluation"


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def evaluation(lab):
    shutil.copytree(EXAMPLE, lab.root, dirs_exist_ok=True)
    return lab


@uninstrumented
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh|python")], ids=lambda p: p.name)
def test_examples_run_in_the_example_evaluation(evaluation, page, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url + "/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    if page.name != "README.md":
        evaluation.sh("sh", "-c", "runlock freeze && runlock run -- python3 harness/evaluate.py")
    for language, code in blocks(page, "sh|python"):
        evaluation.sh(*(["bash", "-ec"] if language == "sh" else [PYTHON, "-c"]), code)
    assert set(evaluation.attributions()) == {"valid"}


def test_the_readme_shows_the_real_spec_and_a_real_refusal(evaluation):
    (_, spec), (_, refusal) = blocks(PAGES[0], "yaml|text")
    assert spec == (EXAMPLE / "instrument.yaml").read_text()
    evaluation("freeze")
    evaluation.sh("sed", "-i", r"s/$/\r/", "prompts/judge.txt")
    assert evaluation("run", "--", "true", status=121).err == refusal


def test_the_demo_pays_once(lab):
    shown = lab.sh(ROOT / "examples/demo.sh").out
    assert re.findall(r"paid for (\d+) calls", shown) == ["6", "0", "6"]


def test_the_cpp_example_does_the_same_job_and_shares_the_cache(evaluation):
    paid = evaluation.sh(BUILD / "examples/cpp/evaluate").out
    assert paid == "4 of 6 answers pass; paid for 6 calls\n"
    assert evaluation("run", "--", PYTHON, "harness/evaluate.py").out == paid.replace("6 c", "0 c")


def test_the_guarantees_are_the_ones_that_reports_carry(frozen):
    data = re.search(r'application/json">(.*)</script>', frozen("report", "-o", "-").out)[1]
    rows = [
        "| {evidence} | {shows} | {leaves_open} |\n".format(**row)
        for row in json.loads(data)["guarantees"]
    ]
    assert "---|\n" + "".join(rows) + "\n" in (ROOT / "docs/guarantees.md").read_text()


def test_the_listed_packages_are_the_ones_that_are_installed():
    listed = blocks(ROOT / "docs/install.md", "text")[0][1]
    assert (
        listed.split()
        == re.search(r"build_packages=\(([^)]*)", (ROOT / "dev").read_text())[1].split()
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / path).exists(), path
        assert (
            not anchor
            or f"# {anchor.replace('-', ' ')}\n" in (page.parent / path).read_text().lower()
        )
