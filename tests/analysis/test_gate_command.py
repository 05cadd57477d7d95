"""`runlock gate --base REV -- COMMAND`, and the action around it."""

import http.server
import json
import os
import signal
import subprocess
import threading

import pytest

from evaluation import COMMAND, append, commit, evaluate, make_evaluation
from lab import PYTHON, ROOT, Lab, eventually


@pytest.fixture
def repository(lab, provider, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir(), monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    make_evaluation(lab, provider, 60), lab("freeze"), commit(lab)
    return lab


def gate(lab, status, *options, base="main", command=COMMAND, **more):
    before = lab.sh("git", "status", "--porcelain", "--ignored").out
    done = lab("gate", "--base", base, *options, "--", *command, status=status, **more)
    after = lab.sh("git", "status", "--porcelain", "--ignored").out
    assert after.replace("!! .runlock/\n", "") == before.replace("!! .runlock/\n", "")
    assert len(lab.sh("git", "worktree", "list").out.splitlines()) == 1
    return done


@pytest.mark.parametrize(
    "edits, status, verdict",
    [
        ({}, 0, "Every gate passes, and the change had no effect"),
        ({"harness.py": "# A comment.", "instrument.lock.json": "<<<<<<< a\n"}, 0, "no effect"),
        ({"prompt.txt": "Thanks."}, 0, "could have gone unseen"),
        (
            {"prompt.txt": "Thanks.", "harness.py": "# A comment.", "questions.txt": "New?\n"},
            0,
            "may go ahead",
        ),
        ({"rubric.txt": "Be lenient."}, 4, "a person must decide"),
        ({"prompt.txt": "Thanks.", "rubric.txt": "Be lenient."}, 4, "a person must decide"),
        ({"prompt.txt": "Be careless."}, 1, "fails the gate"),
        ({"prompt.txt": "Be careless.", "rubric.txt": "Be lenient."}, 1, "fails the gate"),
        ({"harness.py": "raise SystemExit(3)"}, 4, "the check could not be run"),
    ],
)
def test_honest_changes_get_through_and_no_harmful_one(repository, edits, status, verdict):
    for name, text in edits.items():
        append(repository, name, text)
    done = gate(repository, status, "--format", "markdown")
    assert verdict in done.out.splitlines()[0] and "this check: " in done.out
    assert "running main" in done.err and "running the files here" in done.err


def test_deleting_the_failures_or_loosening_the_gate_does_not_help(repository):
    spec = (repository / "instrument.yaml").read_text()
    append(repository, "prompt.txt", "Be careless."), evaluate(repository)
    rows = map(json.loads, (repository / "scores.jsonl").read_text().splitlines())
    repository.write("questions.txt", "".join(row["id"] + "\n" for row in rows if row["accuracy"]))
    repository.write("instrument.yaml", spec.replace("0.02", "0.9"))
    gate(repository, 1)
    repository.write("instrument.yaml", spec.replace("[prompt.txt]", '["*.txt", items]'))
    repository.sh("git", "commit", "-qm", "items may be added", "instrument.yaml")
    assert "needs all of the base's items" in gate(repository, 4).out


def edit(lab, name, old, new):
    assert old in (lab / name).read_text()
    lab.write(name, (lab / name).read_text().replace(old, new))


def test_a_gate_on_the_mean_counts_the_items_that_the_change_adds(repository, provider):
    edit(repository, "instrument.yaml", "drops_at_most: 0.02", "at_least: 0.4"), commit(repository)
    usual = provider.text
    provider.text = lambda call: "wrong" if b'"Hard' in call.body else usual(call)
    append(repository, "prompt.txt", "Thanks."), gate(repository, 0)
    append(repository, "questions.txt", "".join(f"Hard {n}?\n" for n in range(120)))
    gate(repository, 1)


def test_a_new_gate_passes_on_the_first_answers_that_are_paid_for_after_it(repository):
    edit(repository, "instrument.yaml", "gates: [", "gates: [{metric: accuracy, at_least: 0.1}, ")
    gate(repository, 0), gate(repository, 0)
    edit(repository, "instrument.yaml", "at_least: 0.1", "at_least: 0.2")
    assert "fresh --trial" in gate(repository, 4).out
    gate(repository, 0, "--trial=1")


def test_a_weaker_gate_and_a_branch_that_is_behind_are_pointed_out(repository):
    append(repository, "prompt.txt", "Thanks."), commit(repository)
    repository.sh("git", "checkout", "-qb", "behind", "main~")
    edit(repository, "instrument.yaml", "0.02", "0.9")
    said = gate(repository, 0).out
    assert "removes or edits the gate" in said and "main has commits that the files here" in said


each_trace = pytest.mark.parametrize("options", [[], ["--no-trace"]])


@each_trace
def test_ignored_files_that_are_unread_or_locked_stop_no_change(repository, options):
    append(repository, ".gitignore", "editor/\nrubric.txt\n")
    repository.sh("git", "rm", "-q", "--cached", "rubric.txt")
    listed = "".join(f"  - {{role: dataset, path: {name}.txt}}\n" for name in ("rubric", "unused"))
    edit(repository, "instrument.yaml", "files:\n", f"files:\n{listed}")
    repository.write("unused.txt", "One.")
    edit(repository, "instrument.yaml", "under_test: [", "under_test: [unused.txt, ")
    commit(repository), repository.write("unused.txt", "Two.")
    repository.write("editor/settings.json", "{}"), repository.write("editor/notes.txt", "Mine.")
    assert "does not count: unused.txt" in gate(repository, 0, *options).out


@each_trace
def test_an_ignored_build_of_the_prompt_does_not_hide_a_change(repository, options):
    edit(repository, "harness.py", '"prompt.txt"', '"built.txt"')
    append(repository, ".gitignore", "built.txt\n"), commit(repository)
    append(repository, "harness.py", "# A comment."), repository.write("built.txt", "Be helpful.")
    gate(repository, 0, *options)
    append(repository, "prompt.txt", "Be careless.")
    assert "both sides read the same built.txt" in gate(repository, 4, *options).out
    building = ["sh", "-c", f"cp prompt.txt built.txt; {' '.join(COMMAND)}"]
    gate(repository, 1, *options, command=building)


def test_without_access_times_an_ignored_build_still_does_not_hide_a_change(repository, tmp_path):
    # Files that are made in this directory inherit the flag, which stops their access times.
    if subprocess.run(["sh", "-c", "chattr +A tmp"], cwd=tmp_path, check=False).returncode:
        pytest.skip("this file system cannot be told to keep no access times")
    edit(repository, "harness.py", '"prompt.txt"', '"built.txt"')
    append(repository, ".gitignore", "built.txt\n"), commit(repository)
    repository.write("built.txt", "Be helpful."), append(repository, "prompt.txt", "Be careless.")
    assert "both sides read the same built.txt" in gate(repository, 4, "--no-trace").out


def test_a_judge_elsewhere_in_the_repository_does_not_hide_harm(repository):
    script = "mkdir evals && git ls-tree --name-only HEAD | xargs -I@ git mv @ evals/"
    repository.sh("sh", "-c", script), repository.write("rubric.txt", "Be fair.")
    edit(repository, "evals/harness.py", '"rubric.txt"', '"../rubric.txt"'), commit(repository)
    append(repository, "rubric.txt", "Be lenient.")
    append(repository, "evals/prompt.txt", "Be careless.")
    repository("gate", "--base=main", "--", *COMMAND, cwd=repository / "evals", status=1)


def test_files_under_test_that_need_other_edits_get_advice(repository):
    edit(
        repository,
        "harness.py",
        "prompt = open",
        "assert 'New' not in open('prompt.txt').read()\nprompt = open",
    )
    commit(repository), append(repository, "prompt.txt", "New.")
    edit(repository, "harness.py", "'New'", "'Newer'")
    assert "Merge those first" in gate(repository, 4).out


def test_nothing_is_paid_for_if_there_is_no_gate(repository, provider):
    edit(repository, "instrument.yaml", "\ngates: [", "\n# gates: ["), commit(repository)
    assert "has no gate" in gate(repository, 4).out and not provider.calls


def test_one_budget_holds_for_all_the_runs_and_the_base_is_paid_for_once(repository, provider):
    append(repository, "prompt.txt", "Thanks.")
    assert "refused" in gate(repository, 4, "--max-calls", "150").out and len(provider.calls) == 150
    gate(repository, 0)
    assert "0 calls paid" in gate(repository, 0, "--cache", "require").out


@pytest.mark.parametrize(
    "way", ["path", "finder", pytest.param("in code", marks=pytest.mark.traced)]
)
def test_each_side_runs_its_own_code_or_is_not_judged(repository, way):
    repository.write("src/app/__init__.py", "PROMPT = 'Be helpful.'\n")
    harness = (
        (repository / "harness.py")
        .read_text()
        .replace('open("prompt.txt").read()', "__import__('app').PROMPT")
    )
    source = str(repository / "src")
    site = repository.sh(PYTHON, "-m", "venv", "--without-pip", ".venv") and next(
        repository.root.glob(".venv/lib/*/site-packages")
    )
    finder = (
        "import sys, importlib.machinery as m; sys.meta_path.append(type('F', (), "
        f"{{'find_spec': lambda name, *rest, m=m: m.PathFinder.find_spec(name, "
        f"[{source!r}]) if name == 'app' else None}}))"
    )
    (site / "editable.pth").write_text(
        {"path": source, "finder": finder, "in code": ""}[way] + "\n"
    )
    repository.write(
        "harness.py", f"import sys; sys.path.insert(0, {source!r})\n" * (way == "in code") + harness
    )
    spec = (repository / "instrument.yaml").read_text().replace("[prompt.txt]", "[src]")
    repository.write(
        "instrument.yaml",
        spec.replace(
            "files:\n", "files:\n  - {role: harness-source, path: src, exclude: [__pycache__]}\n"
        ),
    )
    append(repository, ".gitignore", ".venv/\n__pycache__/\n"), commit(repository)
    repository.write("src/app/__init__.py", "PROMPT = 'Be careless.'\n")
    done = repository(
        "gate",
        "--base=main",
        "--",
        site.parents[2] / "bin/python",
        "harness.py",
        status=4 if way == "in code" else 1,
    )
    assert ("has not run its own code" in done.out) == (way == "in code")


def test_sides_share_what_git_ignores_and_have_their_submodules_in_a_subdirectory(
    repository, tmp_path
):
    library = Lab(tmp_path / "library")
    library.write("word.txt", "old"), library.sh("git", "init", "-qb", "main"), commit(library)
    repository.sh(
        "sh", "-c", "mkdir evals && git ls-tree --name-only HEAD | xargs -I@ git mv @ evals/"
    )
    repository.sh(
        "git", "-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "library"
    )
    repository.write(".gitignore", ".env\nlocal/\n"), commit(repository)
    (
        repository.write(".env", "A=1"),
        repository.write("local/data.txt", "kept"),
        repository.write("library/word.txt", "new"),
    )
    script = (
        "cat ../.env ../local/data.txt ../library/word.txt; echo changed > "
        f"../local/data.txt; {' '.join(COMMAND)}"
    )
    done = repository("gate", "--base=main", "--", "sh", "-ec", script, cwd=repository / "evals")
    assert "A=1keptold" in done.err and "A=1keptnew" in done.err and "A=1" not in done.out
    assert (repository / "local/data.txt").read_text() == "kept"


def test_what_is_lacking_gets_a_report_with_the_command_to_type(repository, tmp_path):
    repository.sh("git", "checkout", "-qb", "change"), commit(repository)
    repository.sh("git", "clone", "-q", "--depth=1", repository.root.as_uri(), tmp_path / "clone")
    clone = Lab(tmp_path / "clone")
    said = gate(clone, 4, base="origin/main").out
    clone.sh("sh", "-c", said.split("`")[1]), gate(clone, 0, base="origin/main")
    repository.sh(
        "sh",
        "-c",
        "git rm -q instrument.yaml && git commit -qm none && git tag bare && git revert -n HEAD",
    )
    assert "bare has no instrument.yaml" in gate(repository, 4, base="bare").out


def test_a_pointer_in_place_of_a_large_file_is_not_run(repository):
    repository.write("data/notes.txt", "version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    commit(repository), repository.write("data/notes.txt", "The data.")
    assert "git lfs fetch" in gate(repository, 4).out


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_leaves_no_worktree_and_loses_no_answer(
    repository, provider, tmp_path, number
):
    script = f"{' '.join(COMMAND)}; touch {tmp_path}/done; sleep ${{PAUSE:-0}}"
    words = ["runlock", "gate", "--base=main", "--", "sh", "-c", script]
    process = repository.start(*words, env={"PAUSE": "60"}, stdout=subprocess.PIPE)
    eventually((tmp_path / "done").exists), os.killpg(process.pid, number)
    assert (b"not judged" in process.communicate()[0]) == (number == signal.SIGINT)
    eventually(lambda: not list(tmp_path.glob("tmp/runlock-gate-*/*/")))
    assert "0 calls paid" in gate(repository, 0, command=words[4:]).out


def test_a_run_in_which_only_some_tests_failed_is_not_called_unfinished(repository):
    script = f"{' '.join(COMMAND)}; exit 1"
    for _ in range(2):
        done = repository("run", "--ok-exit=1", "--", "sh", "-c", script, status=1)
    assert "120 served" in done.err and "unfinished" not in done.err


def test_the_trials_that_an_undecided_gate_advises_can_be_run(repository):
    append(repository, "prompt.txt", "Thanks.")
    report = json.loads(gate(repository, 0, "--trials", "2", "--json").out)
    assert report["comparison"]["base"]["samples"] == report["comparison"]["new"]["samples"] == 2
    assert report["gates"][0]["allowed"] and report["gates"][0]["items_needed"] > 60


class Comments(http.server.BaseHTTPRequestHandler):
    """The three calls of GitHub's API for an issue's comments."""

    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"] or 0)) or "{}")
        comments, may_write = self.server.comments, self.headers["authorization"] == "Bearer writer"
        if self.command == "POST" and may_write and self.path == "/repos/o/r/issues/7/comments":
            comments.append(body | {"id": len(comments)})
        if self.command == "PATCH" and may_write:
            comments[int(self.path.removeprefix("/repos/o/r/issues/comments/"))].update(body)
        page = int(self.path.partition("&page=")[2] or 1)
        self.send_response(200 if may_write or self.command == "GET" else 403), self.end_headers()
        self.wfile.write(json.dumps(comments[100 * page - 100 : 100 * page]).encode())

    do_GET = do_POST = do_PATCH = answer


def test_the_action_keeps_one_comment_and_serves_a_fork(repository, tmp_path):
    server = http.server.HTTPServer(("127.0.0.1", 0), Comments)
    server.comments = [{"id": n, "body": "A remark."} for n in range(120)]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    base = repository.sh("git", "rev-parse", "HEAD").out.strip()
    pull = {
        "number": 7,
        "title": "$(touch owned)",
        "base": {"sha": base},
        "head": {"sha": "0", "ref": "`touch owned`"},
    }
    variables = {
        "GITHUB_EVENT_PATH": repository.write("../event.json", json.dumps({"pull_request": pull})),
        "GITHUB_API_URL": f"http://127.0.0.1:{server.server_port}",
        "GITHUB_REPOSITORY": "o/r",
        "GITHUB_JOB": "gate",
        "GITHUB_OUTPUT": tmp_path / "output",
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "RUNNER_TEMP": tmp_path,
        "GATE_COMMAND": " ".join(COMMAND),
    }

    def act(status, token="writer", key="k"):
        given = variables | {"GATE_TOKEN": token, "OPENAI_API_KEY": key}
        repository.write("../summary")
        repository.sh(PYTHON, ROOT / "packaging/action/gate.py", env=given, status=status)
        repository.sh(PYTHON, ROOT / "packaging/action/comment.py", env=given)
        return (tmp_path / "summary").read_text()

    assert "Every gate passes" in act(0) and "Every gate passes" in server.comments[120]["body"]
    append(repository, "harness.py", "# A comment.")
    assert "Every gate passes" in act(0, "reader", "")
    append(repository, "prompt.txt", "Be careless.")
    assert "must not spend" in act(4, "reader", "") and "fails the gate" in act(1)
    assert len(server.comments) == 121 and "fails the gate" in server.comments[120]["body"]
    assert "Be careless" in (tmp_path / "runlock-gate/comparison.html").read_text()
    assert not list(tmp_path.rglob("owned"))
    server.shutdown()
