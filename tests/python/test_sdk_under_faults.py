"""The real openai SDK, under errors of the provider, cancellations, Ctrl-C and kills."""

import random
import signal
import subprocess

import pytest

from lab import PYTHON, ROOT, STRESS, eventually, uninstrumented


@uninstrumented
@pytest.mark.stress
@pytest.mark.parametrize("way", ["asyncio", "threads", "processes"])
def test_every_answer_that_reached_the_harness_is_served_afterwards(frozen, provider, way):
    count, rounds = (2000, 10) if STRESS else (200, 2)
    chance = random.Random(way)
    command = [PYTHON, ROOT / "tests/support/sdk_harness.py", provider.url, way, str(count)]

    def misbehave(call):
        call.delay = chance.random() / 50
        if chance.random() < 0.005:
            call.status = 500

    provider.tamper = misbehave
    for turn in range(rounds):
        stop_at = len(provider.calls) + chance.randrange(20, count // rounds)
        harness = frozen.start(
            *command,
            str(turn),
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        eventually(lambda: len(provider.calls) >= stop_at or harness.poll() is not None)
        if turn % 2 and way == "asyncio":
            harness.send_signal(signal.SIGINT)
            harness.wait(120)
        frozen.kill(harness)
    before = set((frozen / "got").read_text().splitlines())
    (frozen / "got").unlink()
    provider.tamper = lambda call: None
    frozen.sh(*command, "calm")
    after = set((frozen / "got").read_text().splitlines())
    assert before and before <= after and len(after) == count
    repaid = sum(call.status == 200 for call in provider.calls) - count
    print(f"{way}: {repaid} of {count} calls were repaid after {rounds} interruptions")
    # Sixteen are in flight at once, and as many may be on their way to the ledger.
    assert repaid <= rounds * (2 * 16 + 5)
    frozen("audit")
