"""What a function reads without being given it is in its key, or is refused."""

import json
import random
import textwrap

import pytest

from gateway import upstreams
from lab import PYTHON, STRESS

PREAMBLE = """
import argparse, asyncio, collections, dataclasses, enum, functools, json, logging, os, string, sys
import threading, types, uuid, warnings
from pathlib import Path
import jinja2, pydantic, runlock, tenacity
warnings.simplefilter("error", runlock.CacheWarning)
V = os.environ["V"]
"""

#: Each route is some definitions, in which X stands for a name of its own, and an expression that
#: reaches the text `INPUT` through them. A route may take another as its input.
ROUTES = [
    ("X = INPUT", "X"),
    ("X = [{'n': n, 'a': 'a', 'b': INPUT} for n in range(334)]", "X[3]['b']"),
    ("X = {'a': {'b': (INPUT,)}}", "X['a']['b'][0]"),
    ("X = argparse.Namespace(t=INPUT)", "getattr(X, 't')"),
    ("X = types.SimpleNamespace(t=INPUT)", "'{0.t}'.format(X)"),
    ("X = string.Template(INPUT)", "X.substitute()"),
    ("X = jinja2.Template(INPUT)", "X.render()"),
    ("X = collections.OrderedDict(t=INPUT)", "'%(t)s' % X"),
    ("X = functools.partial(str, INPUT)", "X()"),
    ("X = enum.Enum('X', {'A': INPUT})", "X.A.value"),
    ("X = threading.local(); X.t = INPUT", "X.t"),
    ("class XC:\n def add(self): return self.t\nX = XC(); X.t = INPUT", "X.add()"),
    (
        "class XC:\n def ask(self, o): o.t = 1; return self.t\nX = XC(); X.t = INPUT",
        "X.ask(types.SimpleNamespace())",
    ),
    ("class X:\n t = INPUT", "X.t"),
    ("class XB:\n t = INPUT\nclass X(XB): pass", "X().t"),
    ("class XC:\n @property\n def t(self): return INPUT\nX = XC()", "X.t"),
    ("class XC:\n def __str__(self): return INPUT\nX = XC()", "f'{X}'"),
    ("@dataclasses.dataclass\nclass X:\n t: str = INPUT", "X().t"),
    (
        "@dataclasses.dataclass\nclass X:\n"
        " t: str = dataclasses.field(default_factory=lambda: INPUT)",
        "X().t",
    ),
    ("class XC(pydantic.BaseModel):\n t: str\nX = XC(t=INPUT)", "X.t"),
    ("def X(): return INPUT", "X()"),
    ("def X(t=INPUT): return t", "X()"),
    ("def X(): return X.t\nX.t = INPUT", "X()"),
    ("def XM(t): return lambda: t\nX = XM(INPUT)", "X()"),
    ("@functools.lru_cache\ndef X(): return INPUT", "X()"),
    ("@tenacity.retry\ndef X(): return INPUT", "X()"),
    ("def XA(): return 'a'\ndef XB(): return 'b'\nX = XA if INPUT == 'a' else XB", "X()"),
    ("X = min if INPUT == 'a' else max", "X('ab')"),
    ("os.environ['X'] = INPUT", "os.environ['X']"),
    ("os.environ['X'] = INPUT", "os.getenv('X', 'c')"),
    ("os.environ['X'] = INPUT\ndef X():\n from os import environ as e\n return e.get('X')", "X()"),
    ("sys.argv.append('X' + INPUT)", "[w[-1] for w in sys.argv if w[:-1] == 'X'][0]"),
    ("Path('X_.py').write_text('t = %r' % INPUT)\nimport X_", "X_.t"),
    ("Path('X_.py').write_text('t = %r' % INPUT)\nimport X_", "getattr(X_, 't')"),
    ("Path('X_.py').write_text('def f(): return %r' % INPUT)\nfrom X_ import f as X", "X()"),
    ("Path('X_.py').write_text('t = %r' % INPUT)\ndef X():\n import X_\n return X_.t", "X()"),
    ("Path('X.txt').write_text(INPUT)", None),
    ("@runlock.cached('inner', 'm', ignore='n')\ndef X(n=0): return INPUT", "X()"),
]


def program(chance, count):
    """Each function has one input, and answers with it and with something new at every call."""
    lines, calls = [PREAMBLE], []
    for number in range(count):
        # The first ones take each route by itself.
        chain = [ROUTES[number]] if number < len(ROUTES) else chance.sample(ROUTES[:-2], 3)
        reached = "V"
        for depth, (definitions, expression) in enumerate(chain):
            name = f"r{number}_{depth}"
            lines.append(definitions.replace("X", name).replace("INPUT", f"({reached})"))
            reached = (expression or "path.read_text()").replace("X", name)
        lines.append(f"@runlock.cached('judge', 'm')\ndef f{number}(path):")
        lines.append(f" return [{reached}, str(uuid.uuid4())]")
        calls.append(f"f{number}(Path('{name}.txt'))")
    return "\n".join([*lines, f"print(json.dumps([{', '.join(calls)}]))"])


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(20 if STRESS else 1))
@pytest.mark.parametrize("is_locked", [True, False], ids=["locked", "unlocked"])
def test_programs_that_differ_in_one_input_share_no_answer_and_others_miss_none(
    lab, seed, is_locked
):
    lab.write("program.py", program(random.Random(seed), 200))
    lab.freeze(*["program.py"] * is_locked)

    def answers(value, hashing):
        env = {"V": value, "PYTHONHASHSEED": hashing, "PYTHONDONTWRITEBYTECODE": "1"}
        done = lab("run", "--", PYTHON, "program.py", env=env)
        assert "warning" not in done.err
        return json.loads(done.out)

    first, other, again = answers("a", "1"), answers("b", "1"), answers("a", "2")
    assert [n for n, (value, _) in enumerate(other) if value != "b"] == []
    assert [n for n in range(200) if first[n] != again[n]] == []


@pytest.fixture
def script(frozen):
    def run(text, value="a", *options, **more):
        start = PREAMBLE + "cached = functools.partial(runlock.cached, 'judge', 'm')\n"
        frozen.write("judge.py", start + textwrap.dedent(text))
        return frozen("run", *options, "--", PYTHON, "judge.py", env={"V": value}, **more)

    return run


@pytest.mark.parametrize(
    "setup, expression, name, stand_in",
    [
        ("import sqlite3; db = sqlite3.connect('')", "db and V", "db", "lambda: V"),
        ("", "os.environ['V'.upper()]", "environ", "lambda: os.environ['V']"),
        ("", "globals()['V']", "globals", "lambda: V"),
        ("rows = [str(n) * 99 for n in range(50_000)]", "rows and V", "rows", "lambda n: rows[n]"),
    ],
    ids=["a connection", "the environment", "by name", "too large"],
)
def test_what_cannot_be_keyed_is_refused_with_both_ways_out(
    script, setup, expression, name, stand_in
):
    text = f"{setup}\n@cached(%s)\ndef judge(n):\n"
    text += f" print('paid')\n return {expression}\nprint(judge(1))"
    refused = script(text % "", status=1)
    assert refused.out == "" and all(w in refused.err for w in (name, "ignore=", "depends_on="))
    declared = text % f"depends_on={stand_in}"
    assert [script(declared, v).out for v in "aba"] == ["paid\na\n", "paid\nb\n", "a\n"]
    assert script(text % f"ignore={name!r}").out.endswith("a\n")


def test_depends_on_covers_the_environment_only_if_it_reads_that(script):
    text = "print(cached(depends_on=lambda: 1)(lambda: dict(os.environ)['V'])())"
    assert "os.environ" in script(text, status=1).err


READERS = {
    "directly": "def read(): return open('notes.txt').read()",
    "remembered": "@functools.cache\ndef read(): return Path('notes.txt').read_text()\nread()",
    "in a thread": """def read():
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            return pool.submit(Path('notes.txt').read_text).result()""",
    "in a pool that was there before": """from concurrent.futures import ThreadPoolExecutor
pool = ThreadPoolExecutor(1)
pool.submit(int).result()
def read(): return pool.submit(Path('notes.txt').read_text).result()""",
    "by a decorated helper": "@cached()\ndef f(name): return Path(name).read_text()\n"
    "def read(): return f('notes.txt')",
}


@pytest.mark.parametrize("reader", READERS.values(), ids=READERS)
def test_an_answer_that_read_a_file_is_stored_only_if_its_key_or_the_lock_has_that(
    frozen, script, reader
):
    text = (
        reader
        + "\n@cached(%s)\ndef judge(n): print('paid'); return read()\nprint(judge(1), judge(2))"
    )
    for value in "ab":
        frozen.write("notes.txt", value)
        done = script(text % "")
        assert done.out.endswith(f"{value} {value}\n") and "read notes.txt" in done.err
    for options in ("depends_on=lambda: open('notes.txt').read()", "ignore='notes.txt'"):
        assert ["paid" in script(text % options).out for _ in range(2)] == [True, False]
    frozen.freeze("notes.txt", version="v2")
    assert ["paid" in script(text % "").out for _ in range(2)] == [True, False]


def test_a_generator_is_watched_until_its_end(frozen, script):
    frozen.write("notes.txt", "a")
    text = "@cached()\ndef judge(): yield 1; yield open('notes.txt').read()\nprint([*judge()])"
    assert "read notes.txt" in script(text).err and frozen.json("audit")["entries"] == 0


def test_under_reuse_code_outside_the_basis_is_in_the_key(lab):
    text = "import runlock\ndef helper(): return %r\n@runlock.cached('generate', 'm')\n"
    text += "def generate(): print('paid'); return helper() + %r\nprint(generate())\n# %s"
    lab.write("prompt.txt")
    shown = []
    for version, parts in enumerate(["aa1", "ab1", "bb1", "bb2"]):
        lab.write("harness.py", text % tuple(parts))
        lab.freeze(
            "harness.py", "prompt.txt", version=f"v{version}", reuse={"generate": ["prompt.txt"]}
        )
        shown.append(lab("run", "--", PYTHON, "harness.py").out.split())
    assert shown == [["paid", "aa"], ["paid", "ab"], ["paid", "bb"], ["bb"]]


BOT = """
class Bot:
    def __init__(self): self.history = []
    def ask(self, text):
        self.history.append(text)
        return " ".join(self.history)
bot = Bot()
ask = cached()(lambda text: bot.ask(text))
print(ask(V), "/", ask("and its capital?"))
"""


def test_a_call_that_changes_what_its_key_holds_is_not_stored(script):
    for country in ("France", "Peru", "France"):
        done = script(BOT, country)
        assert done.out == f"{country} / {country} and its capital?\n"
        assert "bot changed during a call" in done.err
    assert "nothing more is paid" in script(BOT + "ask('b'), ask('c')", status=1).err


LAZY = """
client = None
@cached()
async def judge(n):
    global client
    client = client or "made"
    await asyncio.sleep(0.01)
    return n
async def main():
    await asyncio.gather(*map(judge, range(20)))
    await judge(20)
asyncio.run(main())
"""


def test_making_a_client_on_first_use_costs_only_the_first_call(frozen, script):
    script(LAZY)
    assert frozen.json("audit")["entries"] == 20


ORDINARY = """
import anthropic, openai, re, time
from google import genai
MODEL, API_KEY, total, seen = "m", str(time.time()), 0, []
client, claude = openai.OpenAI(api_key=API_KEY), anthropic.Anthropic(api_key=API_KEY)
gemini = genai.Client(api_key=API_KEY)
log, turns, lock = logging.getLogger("judge"), threading.Semaphore(2), threading.Lock()
class Verdict(pydantic.BaseModel):
    text: str
@cached()
@tenacity.retry(stop=tenacity.stop_after_attempt(2))
def judge(text):
    global total
    with turns, lock:
        log.info("asking %s", MODEL)
        print("paid", file=sys.stdout)
        total += 1
        seen.append(text)
        asked = {"model": MODEL, "messages": [{"role": "user", "content": text}]}
        try:
            claude.messages.create(**asked, max_tokens=5)
            gemini.models.generate_content(model=MODEL, contents=text)
            reply = client.chat.completions.create(**asked).choices[0].message.content
        except openai.RateLimitError:
            time.sleep(1)
        return Verdict(text=re.sub("x", "", reply, flags=re.I))
@cached()
def made_inside(text):
    print("paid")
    own = openai.OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "k"))
    return own.chat.completions.create(model=MODEL, messages=[text]).id
judge("a"), judge("b"), judge("a"), made_inside("a")
"""


def test_an_ordinary_function_needs_no_ignore_and_follows_its_upstream(script, provider):
    def payments(*options):
        done = script(ORDINARY, "a", "--gateway", *options)
        # On a busy machine, importing the SDKs outlasts the gateway's wait for a first request.
        assert done.err.count("warning") == done.err.count("to the gateway in 30 s")
        return done.out.count("paid")

    other = [word.replace("=test", "=other") for word in upstreams(provider)]
    assert [payments(*ids) for ids in (upstreams(provider), upstreams(provider), other)] == [
        3,
        0,
        3,
    ]


BROKEN = """
import openai
from google import genai
chat = openai.OpenAI(api_key="k", base_url=V + "/v1")
gemini = genai.Client(api_key="k", http_options={"base_url": V})
ask = cached()(lambda stream: chat.chat.completions.create(model="m", messages=[], stream=stream))
ask(False), [*ask(True)]
[*cached()(lambda: gemini.models.generate_content_stream(model="m", contents="hi"))()]
"""


def test_an_answer_that_the_provider_gave_up_on_is_not_stored(frozen, script, provider):
    def spoil(call):
        call.pieces = [piece.replace(b'"stop"', b'"error"') for piece in call.pieces]
        if "streamGenerate" in call.path:
            call.pieces.pop()

    provider.tamper = spoil
    assert script(BROKEN, provider.url).err.count("not stored") == 3
    assert frozen.json("audit")["entries"] == 0
    provider.tamper = lambda call: None
    script(BROKEN, provider.url)
    assert frozen.json("audit")["entries"] == 3
