"""Prints seeded answers for every model that LiteLLM prices by the token, with their costs."""

import json
import random
from pathlib import Path

import litellm
from litellm.litellm_core_utils.llm_cost_calc.utils import generic_cost_per_token

chance = random.Random(0)
source = Path(litellm.__file__).with_name("model_prices_and_context_window_backup.json")
cases = []
for model, entry in json.loads(source.read_text()).items():
    if model == "sample_spec" or not entry.keys() & {"input_cost_per_token", "tiered_pricing"}:
        continue
    for tier, size in [
        (None, 9000),
        (None, 60_000),
        ("priority", 9000),
        ("flex", 60_000),
        ("priority", 60_000),
    ]:
        read, written, audio, image, text, reasoning, spoken, drawn = (
            chance.randint(size // 2, size) for _ in range(8)
        )
        usage = {
            "prompt_tokens": read + written + audio + image + text * 3,
            "completion_tokens": reasoning + spoken + drawn + text,
            "prompt_tokens_details": {
                "cached_tokens": read,
                "cache_creation_tokens": written,
                "audio_tokens": audio,
                "image_tokens": image,
            },
            "completion_tokens_details": {
                "reasoning_tokens": reasoning,
                "audio_tokens": spoken,
                "image_tokens": drawn,
            },
        }
        cost = sum(
            generic_cost_per_token(model, litellm.Usage(**usage), "openai", tier, model_info=entry)
        )
        usage["prompt_tokens_details"]["cache_write_tokens"] = written
        cases.append(
            {"model": model, "service_tier": tier, "usage": usage, "cost": cost, "entry": [*entry]}
        )
print(json.dumps(cases))
