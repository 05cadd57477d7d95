"""What the ledger takes for conversations and reruns, which is room and not time."""

import json
import random

import pytest

import runlock


def size_of(lab):
    return lab.sql("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]


def test_a_conversation_is_stored_once_and_comes_back_whole_everywhere(frozen, gateway, tmp_path):
    frozen.write("runlock.toml", 'store = ["requests"]')
    chance, turns, asked = random.Random(0), [], []
    before, run = size_of(frozen), gateway()
    for _ in range(50):
        turns.append({"role": "user", "content": f"é {chance.randbytes(2000).hex()}"})
        asked.append({"messages": [*turns], "model": "m", "tools": [{"type": "function"}]})
        run.ask(asked[-1])
    run.close()
    assert size_of(frozen) - before < 2 * 50 * 4000
    frozen("sync", tmp_path / "shared"), frozen("sync", tmp_path / "shared", "--ledger=synced.db")
    frozen("merge", frozen.ledger, "--ledger=merged.db"), frozen("bundle", "last", "-o", "bundle")
    for ledger in (frozen.ledger, "synced.db", "merged.db", "bundle"):
        assert [c["request"]["body"] for c in frozen.json("calls", "--ledger", ledger)] == asked
        frozen("audit", "--ledger", ledger)
    stored = [
        json.loads(text[4:])["body"] for (text,) in frozen.sql("SELECT request FROM cache_requests")
    ]
    assert sorted(stored, key=lambda body: len(body["messages"])) == asked
    frozen("purge", "--matching", turns[40]["content"][2:40], "--yes"), frozen("audit")
    assert ".runlock/ledger.db" not in frozen.holders_of(turns[45]["content"][2:40])
    assert [call["request"]["body"] for call in frozen.json("calls")] == asked[:40]


@pytest.mark.filterwarnings("ignore")
def test_a_rerun_takes_four_bytes_for_a_hit_and_keeps_its_order(frozen, tmp_path):
    for numbers in (range(3000), range(3000, 24_000)):
        with runlock.run() as run:
            run.cache.put_many("judge", "m", [(n, n) for n in numbers])
    assert len(frozen.json("show")["checkpoints"]) == 1
    wanted, before = random.Random(0).sample(range(24_000), 10_000), size_of(frozen)
    with runlock.run() as run:
        assert run.cache.get_many("judge", "m", wanted) == wanted
    assert size_of(frozen) - before < 60_000
    frozen("bundle", "last", "-o", "bundle"), frozen("audit"), frozen("audit", "--ledger=bundle")
    assert [int(call["answer"]) for call in frozen.json("calls", "--ledger=bundle")] == wanted
    listed = frozen.sql(f"SELECT answer FROM calls WHERE run = '{run.id}'")
    assert sorted(int(answer) for (answer,) in listed) == sorted(wanted)
    frozen("sync", tmp_path / "shared"), frozen("sync", tmp_path / "shared", "--ledger=synced.db")
    frozen("audit", "--ledger=synced.db")
