prompts: ["The capital of {{country}} is"]
providers: ["openai:chat:gpt-4o-mini"]
tests:
  - {vars: {country: France}, assert: [{type: contains, value: answer}]}
  - {vars: {country: Peru}, assert: [{type: contains, value: answer}]}
