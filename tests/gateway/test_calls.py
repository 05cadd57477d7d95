"""`runlock calls`, and `cache explain` for a whole run."""

import json
import uuid

import pytest

import runlock
from gateway import chat_reply, question, replying


@pytest.fixture(autouse=True)
def stores_requests(frozen):
    frozen.write("runlock.toml", 'store = ["requests"]\n[run]\n')


def talk(*texts, **more):
    roles = ["system", "user", "assistant", "tool"]
    return question(**more) | {
        "messages": [{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)]
    }


def test_every_outcome_is_listed_in_order_by_the_command_python_and_sql(frozen, gateway, provider):
    run = gateway()
    run.ask(question("old")), run.close()
    provider.tamper = lambda call: vars(call).update(status=429 if b"busy" in call.body else 200)
    run = gateway("--max-calls", "2")
    for asked in ("old", "busy", "new\x1b[2J"):
        run.ask(question(asked))
    run.ask(question("web", web_search_options={})), run.ask(question("late"))
    shown = run.close(123)
    calls = frozen.json("calls")
    assert [(c["outcome"], c["turns"][0]["text"], c["answer"]) for c in calls] == [
        ("hit", "old", "answer 0"),
        ("failed", "busy", ""),
        ("paid", "new\x1b[2J", "answer 2"),
        ("passed", "web", ""),
        ("refused", "late", ""),
    ]
    assert calls[2]["request"]["body"] == question("new\x1b[2J") and calls[2]["input_tokens"] == 10
    assert calls == runlock.Ledger().calls() and "\x1b" not in frozen("calls").out
    rows = frozen.sql(f"SELECT outcome, request FROM calls WHERE run = '{shown['id']}'")
    assert sorted((o, json.loads(r[4:])) for o, r in rows) == sorted(
        (call["outcome"], call["request"]) for call in calls
    )
    assert [c["number"] for c in frozen.json("calls", "--missed", "--grep", "E")] == [3, 4, 5]
    frozen("purge", "--matching", "busy", "--yes"), frozen("audit")
    assert frozen.holders_of("busy") == []


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    "path",
    [
        "openai/chat/completions",
        "openai/responses",
        "anthropic/v1/messages",
        "google/v1beta/models/m:{}",
        "ollama/api/chat",
    ],
)
def test_an_answer_reads_as_its_text_in_each_format(frozen, gateway, path, streams):
    run = gateway()
    verb = "streamGenerateContent?alt=sse" if streams else "generateContent"
    run.ask(question(stream=streams), path.format(verb)), run.close()
    assert frozen.json("calls")[0]["answer"] == "answer 0"


def test_a_conversation_shows_its_new_turns_and_tool_calls_put_together(frozen, gateway, provider):
    parts = [{"name": "search", "arguments": '{"q'}, {"arguments": '":1}'}]
    pieces = [{"choices": [{"delta": {"tool_calls": [{"function": f}]}}]} for f in parts]
    end = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
    provider.tamper = replying([*pieces, end, "[DONE]"])
    second = talk("Be brief.", "Who?", None, "Ada")
    second["messages"][2]["tool_calls"] = [{"function": {"name": "search", "arguments": '{"q":1}'}}]
    run = gateway()
    run.ask(talk("Be brief.", "Who?")), run.ask(second), run.close()
    first, then = frozen.json("calls")
    assert first["answer"] == 'search({"q":1})' and len(first["turns"]) == 2
    assert (then["earlier_turns"], then["turns"]) == (3, [{"role": "tool", "text": "Ada"}])


def test_a_bundle_holds_the_requests_unless_told_not_to(frozen, gateway):
    run = gateway()
    run.ask(question("a private question")), run.close()
    frozen("bundle", "last", "-o", "with"), frozen("bundle", "last", "-o", "bare", "--no-requests")
    assert {"with", "bare"} & {*frozen.holders_of("a private question")} == {"with"}
    assert frozen.json("calls", "--ledger", "bare")[0]["answer"] == "answer 0"


@pytest.mark.parametrize(
    "make, cause, setting",
    [
        (lambda n, r: talk(f"Run {uuid.uuid4()}.", f"q{n}"), "a UUID", "volatile = ['uuid']"),
        (lambda n, r: talk(f"Session {r}{n:09} is on", f"q{n}"), "an id", "'Session (\\S+)'"),
        (lambda n, r: talk(f"Today is 2026-01-1{r}.", f"q{n}"), "a date", "'is (\\S+)'"),
        (lambda n, r: talk("s", f"q{n}", user=f"u{r}"), "field user", "ignore_fields = ['user']"),
        (lambda n, r: talk("s", f"q{n}", temperature=r), "field temperature", None),
        (lambda n, r: talk(f"Be {'brief' if r else 'kind'} now", f"q{n}"), "text differs", None),
    ],
)
def test_a_run_says_why_it_paid_and_what_would_save_it(frozen, gateway, make, cause, setting):
    def paid(number):
        run = gateway()
        [run.ask(make(n, number)) for n in range(40)]
        return run.close()["gateway"]["paid"], run.err

    assert "that missed" not in paid(0)[1]
    assert cause in paid(1)[1]
    report = frozen.json("cache", "explain")
    assert report == runlock.Ledger().misses()
    assert [(c["count"], cause in c["cause"]) for c in report["causes"]] == [(40, True)]
    assert setting in report["settings"] if setting else report["settings"] == ""
    with open(frozen / "runlock.toml", "a") as file:
        file.write(report["settings"])
    assert [paid(2)[0], paid(3)[0]] == [40, 0] if setting else True


def test_the_cause_is_said_while_the_run_can_still_be_stopped(gateway):
    for is_second in (False, True):
        run = gateway()
        [run.ask(talk(str(uuid.uuid4()), f"q{n}")) for n in range(6)]
        assert not is_second or any(b"a UUID differs" in line for line in run.process.stderr)
        run.close()


@pytest.mark.parametrize("options", [[], ["--trial", "1"]])
def test_a_trial_is_not_told_that_its_text_differs(gateway, options):
    for word, more in [("kind", []), ("brief", options)]:
        run = gateway(*more)
        [run.ask(talk(f"Be {word} now", f"q{n}")) for n in range(6)], run.close()
    assert ("text differs" in run.err) == (not options)


def test_other_causes_are_told_apart(frozen, gateway, provider):
    run = gateway()
    run.ask(question("one")), run.close()
    run = gateway()
    [run.ask(question(text)) for text in ("one", "one", "quite another thing " * 40)], run.close()
    assert sorted(cause["cause"] for cause in frozen.json("cache", "explain")["causes"]) == [
        "it asks for a further sample of a request",
        "the last runs made no request like it",
    ]


@pytest.mark.parametrize("path", ["openai/chat/completions", "anthropic/v1/messages"])
def test_a_body_is_explained_as_the_gateway_would_take_it(frozen, gateway, provider, path):
    run = gateway("--volatile", "uuid")
    version = {"anthropic-version": "1"} if "anthropic" in path else {}
    run.ask(question(f"Who built {uuid.uuid4()}?"), path, version), run.close()
    frozen.write("same.json", json.dumps(question(f"Who built {uuid.uuid4()}?"), indent=2))
    frozen.write("other.json", json.dumps(question(f"Who broke {uuid.uuid4()}?")))
    assert frozen("cache", "explain", "--request", "same.json").out.startswith("hit")
    frozen("cache", "explain", "--step", "gateway", "--model", "m", "--payload", "@same.json")
    assert "Who built" in frozen("cache", "explain", "--request", "other.json", status=1).out


def test_a_replay_needs_no_setting_repeated(frozen, gateway, provider):
    provider.tamper = replying(chat_reply())
    run = gateway("--volatile", "uuid", "--ignore-field", "user")
    run.ask(question(str(uuid.uuid4()), user="a")), run.close()
    body = json.dumps(question(str(uuid.uuid4()), user="b"))
    curl = ["curl", "-fsS", "-d", body, "{gateway}/openai/chat/completions"]
    assert "hello" in frozen("run", "--replay", "last", "--", *curl).out
