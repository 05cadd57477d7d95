import csv
import io
import re

import pytest

from lab import PROMPT, at

HOSTILE = "=1+1\x1b[31m\x9b\u202e<b>';\"--\n"


@pytest.fixture
def history(frozen):
    """Run 0 is valid, 1 invalid, 2 refused, 3 unproven, and 4 valid under v2."""
    frozen.run("true", "--label", "arm=a")
    frozen.run("echo more >> prompt.txt", "--label", "arm=ab", status=122)
    frozen.run("true", "--label", "farm=a", status=121)
    frozen.write("prompt.txt", PROMPT)
    frozen.open_run()
    frozen.write("data/new")
    frozen.v2 = frozen.freeze("data", version="v2")
    frozen.run()
    frozen.ids = [run["id"] for run in reversed(frozen.json("runs"))]
    return frozen


def test_each_filter_selects_its_runs_newest_first(history):
    third_start = history.json("show", history.ids[2])["started"]
    for options, expected in {
        "--attribution invalid,refused": [2, 1],
        "--state open": [3],
        "--state closed --limit 2": [4, 2],
        "--instrument judge --version v2": [4],
        "--instrument other": [],
        f"--digest {history.v2[7:15]}": [4],
        "--label arm=a": [0],
        "--since 1h": [4, 3, 2, 1, 0],
        f"--since {third_start}": [4, 3, 2],
        f"--until {third_start}": [1, 0],
        "--until 2001-01-01": [],
        "--finding drift": [2, 1],
        "--finding drift --path data": [],
        "--path data": [4],
        "--path ./prompt.txt": [3, 2, 1, 0],
        "--path prompt": [],
    }.items():
        listed = [history.ids.index(run["id"]) for run in history.json("runs", *options.split())]
        assert listed == expected, options
    assert "1 other run is unproven" in history("runs", "--attribution", "invalid").out
    assert "did you mean 'invalid'" in history("runs", "--attribution", "invalide", status=2).err


def test_compare_needs_two_valid_runs_of_the_same_locks(history):
    ids = history.ids
    history("compare", ids[4], history.run()["id"])
    assert "drift prompt.txt" in history("compare", ids[0], ids[1], status=1).out
    assert "data/new" in history("compare", ids[0], ids[4], status=1).out


def test_the_views_keep_their_columns(history):
    run = "id attribution state exit_code signal started ended host labels locks reliable doubts"
    for view, columns in {
        "runs": run,
        "attribution_invalid_runs": run,
        "findings": "run phase kind advisory instrument path role dimension expected observed"
        " detail",
        "freezes": "time host instrument version digest scope provisional keep_version path",
        "cache_entries": "key scope replicate instrument version step model payload_digest run time"
        " cost quarantined format size_bytes value",
    }.items():
        assert [row[1] for row in history.sql(f"PRAGMA table_info({view})")] == columns.split()
    assert history.sql("SELECT phase, path FROM findings ORDER BY 1") == [
        ("postflight", "prompt.txt"),
        ("preflight", "prompt.txt"),
    ]


def test_users_text_stays_text_in_every_output(lab):
    lab.write(HOSTILE)
    lab.write(
        "instrument.yaml", lab.spec(HOSTILE, version=HOSTILE).read_text().replace("\x9b", r"\x9b")
    )
    said = [lab("freeze")]
    run = lab.open_run("--label", f"{HOSTILE[1:]}={HOSTILE}", "--label", "@x=1")
    lab.put(run, HOSTILE, *at(step=HOSTILE))
    lab.write(HOSTILE, "edited")
    said.append(lab("postflight", run, status=1))
    for words in (
        ["revoke", run, "--reason", HOSTILE],
        ["verify"],
        ["diff"],
        ["runs"],
        ["show"],
        ["log"],
        ["compare", run, run],
        ["cache", "stats"],
        ["freeze"],
        ["cache", "explain", *at()],
        ["cache", "export", "--quarantined"],
    ):
        said += [lab(*words, *style, status=None) for style in ([], ["--json"])]
    said.append(lab("runs", "--csv"))
    for done in said:
        assert done.returncode in (0, 1), done.err
        assert not re.search("[\x1b\x9b]", done.out + done.err), done.args
    [row] = csv.DictReader(io.StringIO(said[-1].out))
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())
    [found] = lab.json("runs", "--label", f"{HOSTILE[1:]}={HOSTILE}", "--path", HOSTILE)
    assert found["labels"][HOSTILE[1:].split("=")[0]] == HOSTILE


def test_a_formula_in_a_label_is_disarmed_in_csv(frozen):
    frozen.run("true", "--label", "@SUM(A1)=1")
    [row] = csv.DictReader(io.StringIO(frozen("runs", "--csv").out))
    assert row["labels"] == "'@SUM(A1)=1"


def test_the_ledger_is_the_named_one_else_the_nearest(frozen):
    frozen.write("deep/er/file")
    frozen("run", "--lock", frozen.root, "--", "true", cwd=frozen / "deep/er")
    frozen("run", "--", "true", env={"RUNLOCK_LEDGER": "../a.db"})
    frozen("run", "--ledger", "../b.db", "--", "true", env={"RUNLOCK_LEDGER": "../a.db"})
    for ledger in (frozen.ledger, "../a.db", "../b.db"):
        assert len(frozen.json("runs", "--ledger", ledger)) == 1


def test_reading_never_creates_a_ledger(lab):
    for words in (["runs"], ["log"], ["cache", "stats"]):
        assert lab.json(*words) == []
    for words in (["show"], ["audit"], ["report", "-o", "r.html"], ["runs", "--ledger", "typo.db"]):
        assert "no ledger" in lab(*words, status=2).err
    assert list(lab.root.iterdir()) == []


def test_a_report_does_not_replace_a_backup(frozen):
    frozen("backup", "copy.db")
    frozen("report", "-o", "copy.db", status=2)
    frozen("audit", "--ledger", "copy.db")
