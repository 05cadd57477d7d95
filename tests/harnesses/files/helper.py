from inspect_ai.dataset import Sample


def to_sample(record):
    return Sample(input=record["question"], target=record["answer"])
