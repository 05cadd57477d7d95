import litellm

for model in ("openai/gpt-4o-mini", "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"):
    answer = litellm.completion(model, [{"role": "user", "content": "hi"}])
    print(answer.choices[0].message.content)
