from pathlib import Path

from helper import to_sample
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, system_message


@task
def capitals():
    rubric = Path("rubric.txt").read_text()
    return Task(
        dataset=json_dataset("cases.jsonl", to_sample),
        solver=[system_message(rubric), generate()],
        scorer=includes(),
    )
