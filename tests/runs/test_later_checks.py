"""Checks that are interrupted, cannot be recorded, or are made from the wrong shell."""

import contextlib
import fcntl
import os
import signal

from lab import PROMPT, at, eventually

IMPATIENT = {"RUNLOCK_LOCK_TIMEOUT": "0.05"}
FROM_ENV = {"dimensions": {"model": "a"}, "observe": {"model": {"env": "MODEL"}}}


@contextlib.contextmanager
def write_lock(lab):
    with open(f"{lab.ledger}-lock") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def test_a_failed_check_counts_even_if_it_could_not_be_recorded(frozen):
    run = frozen.open_run()
    frozen.write("prompt.txt", "edited")
    frozen.put(run, "from the edited prompt")
    with write_lock(frozen):
        assert "prompt.txt" in frozen("checkpoint", run, env=IMPATIENT, status=3).err
    frozen.write("prompt.txt", PROMPT)
    assert "could not be recorded" in frozen("postflight", run, status=1).out
    assert frozen.attributions() == ["invalid"]
    assert frozen.get(frozen.open_run()) is None


def test_a_missing_variable_does_not_hide_drift(lab):
    lab.freeze(**FROM_ENV)
    run = lab("preflight", env={"MODEL": "a"}).out.strip()
    lab.write("prompt.txt", "edited")
    lab("checkpoint", run, status=1)
    assert lab.attributions() == ["invalid"]


def test_recovery_does_not_judge_a_run_by_another_shells_variables(lab):
    lab.freeze(**FROM_ENV)
    lab("run", "--", "sh", "-c", "kill -9 $PPID", env={"MODEL": "a"}, status=-9)
    eventually(lambda: lab.json("runs")[0]["state"] == "abandoned")
    lab("recover", "last", env={"MODEL": "b"}, status=2)
    lab("recover", "last", env={"MODEL": "a"})


def test_ctrl_c_does_not_end_the_postflights_resolver(lab):
    lab.freeze(dimensions={"model": "a"})
    wait = "touch asked; until [ -e go ]; do sleep 0.01; done"
    resolver = f"""if [ -e ran ]; then sh -c '{wait}' || exit; fi; echo '{{"model": "a"}}'"""
    wrapper = lab.start("runlock", "run", "--observe-with", resolver, "--", "touch", "ran")
    eventually((lab / "asked").exists)
    os.killpg(wrapper.pid, signal.SIGINT)
    lab.write("go")
    assert wrapper.wait() == 0 and lab.attributions() == ["valid"]


def test_cache_exec_ends_after_giving_up_on_the_write_lock(frozen):
    frozen.pay()
    words = ["cache", "exec", "--run", frozen.open_run(), *at(), "--", "true"]
    with write_lock(frozen):
        for _ in range(5):
            assert frozen.start("runlock", *words, env=IMPATIENT).wait(60) == 0
