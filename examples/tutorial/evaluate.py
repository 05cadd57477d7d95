"""Has a model answer support questions, and a judge grade the answers."""

import json
from pathlib import Path

from openai import OpenAI

client = OpenAI()


def ask(prompt_file: str, text: str) -> str:
    prompt = Path("prompts", prompt_file).read_text()
    reply = client.chat.completions.create(
        model="gpt-4o",
        messages=[{"role": "system", "content": prompt}, {"role": "user", "content": text}],
        max_tokens=200,
    )
    return reply.choices[0].message.content or ""


rows = []
for number, question in enumerate(Path("questions.txt").read_text().splitlines(), 1):
    answer = ask("system.txt", question)
    passed = ask("judge.txt", f"Question: {question}\nAnswer: {answer}") == "PASS"
    rows.append({"id": f"q{number}", "accuracy": passed, "input": question, "output": answer})
Path("scores.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
print(f"{sum(bool(row['accuracy']) for row in rows)} of {len(rows)} answers pass")
