"""Two calls that can give different answers never share a key."""

import enum
import functools
import json
import sqlite3
import threading
from pathlib import Path

import openai
import pydantic
import pytest

import runlock
from lab import PYTHON, ROOT, STRESS, at

cached = runlock.cached("judge", "m")


@pytest.fixture
def run(frozen):
    with runlock.run() as begun:
        yield begun


def test_namesakes_in_two_modules_or_two_scripts_keep_apart(frozen):
    for name in ("strict", "lenient", "more/lenient"):
        frozen.write(
            f"{name}.py",
            f"""import runlock
@runlock.cached("judge", "m")
def judge(text):
    print("paid", end=" ")
    return {name!r}
if __name__ == "__main__":
    print(judge("a"))""",
        )
    for name in ("strict", "lenient", "more/lenient"):
        assert frozen("run", "--", PYTHON, f"{name}.py").out == f"paid {name}\n"
    both = "import strict, lenient; print(strict.judge('a'), lenient.judge('a'))"
    assert frozen("run", "--", PYTHON, "-c", both).out == "strict lenient\n"


def test_closures_lambdas_methods_and_partials_keep_apart(run):
    def factory(tone):
        return lambda text: tone

    class Judge:
        def __init__(self, tone):
            self.tone, self.lock = tone, threading.Lock()

        def ask(self, text):
            return self.tone

        @cached
        def decorated(self, text):
            return self.tone

    def wrap(tone):
        @functools.wraps(len)
        def wrapper(text):
            return tone

        return wrapper

    def pick(tone, text):
        return tone

    for make in (factory, wrap, lambda t: Judge(t).ask, lambda t: functools.partial(pick, t)):
        assert [cached(make(tone))("x") for tone in "aba"] == ["a", "b", "a"]
    assert [Judge(tone).decorated("x") for tone in "ab"] == ["a", "b"]
    assert [cached(f)("x") for f in (lambda text: 1, lambda text: 2)] == [1, 2]


def test_a_variable_that_changes_between_calls_changes_the_key(run, monkeypatch):
    settings = {"tone": "a"}
    monkeypatch.setitem(globals(), "TONE", "c")

    @cached
    def judge(text):
        return settings["tone"] + TONE  # noqa: F821

    assert judge("x") == "ac"
    settings["tone"] = "b"
    assert judge("x") == "bc"
    globals()["TONE"] = "d"
    assert judge("x") == "bd"


def test_a_stored_request_has_no_credential_of_an_argument(lab):
    lab.write("runlock.toml", 'store = ["requests"]')
    lab.freeze()
    judge = cached(lambda api_key, secret, headers: len(api_key + secret))
    with runlock.run():
        headers = {"Authorization": "planted"}
        calls = [("planted", "planted"), ("planted anew", "planted"), ("planted", "planted too")]
        assert [judge(*call, headers) for call in calls] == [14, 14, 18]
    requests = b"".join(row[0] for row in lab.sql("SELECT bytes FROM requests"))
    assert b"Authorization" in requests and b"planted" not in requests


def test_order_and_types_of_arguments_count(run, frozen):
    class Level(enum.IntEnum):
        LOW = 1

    class Verdict(pydantic.BaseModel):
        why: str = ""
        score: int = 0

    class Other(Verdict):
        pass

    arguments = [
        {"a": 1, "b": 2},
        {"b": 2, "a": 1},
        1,
        1.0,
        True,
        "1",
        Level.LOW,
        {1: 0},
        {"1": 0},
        [1],
        (1,),
        Path("1"),
        b"1",
        Verdict,
        Other,
        Verdict(),
        Verdict(score=0),
        openai.NOT_GIVEN,
        openai.omit,
        None,
        0.0,
        -0.0,
        "\ud800",
        ["float", "1.0"],
    ]
    judge = cached(
        lambda argument: repr(argument) + repr(getattr(argument, "model_fields_set", ""))
    )
    answers = [judge(argument) for argument in arguments]
    assert len(set(answers)) == len(arguments) == frozen.json("audit")["entries"]
    assert [judge(argument) for argument in arguments] == answers
    assert frozen.json("audit")["entries"] == len(arguments)


def test_what_has_no_exact_key_is_refused_unless_it_is_ignored(run):
    database = sqlite3.connect(":memory:")

    def judge(text):
        return database.execute("SELECT ?", [text]).fetchone()[0]

    with pytest.raises(TypeError, match="judge -> database is a Connection.*ignore"):
        cached(judge)("x")
    assert runlock.cached("judge", "m", ignore="database")(judge)("x") == "x"


def test_a_client_counts_by_its_address_and_never_by_its_credential(run):
    @cached
    def judge(client):
        return client.api_key

    def ask(key, port):
        return judge(openai.OpenAI(api_key=key, base_url=f"http://127.0.0.1:{port}"))

    assert [ask("a", 1), ask("b", 1), ask("c", 2)] == ["a", "a", "c"]


def test_a_counter_that_would_repay_every_run_is_pointed_out(run):
    spent = {"tokens": 0}

    @cached
    def judge(text):
        spent["tokens"] += len(text)

    with pytest.warns(runlock.CacheWarning, match="spent changed during a call"):
        judge("x")


def test_an_explicit_payload_keeps_its_order_on_request(run):
    run.cache.put("judge", "m", {"a": 1, "b": 2}, "sorted")
    run.cache.put("judge", "m", runlock.Exact({"a": 1, "b": 2}), "ordered")
    assert run.cache.get("judge", "m", {"b": 2, "a": 1}) == "sorted"
    assert run.cache.get("judge", "m", runlock.Exact({"b": 2, "a": 1})) is None
    assert run.cache.get("judge", "m", runlock.Exact({"a": 1, "b": 2})) == "ordered"
    assert runlock.Ledger().explain("judge", "m", runlock.Exact({"a": 1, "b": 2}))["hit"]


@pytest.mark.stress
def test_random_calls_share_a_key_only_if_they_are_the_same(frozen):
    frozen.write("calls.py", (ROOT / "tests/support/random_calls.py").read_text())
    count = "20000" if STRESS else "1500"
    first, second = (
        json.loads(frozen("run", "--", PYTHON, "calls.py", count, env={"PYTHONHASHSEED": s}).out)
        for s in "12"
    )
    assert first["wrong"] == second["wrong"] == 0
    assert first["paid"] == first["distinct"] > 500 and first["distinct"] < int(count)
    assert second["paid"] == 0


def test_an_answer_of_the_format_1_decorator_is_kept_and_never_served(run, frozen):
    def judge(options):
        return "paid"

    old = {"function": judge.__qualname__, "arguments": {"options": 1}}
    run.cache.put("judge", "m", old, "of format 1")
    frozen.damage("DELETE FROM run_settings")  # Which is how that format's runs are known.
    assert cached(judge)(1) == "paid"
    assert "of format 1" in frozen("cache", "export", "--quarantined").out


def test_a_thread_of_an_outer_block_is_never_given_the_inner_run(frozen):
    entered, seen = threading.Event(), []

    def ask():
        entered.wait()
        try:
            seen.append(runlock.current())
        except runlock.Error as error:
            seen.append(error.code)

    with runlock.run():
        older = threading.Thread(target=ask)
        older.start()
        with runlock.run() as inner:
            entered.set()
            older.join()
            younger = threading.Thread(target=ask)
            younger.start()
            younger.join()
    assert seen == ["run-state", inner]


def test_outside_a_run_the_decorator_can_call_straight_through(lab):
    assert runlock.cached("judge", "m", outside_run="call")(lambda text: text * 2)("a") == "aa"
    with pytest.raises(runlock.Error, match="no current run"):
        cached(lambda text: text)("a")


def test_each_unit_has_its_own_replicate_by_default(frozen):
    script = "import os, runlock; print(runlock.cached('s', 'm')(lambda: os.getpid())())"
    run = frozen.open_run()

    def unit(replicate, *command):
        env = {"RUNLOCK_RUN": run, "RUNLOCK_UNIT": "{}", "RUNLOCK_REPLICATE": replicate}
        return frozen.sh(*command, env=env).out

    exec_ = ["runlock", "cache", "exec", *at()]
    assert [unit(n, *exec_, "--", "echo", n) for n in "01"] == ["0\n", "1\n"]
    assert unit("1", *exec_, "--replicate", "0", "--", "false") == "0\n"
    assert len({unit(n, PYTHON, "-c", script) for n in "0101"}) == 2
