"""A secret is never stored, and what must go can be purged."""

import json
import sqlite3

import pytest

from gateway import Gateway, question
from lab import Lab, at, digest

KEY = "planted0123456789"


@pytest.mark.parametrize(
    "text, mode",
    [
        (f"openai: {KEY}", 0o600),
        (f"api_key: {KEY}", 0o644),
        (f'{{"db": {{"password": "{KEY}"}}}}', 0o644),
        (f"openai: sk-{KEY}", 0o644),
        (f"client = Client('{KEY}-of-the-environment')", 0o644),
        (f"url: https://me:{KEY}@example.com", 0o644),
        (f"-----BEGIN PRIVATE KEY-----\n{KEY}\n", 0o644),
    ],
)
def test_a_file_with_a_secret_reaches_no_ledger_bundle_report_or_colleague(lab, text, mode):
    env = {"env": {"MY_API_KEY": f"{KEY}-of-the-environment"}}
    lab.sh("git", "init", "-q")
    lab.write("secrets.yaml", text).chmod(mode)
    lab.write("judge.py", "api_key = os.environ['KEY']\ntoken = tokens[0]\nf(api_key=args.api_key)")
    for words in ("init", "freeze", "run --sync shared -- true"):
        lab(*words.split(), **env)
    lab("bundle", "last", "-o", "bundle")
    lab("report", "-o", "report.html")
    assert lab.holders_of(KEY) == ["secrets.yaml"]
    assert ("judge.py",) in lab.sql("SELECT path FROM stored_files")


def test_a_patch_does_not_show_a_secret_that_a_stored_file_has_gained(lab):
    lab.write("runlock.toml", 'store = ["files"]')
    lab.freeze()
    lab.write("prompt.txt", f"api_key: {KEY}")
    assert KEY not in lab("diff", "v1", "--patch", status=1).out


def test_what_runlock_makes_is_private(frozen):
    frozen.run("true", "--sync", "shared", "--custody")
    frozen.open_run()
    for words in ("bundle last -o bundle", "backup backup.db", "report -o report.html"):
        frozen(*words.replace("last", frozen.json("runs")[1]["id"]).split())
    made = [frozen.ledger.parent, frozen.ledger, frozen / "shared", *frozen.root.glob("shared/*")]
    made += [frozen / name for name in ("bundle", "backup.db", "report.html")]
    assert [path for path in made if path.stat().st_mode & 0o077] == []
    assert (frozen / "instrument.lock.json").stat().st_mode & 0o044


def test_labels_commands_and_reasons_are_masked(frozen):
    labels = [f"--label=args=api_key=sk-{KEY}", f"--label=password={KEY}", "--label=prompt_key=v2"]
    frozen("run", *labels, "--", "true", "-k", KEY, env={"OPENAI_API_KEY": KEY})
    frozen("revoke", "last", "--reason", f"sk-{KEY} was the wrong account")
    run = frozen.json("show")
    assert run["labels"] == {"args": "api_key=***", "password": "***", "prompt_key": "v2"}
    assert run["command"] == ["true", "-k", "***"] and not frozen.holders_of(KEY)


def test_a_stored_request_has_digests_for_its_secrets_at_any_depth(frozen, gateway):
    frozen.write("runlock.toml", 'store = ["requests"]\nsync = "shared"')
    source = {"parameters": {"authentication": {"type": "api_key", "key": "planted"}}}
    bodies = [
        question(vertex_credentials=json.dumps({"private_key": "planted", "id": "planted"})),
        question(vertex_credentials={"private_key": "planted"}),
        question(extra_body={"api_key": "planted"}),
        question(extra_body={"api_key": "planted too"}),
        question(data_sources=[source]),
        question(f"why is sk-{KEY} refused?"),
    ]
    for served in ("miss", "hit"):
        run = gateway("--cache-outside-state")
        assert {run.ask(body).cache for body in bodies} == {served}
        run.close()
    stored = [json.loads(text[4:]) for (text,) in frozen.sql("SELECT request FROM cache_requests")]
    assert stored[2]["body"]["extra_body"] == {"api_key": digest("planted")} and len(stored) == 6
    frozen("sync", "--ledger", "other.db")
    assert not frozen.holders_of("planted") and frozen.json("audit", "--ledger", "other.db")["pass"]


@pytest.fixture
def team(lab):
    labs = [Lab(lab / name) for name in "abc"]
    for one in labs:
        one.write("runlock.toml", 'store = ["files", "requests"]\nsync = "../shared"')
        one.freeze()
    return labs


def test_an_answer_that_every_node_has_pruned_is_purged_from_the_directory(lab, team):
    a, b, new = team
    a.pay("Jane Roe, born 1970")
    for node in (a, b):
        node("sync")
        node("cache", "prune", "--instrument", "judge", "--yes")
    a("sync", "--compact")
    assert a.json("purge", "--matching", "Jane Roe")["answers"] == 1 and lab.holders_of("Jane")
    assert "erased 1 answer" in a("purge", "--matching", "Jane Roe", "--yes").out
    for node in (new, b):
        node("sync")
        assert node.json("audit")["pass"] and node.json("runs")[0]["reliable"]
    assert lab.holders_of("Jane") == []


def test_a_text_is_found_in_requests_in_escapes_and_in_the_pieces_of_a_stream(lab, team, provider):
    def split(call):
        if call.json.get("stream"):
            piece = call.pieces[1].replace(b"answer %d" % call.number, b"answer")
            call.pieces[1:2] = [piece.replace(b"answer", p) for p in (b"Jos", b"\\u00e9 Roe")]

    provider.tamper = split
    run = Gateway(team[0], provider)
    for body in (question("José Roe?"), question(stream=True), question("another")):
        run.ask(body)
    run.close()
    team[0]("bundle", "last", "-o", "bundle")
    Gateway(team[0], provider, "--replay", "bundle").close()
    (team[0] / "bundle").unlink()
    purged = team[0].json("purge", "--matching", "José Roe", "--yes")
    assert (purged["answers"], purged["remaining"]) == (4, [])
    assert lab.holders_of("Roe") == [] and len(team[0].sql("SELECT 1 FROM entries")) == 1


def test_a_stored_file_and_a_runs_answers_are_purged_from_a_ledger_that_syncs_later(lab, team):
    a, b, new = team
    a.write("prompt.txt", "a customer's complaint")
    a.freeze(version="v2")
    run = a.pay("a customer's name", *at('"a customer"'))
    a("sync"), b("sync")
    a("purge", "--file", "prompt.txt", "--yes")
    a("purge", "--run", run, "--yes")
    a("freeze")
    (a / "prompt.txt").unlink()
    new("merge", b.ledger)
    for node in (new, b, a):
        node("sync")
        assert node.json("audit")["pass"]
    assert lab.holders_of("customer") == []
    assert "cannot be bundled" in a("bundle", run, "-o", "bundle", status=2).err


def test_a_purge_says_where_the_text_may_remain(frozen):
    frozen.run(f"echo Jane Roe | runlock cache put {' '.join(at())}")
    reader = sqlite3.connect(f"file:{frozen.ledger}?mode=ro", uri=True)
    reader.executescript("BEGIN; SELECT * FROM runs")
    said = frozen("purge", "--matching", "Jane Roe", "--yes", status=1).out
    assert "also in 1 event" in said and "another program is reading" in said
    reader.close()
    assert "another program" not in frozen("purge", "--matching", "Jane Roe", "--yes", status=1).out
    for words in ([], ["--matching", " "], ["--run", "last", "--file", "a"]):
        frozen("purge", *words, status=2)
