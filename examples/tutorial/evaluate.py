"""Has a model answer support questions, and a judge grade the answers."""

import json
from pathlib import Path

from openai import OpenAI

client = OpenAI()


def ask(prompt_file: str, text: str) -> str:
    prompt = Path("prompts", prompt_file).read_text() + text
    reply = client.chat.completions.create(
        model="small-1", messages=[{"role": "user", "content": prompt}], max_tokens=200
    )
    return reply.choices[0].message.content or ""


questions = Path("questions.txt").read_text().splitlines()
answers = [ask("answer.txt", question) for question in questions]
passed = sum(ask("judge.txt", answer) == "PASS" for answer in answers)
print(f"{passed} of {len(answers)} answers pass")
Path("scores.json").write_text(json.dumps({"pass_rate": passed / len(answers), "answers": answers}))
