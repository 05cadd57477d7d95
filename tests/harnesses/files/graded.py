from helper import to_sample
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import model_graded_qa
from inspect_ai.solver import generate


@task
def graded():
    with open("rubric.txt") as rubric:
        scorer = model_graded_qa(instructions=rubric.read(), include_history=True)
    return Task(dataset=json_dataset("cases.jsonl", to_sample), solver=generate(), scorer=scorer)
