"""Grades support answers. Start it with: runlock run -- python3 harness/evaluate.py"""

import json

import provider
import runlock

run = runlock.current()
prompt = (run.root / "prompts/judge.txt").read_text()
cases = [json.loads(line) for line in (run.root / "data/cases.jsonl").read_text().splitlines()]

passed = 0
for case in cases:
    request = {"prompt": prompt, "case": case}
    verdict = run.cache.get_or_compute(
        "judge", provider.MODEL, request, lambda: provider.judge(request), cost=provider.PRICE
    )
    passed += verdict["pass"]
print(f"{passed} of {len(cases)} answers pass; paid for {provider.calls} calls")
