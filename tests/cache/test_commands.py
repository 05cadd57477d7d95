import base64
import json
import os
import shutil
import subprocess

import pytest

from lab import PROMPT, at, eventually

EXEC = ["cache", "exec", *at()]


def exported(lab, *options):
    return [json.loads(line) for line in lab("cache", "export", *options).out.splitlines()]


def why(lab, run, *where):
    return lab.json("cache", "explain", "--run", run, *(where or at()), status=1)["reason"]


def test_bytes_come_back_unchanged_and_the_first_write_wins(frozen):
    run = frozen.open_run()
    assert frozen.get(run) is None
    assert frozen.put(run, b"\0\xff\r\n")
    assert not frozen.put(run, "second")
    assert frozen("cache", "get", "--run", run, *at()).stdout == b"\0\xff\r\n"
    frozen("postflight", run)
    assert base64.b64decode(exported(frozen)[0]["value_base64"]) == b"\0\xff\r\n"


def test_every_coordinate_counts_and_explain_names_the_one_that_differs(frozen):
    payload = '{"prompt": "p", "temperature": 0}'
    frozen.pay("paid", *at(payload))
    run = frozen.open_run()
    frozen.write("request.json", '\ufeff{"temperature": 0,\r\n "prompt": "p"}\r\n')
    assert frozen.get(run, *at("@request.json")) == "paid"
    for where, reason in [
        (at(payload, model="other"), "another model"),
        (at(payload, step="other"), "another step"),
        ([*at(payload), "--replicate", "1"], "another replicate"),
        ([*at(payload), "--raw"], "no entry has this payload"),
        (at(payload.replace("0", "1")), "no entry has this payload"),
    ]:
        assert frozen.get(run, *where) is None
        assert reason in why(frozen, run, *where)


def test_a_bumped_version_sees_none_of_the_old_entries(frozen):
    frozen.pay()
    frozen.freeze(version="v2")
    run = frozen.open_run()
    assert frozen.get(run) is None
    assert 'another version: "v1" is stored' in why(frozen, run)


def test_two_branches_that_both_say_v1_share_nothing(frozen):
    frozen.pay()
    frozen.write("prompt.txt", "another branch")
    (frozen / "instrument.lock.json").unlink()
    frozen("freeze", "--ledger", "../theirs.db")
    run = frozen.open_run()
    assert frozen.get(run) is None
    assert "another scope" in why(frozen, run)


def test_entries_are_quarantined_until_a_check_vouches_for_them(frozen):
    writer, reader = frozen.open_run(), frozen.open_run()
    frozen.put(writer, "early", *at("1"))
    assert frozen.get(reader, *at("1")) is None
    frozen("checkpoint", writer)
    frozen.put(writer, "late", *at("2"))
    frozen.write("prompt.txt", "edited")
    frozen("postflight", writer, status=1)
    assert [frozen.get(reader, *at(key)) for key in "12"] == ["early", None]
    assert f"quarantined by run {writer[:12]}" in why(frozen, reader, *at("2"))
    assert [entry["value"] for entry in exported(frozen)] == ["early"]
    assert [entry["quarantined"] for entry in exported(frozen, "--quarantined")] == [False, True]
    frozen.write("prompt.txt", PROMPT)
    frozen.pay("again", *at("2"))
    assert frozen.get(reader, *at("2")) == "again"


def test_only_an_open_run_may_use_the_cache(frozen):
    assert "no current run" in frozen("cache", "get", *at(), status=2).err
    closed = frozen.pay()
    assert "has closed" in frozen("cache", "get", "--run", closed, *at(), status=3).err
    frozen.write("prompt.txt", "edited")
    frozen("preflight", status=1)
    assert "was refused" in frozen("cache", "put", "--run", "last", *at(), status=3).err


def test_revocation_reaches_readers_of_readers(frozen):
    first = frozen.pay("a", *at("0"))
    chain = [first]
    for key in (0, 1):
        chain.append(frozen.open_run())
        assert frozen.get(chain[-1], *at(str(key)))
        frozen.put(chain[-1], "derived", *at(str(key + 1)))
        frozen("postflight", chain[-1])
    frozen.pay("apart", *at("9"))
    assert frozen.json("revoke", first, "--reason", "a fallback model")["revoked"] == chain
    assert frozen.attributions() == ["invalid"] * 3 + ["valid"]
    story = frozen.json("show", chain[2])
    assert "a fallback model" in story["reason"] and story["cache"]["served_by"] == [chain[1]]
    assert [entry["value"] for entry in exported(frozen)] == ["apart"]


def test_modes(frozen):
    frozen.pay("old")
    off = frozen.open_run("--cache", "off")
    assert (frozen.get(off), frozen.put(off, "never")) == (None, False)
    required = frozen.open_run("--cache", "require")
    assert frozen.get(required) == "old"
    frozen("cache", "exec", "--run", required, *at("2"), "--", "touch", "spent", status=1)
    assert not (frozen / "spent").exists()
    refresh = frozen.open_run("--cache", "refresh")
    assert (frozen.get(refresh), frozen.put(refresh, "new")) == (None, True)
    assert frozen.get(frozen.open_run()) == "old"
    frozen("postflight", refresh)
    assert (frozen.get(frozen.open_run()), frozen.get(required)) == ("new", "old")


def test_exec_stores_only_success(frozen):
    run = {"RUNLOCK_RUN": frozen.open_run()}
    assert frozen(*EXEC, "--", "sh", "-c", "echo half; exit 7", env=run, status=7).out == "half\n"
    assert frozen(*EXEC, "--", "echo", "whole", env=run).out == "whole\n"
    assert frozen(*EXEC, "--", "false", env=run).out == "whole\n"


def test_processes_share_one_call_and_take_over_from_a_dead_caller(frozen):
    run = {"RUNLOCK_RUN": frozen.open_run()}
    first = frozen.start("runlock", *EXEC, "--", "sh", "-c", "touch began; sleep 600", env=run)
    eventually((frozen / "began").exists)
    call = ["sh", "-c", "echo >> calls; sleep 0.2; echo answer"]
    waiters = [
        frozen.start("runlock", *EXEC, "--", *call, env=run, stdout=subprocess.PIPE)
        for _ in range(8)
    ]
    with pytest.raises(subprocess.TimeoutExpired):
        waiters[0].wait(0.3)
    frozen.kill(first)
    assert [waiter.communicate()[0] for waiter in waiters] == [b"answer\n"] * 8
    assert (frozen / "calls").read_text() == "\n"


@pytest.mark.parametrize("damage", ["value = x'00'", "value = x'00', value_digest = x'00'"])
def test_a_damaged_value_is_never_served_and_can_be_paid_for_again(frozen, damage):
    frozen.pay()
    frozen.damage(f"UPDATE entries SET {damage}")
    run = frozen.open_run()
    assert frozen.get(run) is None
    assert "damaged" in why(frozen, run)
    assert frozen.put(run, "again") and frozen.get(run) == "again"


def test_stats_count_what_hits_saved(frozen):
    frozen.pay("paid", *at(), "--cost", "0.25")
    run = frozen.open_run()
    assert [frozen.get(run), frozen.get(run), frozen.get(run, *at("2"))] == ["paid", "paid", None]
    live = frozen.json("cache", "stats")
    frozen("postflight", run)
    [row] = frozen.json("cache", "stats")
    assert [row] == live
    assert [row[name] for name in ("entries", "bytes", "hits", "misses", "saved")] == [
        1,
        4,
        2,
        1,
        0.5,
    ]


def test_prune_asks_first_is_recorded_and_gives_the_space_back(frozen):
    frozen.pay(os.urandom(4_000_000))
    frozen.freeze(version="v2")
    frozen.pay("kept")
    frozen("cache", "prune", "--yes", status=2)
    assert frozen.json("cache", "prune", "--older-than", "1d", "--yes")["entries"] == 0
    assert frozen.json("cache", "prune", "--version", "v1")["entries"] == 1
    assert frozen.ledger.stat().st_size > 4_000_000
    frozen("cache", "prune", "--version", "v1", "--yes")
    assert frozen.ledger.stat().st_size < 400_000
    assert frozen.json("log")[-1]["kind"] == "prune"
    assert [entry["value"] for entry in exported(frozen)] == ["kept"]
    assert frozen.attributions() == ["valid", "valid"]
    frozen("audit")
    frozen("merge", frozen.ledger, "--ledger", "../other.db")


def test_the_key_needs_no_ledger(frozen):
    shutil.rmtree(frozen / ".runlock")
    key = frozen("cache", "key", *at('{"prompt": "judge this"}')).out
    assert key == "sha256:a975c12ef27a9aa4b32fe4deea0e6fa80b7bad6c646378f0a4a8725920d5be3a\n"
    assert "duplicate key" in frozen("cache", "key", *at('{"a":1,"a":2}'), status=2).err
    assert not frozen.ledger.exists()


@pytest.mark.parametrize(
    "payload, advice", [("@-", "standard input is the command's"), ("a.json", "@a.json")]
)
def test_a_payload_in_the_wrong_place_pays_for_nothing(frozen, payload, advice):
    words = ["cache", "exec", "--run", frozen.open_run(), *at(payload), "--", "mkdir", "paid"]
    assert advice in frozen(*words, input="1", status=2).err
    assert not (frozen / "paid").exists()


def test_paying_in_a_run_that_is_already_invalid_warns(frozen):
    run = frozen.open_run()
    frozen("revoke", run, "--reason", "wrong key")
    done = frozen("cache", "exec", "--run", run, *at(), "--", "echo", "paid")
    assert done.out == "paid\n" and "already invalid" in done.err
