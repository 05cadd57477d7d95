import json
import os
import pty
import shutil
import signal
import subprocess

import pytest

from lab import PROMPT, PYTHON, Lab, at, by_subject, eventually, rest_of

PUT = "echo paid | runlock cache put " + " ".join(at())
SWITCH_AND_BACK = "mv prompt.txt kept; cp kept prompt.txt"
COUNTS_SIGNALS = """
import os, signal, sys, time
seen = []
signal.signal(int(sys.argv[1]), lambda *_: seen.append(1))
open("ready", "w").close()
while not seen:
    time.sleep(0.01)
time.sleep(0.4)
sys.exit(len(seen))
"""


def start_waiting(lab, script="true"):
    (lab / "ready").unlink(missing_ok=True)
    wrapper = lab.start(
        "runlock", "run", "--", "sh", "-c", f"{script}; touch ready; exec sleep 600"
    )
    eventually((lab / "ready").exists)
    return wrapper


def abandon(lab, script=PUT):
    lab.kill(start_waiting(lab, script))
    return eventually(lambda: lab.json("runs", "--state", "abandoned"))[0]["id"]


def test_the_command_keeps_its_streams_and_learns_its_run(frozen):
    done = frozen(
        "run", "--", "sh", "-c", 'cat; echo "$RUNLOCK_RUN $RUNLOCK_LEDGER"', input=b"\0\xff"
    )
    [run] = frozen.json("runs")
    assert done.stdout == b"\0\xff" + f"{run['id']} {frozen.ledger}\n".encode()
    assert (run["attribution"], run["state"], run["exit_code"]) == ("valid", "closed", 0)
    assert list((frozen / ".runlock/ledger.db-runs").iterdir()) == []


@pytest.mark.parametrize(
    "command, status, ending",
    [
        (["sh", "-c", "exit 3"], 3, (3, None)),
        (["sh", "-c", "kill -SEGV $$"], 139, (None, 11)),
        (["no-such-command"], 127, (127, None)),
        (["./prompt.txt"], 126, (126, None)),
    ],
)
def test_a_failed_command_in_a_clean_bracket_is_valid(frozen, command, status, ending):
    frozen("run", "--", *command, status=status)
    run = frozen.json("show")
    assert (run["attribution"], (run["exit_code"], run["signal"])) == ("valid", ending)


def test_a_refused_run_is_recorded_spends_nothing_and_writes_no_lock(frozen):
    lock = (frozen / "instrument.lock.json").read_bytes()
    frozen.write("prompt.txt", "edited")
    assert "nothing was run" in frozen("run", "--", "touch", "spent", status=121).err
    assert frozen.attributions() == ["refused"]
    assert not (frozen / "spent").exists()
    assert (frozen / "instrument.lock.json").read_bytes() == lock


def test_an_edit_in_mid_run_is_named_and_the_evidence_is_kept(frozen):
    run = frozen.run(f"{PUT}; touch output; echo more >> prompt.txt", status=122)
    assert run["reason"] == "the postflight failed (drift prompt.txt)"
    assert (frozen / "output").exists()
    assert frozen.sql("SELECT value, quarantined FROM cache_entries") == [(b"paid\n", 1)]
    assert frozen.sql("SELECT id FROM attribution_invalid_runs") == [(run["id"],)]


def test_freezing_again_in_mid_run_does_not_rescue_it(frozen):
    frozen.run("echo more >> prompt.txt; runlock freeze --keep-version typo", status=122)
    assert frozen.findings() == {}


def test_a_change_that_was_undone_is_touched_and_gates_under_strict(frozen):
    run = frozen.run(SWITCH_AND_BACK, status=122)
    assert run["attribution"] == "unproven"
    assert by_subject(run["postflight"]["findings"])["touched", "prompt.txt"]["advisory"]
    assert frozen.run(SWITCH_AND_BACK, "--strict", status=122)["attribution"] == "invalid"


def test_a_file_that_came_and_went_touches_its_sealed_root(lab):
    lab.write("data/a")
    lab.freeze({"path": "data", "sealed": True})
    run = lab.run("sleep 0.02; touch data/b; rm data/b", status=122)
    assert list(by_subject(run["postflight"]["findings"])) == [("touched", "data")]


def test_a_name_that_a_sealed_root_ignores_may_come_or_go(lab):
    lab.write("data/a")
    lab.freeze({"path": "data", "sealed": True, "ignore": ["__pycache__"]})
    assert lab.run("sleep 0.02; mkdir data/__pycache__")["reliable"]
    assert lab.run("sleep 0.02; rmdir data/__pycache__")["reliable"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_reaches_the_command_once(frozen, send, number):
    wrapper = frozen.start("runlock", "run", "--", PYTHON, "-c", COUNTS_SIGNALS, str(int(number)))
    eventually((frozen / "ready").exists)
    send(wrapper.pid, number)
    assert wrapper.wait() == 1
    assert frozen.attributions() == ["valid"]


def test_a_cancelled_job_closes_with_its_signal(frozen):
    wrapper = start_waiting(frozen)
    assert frozen.json("show")["state"] == "running"
    wrapper.terminate()
    assert wrapper.wait() == 128 + signal.SIGTERM
    assert [(r["state"], r["signal"]) for r in frozen.json("runs")] == [("closed", signal.SIGTERM)]


def test_on_a_terminal_ctrl_c_arrives_once_and_the_verdict_has_colour(frozen):
    ours, theirs = pty.openpty()
    script = "assert __import__('os').isatty(0)" + COUNTS_SIGNALS
    wrapper = subprocess.Popen(
        ["setsid", "--ctty", "runlock", "run", "--", PYTHON, "-c", script, "2"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
    )
    eventually((frozen / "ready").exists)
    os.write(ours, b"\x03")
    assert wrapper.wait() == 1
    os.close(theirs)
    # The terminal has echoed ^C, and the verdict begins a line of its own.
    assert b"\n\x1b[33munreliable" in rest_of(ours)
    assert "\x1b" not in frozen("run", "--", "true").err


def test_a_run_lives_as_long_as_its_command(frozen):
    wrapper = start_waiting(frozen)
    wrapper.kill()
    wrapper.wait()
    assert frozen.json("show")["state"] == "running"
    assert "still running" in frozen("recover", "last", status=3).err
    frozen.kill(wrapper)
    eventually(lambda: frozen.json("show")["state"] == "abandoned")
    assert frozen.attributions() == ["unproven"]


@pytest.mark.parametrize(
    "since, attribution",
    [
        ("true", "valid"),
        (SWITCH_AND_BACK, "unproven"),
        ("echo more >> prompt.txt", "invalid"),
    ],
)
def test_recovery_vouches_only_when_nothing_was_touched(frozen, since, attribution):
    run = abandon(frozen)
    frozen.sh("sh", "-c", since)
    [verdict] = frozen.json("recover", status=int(attribution != "valid"))
    assert verdict["attribution"] == attribution
    assert frozen.json("show", run)["postflight"]["late"]
    frozen.write("prompt.txt", PROMPT)
    assert frozen.get(frozen.open_run()) == ("paid\n" if attribution == "valid" else None)


def test_a_run_of_another_root_is_not_recovered(frozen):
    abandon(frozen)
    for name in ("prompt.txt", "instrument.lock.json", "instrument.lock.sha256"):
        frozen.write(f"copy/{name}", (frozen / name).read_bytes())
    frozen.run("true", "--lock", "copy")
    assert frozen.attributions() == ["unproven", "valid"]


def test_a_live_run_is_open_in_a_copy_of_its_ledger(frozen):
    start_waiting(frozen)
    frozen("backup", "../elsewhere.db")
    shutil.copytree(frozen / ".runlock/ledger.db-runs", frozen / "../elsewhere.db-runs")
    assert frozen.json("runs", "--ledger", "../elsewhere.db")[0]["state"] == "open"
    frozen("postflight", "last", "--ledger", "../elsewhere.db", status=3)


def test_the_first_postflight_is_final(frozen):
    run = frozen.open_run()
    assert [(r["state"], r["attribution"]) for r in frozen.json("runs")] == [("open", "unproven")]
    frozen.write("prompt.txt", "edited")
    frozen("postflight", "--exit-code", "4", env={"RUNLOCK_RUN": run}, status=1)
    frozen.write("prompt.txt", PROMPT)
    assert frozen.json("postflight", run[:6], status=3)["error"]["code"] == "run-state"
    assert [(r["attribution"], r["exit_code"]) for r in frozen.json("runs")] == [("invalid", 4)]


def test_a_command_cannot_close_the_run_that_wraps_it(frozen):
    run = frozen.run("runlock postflight; echo more >> prompt.txt", status=122)
    assert run["attribution"] == "invalid"


def test_under_custody_the_command_reads_the_frozen_bytes(frozen):
    script = f"""echo edited > {frozen.root}/prompt.txt
    cat prompt.txt "$RUNLOCK_ROOT/prompt.txt" > output"""
    run = frozen.run(script, "--custody")
    copy = Lab(frozen / run["custody"])
    assert run["attribution"] == "valid"
    assert by_subject(run["postflight"]["findings"])["drift", "prompt.txt"]["advisory"]
    assert (copy / "output").read_text() == 2 * PROMPT
    status = (copy / "prompt.txt").stat()
    assert (status.st_mode & 0o222, status.st_nlink) == (0, 1)
    assert run["custody"] in frozen("show").out


def test_under_custody_the_postflight_checks_the_copy(frozen):
    frozen.run("rm -f prompt.txt", "--custody", status=122)
    assert frozen.findings() == {}


def test_credentials_and_the_environment_stay_out_of_the_ledger(frozen):
    words = [
        "--api-key",
        "hunter1",
        "TOKEN=hunter2",
        "https://me:hunter3@example.com",
        "sk-hunter4hunter4hunter4",
        "Authorization: Bearer hunter5",
        "--max-tokens",
        "9",
    ]
    frozen("run", "--", "true", *words, env={"SECRET": "hunter6"})
    assert "hunter" not in json.dumps(frozen.json("log"))
    assert frozen.json("show")["command"][-2:] == ["--max-tokens", "9"]


def test_thirty_two_runs_start_at_once_on_a_new_ledger(frozen):
    shutil.rmtree(frozen / ".runlock")
    jobs = [frozen.start("runlock", "run", "--label", f"n={n}", "--", "true") for n in range(32)]
    assert [job.wait() for job in jobs] == [0] * 32
    assert sorted(int(run["labels"]["n"]) for run in frozen.json("runs")) == list(range(32))
    frozen("audit")


def test_a_link_further_along_a_chain_is_touched(lab):
    lab.write("v1/p", "good")
    (lab / "current").symlink_to("v1")
    (lab / "p").symlink_to("current/p")
    lab.freeze("p")
    lab.run("true", "--strict")
    lab.run("sleep 0.02; ln -sfn v2 current; ln -sfn v1 current", "--strict", status=122)
