import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import runlock
from gateway import Gateway, chat_reply, question, replying
from provider import Provider
from timing import as_init_writes, figure, peak_memory_of


def size_of(lab):
    return lab.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]


def conversations(lab):
    """100 conversations of 50 turns"""
    as_init_writes(lab)
    for size in (1000, 4000):
        before = size_of(lab)
        converse(lab, size)
        grown = (size_of(lab) - before) / (5000 * size)
        figure(f"the ledger / their distinct text, at {size} bytes a turn", grown, "×", most=3)


def converse(lab, size):
    chance = random.Random(size)

    def message(role):
        return {"role": role, "content": chance.randbytes(size // 4).hex()}

    def answer(_):
        reply = chat_reply("gpt-4o-mini", usage={"prompt_tokens": 10, "completion_tokens": 5})
        reply["choices"][0]["message"] = message("assistant")
        return reply

    ours = Gateway(lab, Provider(replying(answer)))
    for _ in range(100):
        turns = []
        for _ in range(50):
            turns.append(message("user"))
            reply = ours.ask({"model": "gpt-4o-mini", "messages": turns})
            turns.append(json.loads(reply.body)["choices"][0]["message"])
    ours.close()


def reruns(lab):
    """what reruns and versions add"""
    as_init_writes(lab)
    with runlock.run(gateway=False) as run:
        run.cache.put_many("gateway", "m", ((n, n) for n in range(10_000)))
    before = size_of(lab)
    for seed in range(10):
        with runlock.run(gateway=False) as run:
            order = random.Random(seed).sample(range(10_000), 10_000)
            assert run.cache.get_many("gateway", "m", order) == order
    figure("a rerun of 10,000 hits in a new order", (size_of(lab) - before) / 1e4, "KB", most=50)
    events = []
    for version in range(200):
        lab.write("prompts/system.txt", str(version))
        lab("freeze", "--ledger=versions.db")
        with runlock.run(gateway=False, ledger="versions.db") as run:
            assert all(run.cache.get_many("gateway", "m", range(version)))
            run.cache.put("gateway", "m", version, "paid")
        events += lab.sql("SELECT count(*) FROM events", lab / "versions.db")[0]
    what = f"events for 200 versions / 20, {events[-1]:,} / {events[19]:,}"
    figure(what, events[-1] / events[19], "×", most=12)


def bodies(lab):
    """memory beside the bytes in flight"""
    as_init_writes(lab)
    provider = Provider(lambda call: setattr(call, "stall_at", 0))
    ours = Gateway(lab, provider)
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(lambda n: ours.ask(question(f"{n:050}" * 10**6)).status, range(12))
        while len(provider.calls) < 12:
            time.sleep(0.1)
        provider.go_on()
        assert set(replies) == {200}
    figure("12 requests of 50 MB", peak_memory_of(ours.process) / 600e6, "×", most=1.5)
    ours.close()

    def lengthen(call):
        chunk = {"choices": [{"index": 0, "delta": {"content": "word " * 2000}}]}
        call.pieces[1:1] = [f"data: {json.dumps(chunk)}\n\n".encode()] * 2000

    ours = Gateway(lab, Provider(lengthen))
    replies = [ours.send(question(str(n), stream=True)).getresponse() for n in range(16)]
    time.sleep(3)
    assert all(reply.read().endswith(b"[DONE]\n\n") for reply in replies)
    figure("16 slow readers of 20 MB", peak_memory_of(ours.process) / 320e6, "×", most=1.5)
    ours.close()
