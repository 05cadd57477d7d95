prompts: ["The capital of {{country}} is"]
providers: ["openai:chat:gpt-4o-mini"]
defaultTest:
  options: {provider: "openai:chat:gpt-4o"}
  assert: [{type: llm-rubric, value: "file://rubric.txt"}]
tests: [{vars: {country: France}}, {vars: {country: Peru}}]
