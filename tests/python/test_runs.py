import asyncio
import multiprocessing
import sys
import threading

import pytest

import runlock
from lab import PROMPT, PYTHON, at


def test_freeze_and_verify_agree_with_the_command(lab):
    frozen = runlock.freeze(lab.spec())
    assert lab.json("freeze") == {
        "lock": frozen.lock.name,
        "digest": frozen.digest,
        "changed": False,
    }
    assert runlock.verify()
    lab.write("prompt.txt", "edited")
    report = runlock.verify(frozen.lock)
    assert not report and [(f.kind, f.path) for f in report.findings] == [("drift", "prompt.txt")]
    with pytest.raises(runlock.Error) as refusal:
        runlock.freeze()
    assert refusal.value.code == "version-conflict"


def test_a_refusal_carries_its_findings(frozen):
    frozen.write("prompt.txt", "edited")
    with pytest.raises(runlock.Refused, match="prompt.txt") as refusal, runlock.run():
        pytest.fail("the block ran")
    assert [finding.kind for finding in refusal.value.findings] == ["drift"]
    assert runlock.Ledger().show(refusal.value.run_id)["attribution"] == "refused"


@pytest.mark.parametrize(
    "error, ending",
    [
        (SystemExit(3), (3, None)),
        (SystemExit(), (0, None)),
        (SystemExit("why"), (1, None)),
        (SystemExit(256), (1, None)),
        (KeyError("k"), (1, None)),
        (KeyboardInterrupt(), (None, 2)),
    ],
)
def test_leaving_the_block_records_how(frozen, error, ending):
    with pytest.raises(type(error)), runlock.run(labels={"arm": "a"}):
        raise error
    [run] = runlock.Ledger().runs(labels={"arm": "a"}, attribution="valid")
    assert (run["exit_code"], run["signal"]) == ending


def test_invalid_does_not_hide_the_original_exception(frozen):
    original = KeyError("mine")
    with pytest.raises(runlock.Invalid, match="drift prompt.txt") as invalid, runlock.run():
        frozen.write("prompt.txt", "edited")
        raise original
    assert invalid.value.__cause__ is original


def test_a_failed_checkpoint_stops_the_spending_and_restoring_does_not_help(frozen):
    with pytest.raises(runlock.Invalid), runlock.run() as run:
        frozen.write("prompt.txt", "edited")
        run.cache.put("judge", "m", 1, "doubtful")
        with pytest.raises(runlock.Invalid):
            run.checkpoint()
        frozen.write("prompt.txt", PROMPT)
        run.cache.put("judge", "m", 2, "doubtful")
    with runlock.run() as run:
        assert run.cache.get_many("judge", "m", [1, 2]) == [None, None]


def test_extractors_and_resolvers_are_callables(lab):
    names = [lab.write(f"data/{n}", "kept" + "x" * 300_000).name for n in range(8)]
    head = {"head": lambda data, argument: data[: int(argument)]}
    runlock.freeze(
        lab.spec({"path": "data", "extractor": "head:4"}, dimensions={"model": "a"}),
        extractors=head,
    )
    models = iter("ab")
    with pytest.raises(runlock.Invalid) as invalid:
        with runlock.run(extractors=head, observe={"model": lambda: next(models)}):
            lab.write(f"data/{names[0]}", "kept, and the rest is loose")
    assert [f.kind for f in invalid.value.findings if not f.advisory] == ["dimension-drift"]


def test_current_joins_the_run_of_the_wrapper_or_the_block(frozen):
    script = "import runlock; runlock.current().cache.put('judge', 'm', 1, b'from python')"
    frozen("run", "--", PYTHON, "-c", script)
    with runlock.run() as run:
        assert runlock.current() is run
        assert frozen("cache", "get", *at()).out == "from python"
    with pytest.raises(runlock.Error, match="no current run"):
        runlock.current()


def test_runs_side_by_side_never_guess_which_is_current(frozen):
    both = threading.Barrier(3)
    seen = []

    def block():
        with runlock.run() as run:
            both.wait()
            seen.append(runlock.current() is run)
            both.wait()

    threads = [threading.Thread(target=block) for _ in range(2)]
    for thread in threads:
        thread.start()
    both.wait()
    with pytest.raises(runlock.Error, match="several runs"):
        runlock.current()
    both.wait()
    for thread in threads:
        thread.join()
    assert seen == [True, True]


def test_a_block_keeps_the_list_of_variables_that_another_thread_may_be_reading(frozen):
    script = """
        import ctypes, itertools, os, runlock, subprocess

        def where():
            return ctypes.c_void_p.in_dll(ctypes.CDLL(None), "environ").value

        def entries(address):
            listed = ctypes.cast(address, ctypes.POINTER(ctypes.c_void_p))
            return [*itertools.takewhile(bool, map(listed.__getitem__, itertools.count()))]

        os.environ["ADDED"] = "1"  # The list is now one that setenv() would grow or free.
        first, before, lists = where(), entries(where()), set()
        for _ in range(3):
            with runlock.run() as run:
                seen = subprocess.check_output(["printenv", "RUNLOCK_RUN", "ADDED"], text=True)
                assert seen.split() == [run.id, "1"]
                lists.add(where())
        assert entries(first) == before == entries(where()) and len(lists) == 1
    """
    frozen.python(script)


def test_the_async_form(frozen):
    async def main():
        async with runlock.run() as run:
            assert (run.root / "prompt.txt").read_text() == PROMPT
        return run.verdict.attribution

    assert asyncio.run(main()) == "valid"


def test_the_ledger_answers_as_the_commands_do(frozen):
    first, second = frozen.pay(), frozen.pay("more", *at("2"))
    ledger = runlock.Ledger()
    assert ledger.runs() == frozen.json("runs")
    assert ledger.show(first) == frozen.json("show", first)
    assert ledger.log(first) == frozen.json("log", first)
    assert ledger.compare(first, second)["comparable"]
    assert ledger.cache_stats() == frozen.json("cache", "stats")
    assert ledger.explain("judge", "m", 1)["source"] == first
    ledger.backup("copy.db")
    assert ledger.revoke(first, "doubt") == [first]
    assert runlock.Ledger("copy.db").merge(ledger.path)["events"] == 1
    assert ledger.audit()["pass"]


def test_the_stubs_type_a_users_program(lab):
    pytest.importorskip("mypy")
    lab.write("user.py", "import runlock\nwith runlock.run() as run:\n    n: int = run.id\n")
    done = lab.sh(sys.executable, "-m", "mypy", "--strict", "user.py", status=1)
    assert 'expression has type "str"' in done.out and "Found 1 error" in done.out


def test_ctrl_c_in_a_resolver_is_not_drift(lab):
    lab.freeze(dimensions={"model": "a"})
    calls = []

    def model():
        calls.append(1)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return "a"

    with pytest.raises(KeyboardInterrupt), runlock.run(observe={"model": model}) as run:
        run.checkpoint()
    assert lab.attributions() == ["valid"]


def test_workers_of_an_outer_run_and_a_stale_lock_are_pointed_out(frozen):
    with runlock.run(), multiprocessing.get_context("fork").Pool(1):
        with pytest.warns(runlock.CacheWarning, match="outer run"), runlock.run():
            pass
    frozen.spec(version="v2")
    with pytest.warns(UserWarning, match="says judge v2"):
        runlock.verify()
