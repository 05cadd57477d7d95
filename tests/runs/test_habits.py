"""Real shells and real habits, around a run."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from lab import PROMPT, PYTHON, at, eventually, mishap, uninstrumented

AT = " ".join(at())


def test_a_later_check_adds_a_resolver_and_never_drops_one(lab):
    lab.freeze(dimensions={"model": "a"})
    lab.write("model.json", '{"model": "a"}')
    run = lab.open_run("--observe-with", "cat model.json")
    lab.write("model.json", '{"model": "b"}')
    lab("postflight", run, "--observe-with", """echo '{"model": "a"}'""", status=1)


def test_each_command_of_a_check_runs_where_it_was_given(lab):
    lab.write("x.sh", "cat")
    lab.write("prompt.txt", PROMPT)
    lab("freeze", lab.spec({"path": "prompt.txt", "extractor": "x"}), "--extractor", "x=sh x.sh")
    run = lab.open_run("--extractor", "x=sh x.sh")
    below = lab.write("below/more.json", "{}").parent
    lab("postflight", run, "--observe-with", "cat more.json", cwd=below)


def test_a_put_under_require_keeps_the_answer_and_fails_the_run(frozen):
    script = f"runlock cache get {AT} || echo paid | runlock cache put {AT}"
    run = frozen.run(script, "--cache", "require", status=123)
    assert [refusal["cause"] for refusal in run["refusals"]] == ["require"]
    frozen.run(script, "--cache", "require")


@uninstrumented
def test_to_a_command_that_writes_last_is_this_ledgers_own(frozen):
    own = frozen.pay()
    frozen("run", "--ledger", "../other.db", "--", "true", env=mishap("ahead:3600"))
    frozen("merge", "../other.db")
    assert frozen.json("revoke", "last", "--reason", "doubt")["revoked"] == [own]


def test_from_a_subdirectory_the_nearest_lock_and_its_ledger_are_used(frozen):
    shutil.rmtree(frozen / ".runlock")
    below = frozen.write("a/b/notes").parent
    assert f"using {frozen.root}/instrument.lock.json" in frozen("verify", cwd=below).err
    frozen("run", "--", "true", cwd=below)
    assert frozen.attributions() == ["valid"]
    frozen.write("a/instrument.yaml")
    frozen("verify", cwd=below, status=1)


def test_a_project_that_is_renamed_under_the_wrapper_or_after_a_kill_keeps_its_answers(frozen):
    frozen("run", "--", "sh", "-c", f"echo paid | runlock cache put {AT}; mv $PWD ../second")
    second = frozen.root.with_name("second")
    killed = f"echo more | runlock cache put {' '.join(at('2'))}; kill -9 $PPID"
    frozen("run", "--", "sh", "-c", killed, cwd=second, status=-9)
    second.rename(frozen.root)
    run = frozen.open_run()
    assert (frozen.get(run), frozen.get(run, *at("2"))) == ("paid\n", "more\n")


def test_a_child_that_outlives_a_killed_wrapper_is_named(frozen):
    script = "sleep 600 & echo $! > pid; kill -9 $PPID"
    frozen.start("runlock", "run", "--", "sh", "-c", script).wait()
    named = f"{(frozen / 'pid').read_text().strip()} (sleep)"
    eventually(lambda: named in frozen("recover", "last", status=3).err)
    assert named in frozen("recover").err and named in frozen("run", "--", "true").err


SLOW_TO_DIE = """
import contextlib, mmap, pathlib, runlock, sys, time
with runlock.run() if sys.argv[1] == "block" else contextlib.nullcontext():
    # Its files stay open until the kernel has taken back each of these pages.
    memory = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    memory[::4096] = bytes(1 << 18)
    pathlib.Path("ready").touch()
    time.sleep(600)
"""


@uninstrumented
@pytest.mark.parametrize("owner", ["block", "wrapper"])
def test_a_run_whose_processes_are_still_dying_is_recovered(frozen, owner):
    wrapper = ["runlock", "run", "--"] if owner == "wrapper" else []
    dying = frozen.start(*wrapper, PYTHON, "-c", SLOW_TO_DIE, owner)
    eventually((frozen / "ready").exists)
    both = f"kill -9 -{dying.pid}; runlock run -- true"
    said = subprocess.run(["sh", "-c", both], cwd=frozen.root, capture_output=True, text=True)
    assert said.returncode == 0 and "lives on" not in said.stderr
    assert frozen.attributions() == ["valid", "valid"]


def test_cache_exec_ends_at_a_signal_and_keeps_a_finished_answer(frozen):
    run = frozen.open_run()
    command = ["sh", "-c", "sleep 600 & echo $$ > pid; echo v"]
    exec_ = frozen.start("runlock", "cache", "exec", "--run", run, *at(), "--", *command)
    pid = eventually(lambda: (frozen / "pid").exists() and (frozen / "pid").read_text().strip())
    eventually(lambda: not os.path.exists(f"/proc/{pid}"))
    time.sleep(0.1)
    exec_.terminate()
    assert exec_.wait(20) == 128 + signal.SIGTERM and frozen.get(run) == "v\n"


def test_cache_exec_inside_itself_is_an_error(frozen):
    exec_ = ["runlock", "cache", "exec", *at(), "--"]
    done = frozen("run", "--", "timeout", "20", *exec_, *exec_, "true", status=2)
    assert "while it is being computed" in done.err


def test_show_gives_the_reason_for_a_kept_version(frozen):
    before = frozen.pay()
    frozen.write("prompt.txt", "reworded")
    frozen("freeze", "--keep-version", "only a typo")
    frozen.run()
    assert "only a typo" in frozen("show").out and "typo" not in frozen("show", before).out


def test_custody_and_an_unwritable_checkout_say_what_to_do(frozen):
    frozen.write(".venv/bin/python", "#!/bin/sh").chmod(0o755)
    done = frozen("run", "--custody", "--", ".venv/bin/python", status=127)
    assert f"name it as {frozen.root}/.venv/bin/python" in done.err
    shutil.rmtree(frozen / ".runlock")
    frozen.write(".runlock")
    assert "RUNLOCK_LEDGER" in frozen("run", "--", "true", status=125).err


@uninstrumented
@pytest.mark.parametrize("name, magic", [("9p", 0x01021997), ("PanFS", 0xAAD7AAEA)])
def test_a_doubtful_file_system_works_with_a_warning(frozen, name, magic):
    done = frozen("run", "--", "true", env=mishap(f"fs:{magic}"))
    assert f"({name}). SQLite can lose answers" in done.err


def test_a_backup_copied_over_a_ledger_with_a_log_is_noticed(frozen):
    frozen("backup", "small.db")
    frozen("run", "--", "sh", "-c", "kill -9 $PPID", status=-9)
    shutil.copy(frozen / "small.db", frozen.ledger)
    assert "would garble it" in frozen("run", "--", "true", status=125).err
    frozen.sh("sh", "-c", "mv .runlock .runlock-old && runlock merge small.db && runlock audit")


def test_a_backup_replaces_another_on_request_and_leaves_nothing_when_interrupted(frozen):
    frozen("backup", "nightly/copy.db")
    frozen.pay(b"x" * 60_000_000)
    frozen("backup", "nightly/copy.db", status=2)
    frozen("backup", "--force", ".runlock/ledger.db", status=2)
    frozen("backup", "--force", "prompt.txt", status=3)
    for _ in range(40):  # Only some signals come just as the partial file appears.
        backup = frozen.start("runlock", "backup", "--force", "nightly/copy.db")
        while len(os.listdir(frozen / "nightly")) == 1 and backup.poll() is None:
            pass
        backup.terminate()
        backup.wait()
        assert os.listdir(frozen / "nightly") == ["copy.db"]
    frozen("backup", "--force", "nightly/copy.db")
    assert frozen.json("audit", "--ledger", "nightly/copy.db")["entries"] == 1


FILL = """
import os, runlock, sys, warnings
warnings.simplefilter("ignore")
with runlock.run() as run:
    for n in range(int(sys.argv[1])):
        if not all(run.cache.put_many("s", "m", [([n, k], os.urandom(2000)) for k in range(10)])):
            break
"""


@uninstrumented
@pytest.mark.parametrize("filler", ["the ledger", "another file"])
def test_pruning_is_the_way_out_of_a_full_disk(frozen, filler):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this machine lets nobody mount a small disk")
    frozen.write("fill.py", FILL)
    fill = "python fill.py 9999" if filler == "the ledger" else "python fill.py 1000"
    frozen.sh(
        "unshare",
        "-rm",
        "sh",
        "-ec",
        f"""
        mkdir disk; mount -t tmpfs -o size=40m tmpfs disk; export RUNLOCK_LEDGER=disk/ledger.db
        {fill} || true
        cat /dev/zero > disk/other || true
        runlock cache prune --instrument judge --yes
        test $(stat -c %s disk/ledger.db) -lt 3000000
        runlock run -- true; runlock audit""",
    )
