"""What a function reads without being given it is in its key."""

from lab import PYTHON

SETTINGS = """
import argparse, runlock, sys
args = argparse.Namespace(tone=sys.argv[1], output=sys.argv[4])
CONFIG, NAMES, API_KEY = {"style": sys.argv[2], "log": sys.argv[4]}, [sys.argv[3]], sys.argv[4]
STATS, SEEN, DATASET = {"calls": 0}, {}, list(range(100_000))

def helper():
    return CONFIG["style"] + "".join(NAMES)

@runlock.cached("judge", "m")
def judge(n):
    STATS["calls"] += 1
    SEEN[n] = len(API_KEY)
    return f"{args.tone}{helper()}{DATASET[n]}"

with runlock.run():
    answers = [judge(n) for n in range(2)]
    CONFIG["style"] = "!"
    print(*answers, judge(0), STATS["calls"])
"""


def test_settings_in_globals_count_and_logs_and_credentials_do_not(frozen):
    frozen.write("judge.py", SETTINGS)
    for words, printed in {
        "a b c first": "abc0 abc1 a!c0 3",
        "a b c second": "abc0 abc1 a!c0 0",
        "X b c third": "Xbc0 Xbc1 X!c0 3",
        "a X c third": "aXc0 aXc1 a!c0 2",
        "a b X third": "abX0 abX1 a!X0 3",
    }.items():
        assert frozen.sh(PYTHON, "judge.py", *words.split()).out.strip() == printed
    frozen.write("judge.py", SETTINGS.replace("{DATASET[n]}", "{DATASET[n] + 5}"))
    assert "abc5" in frozen.sh(PYTHON, "judge.py", *"a b c last".split()).out, (
        "no lock covers its file"
    )


SHAPES = """
import dataclasses, functools, openai, pydantic, runlock, string, sys, time
T, paid, total = sys.argv[1], [], 0
cached = runlock.cached("judge", "m")

class Verdict(pydantic.BaseModel):
    why: str

class Model:
    def __init__(self): self.tone, self.made = T, time.time()
    def ask(self): return self.inner()
    def inner(self): return self.tone
    @functools.cached_property
    def lazy(self): return T

class Tracker:
    def __init__(self): self.last, self.by_model, self.times = time.time(), {}, []
    def note(self):
        self.last = max(self.last, time.time())
        self.by_model["m"] = self.by_model.get("m", 0) + 1
        self.times.append(len(self.times))

@dataclasses.dataclass
class Usage:
    tokens: int = 0
    def count(self): self.tokens += 5

class Judge:
    fixed = T
    def own(self): return T
    def by_class(self): return self.fixed
    def by_method(self): return self.own()

def with_default(tone=T): return tone
def make(tone): return lambda: tone
def tone_of(model): return model.tone
def plain(): return T
@functools.lru_cache
def remembered(): return T
def counting():
    global total
    total += len(paid) + 1
    tracker.note(), usage.count()
    return T

client = openai.OpenAI(api_key=str(time.time()), base_url="http://127.0.0.1:1/" + T)
headed = client.with_options(base_url="http://127.0.0.1:1", default_headers={"beta": T})
MIXED = {"tone": T, "format": Verdict, "seed": openai.NOT_GIVEN, "api_key": str(time.time())}
model, tracker, usage, made, STOP_TOKEN = Model(), Tracker(), Usage(), make(T), T
create = functools.partial(client.chat.completions.create)
partial, template = functools.partial(with_default, tone=T), string.Template(T)
shapes = [
    lambda: dict(MIXED)["tone"], lambda: str(client.base_url)[-2], lambda: create and sys.argv[1],
    lambda: headed.default_headers["beta"], lambda: partial(), lambda: template.substitute(),
    lambda: with_default(), lambda: made(), lambda: tone_of(model), lambda: model.ask(),
    lambda: model.lazy, lambda: remembered(), lambda helper=plain: helper(), lambda: STOP_TOKEN,
    Judge().by_class, Judge().by_method, counting,
]
with runlock.run():
    print("".join(cached(shape)() for shape in shapes * 2))
"""


def test_a_setting_counts_however_the_users_code_reaches_it(frozen):
    frozen.write("judge.py", SHAPES)
    for tone, entries in [("a", 17), ("b", 34), ("a", 34)]:
        done = frozen.sh(PYTHON, "judge.py", tone)
        assert done.out.strip() == tone * 34 and "CacheWarning" not in done.err
        assert frozen.json("audit")["entries"] == entries
