instrument: support-judge
version: v1
files:
  - {role: harness-source, path: "harness/*.py"}
  - {role: prompt-asset, path: prompts, sealed: true}
  - {role: dataset, path: data, sealed: true, extractor: jsonl}
