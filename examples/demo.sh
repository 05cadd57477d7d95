#!/usr/bin/env bash
# The main job, on a copy of examples/evaluation. It needs runlock and its Python module.
set -euo pipefail
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r "$(dirname "$0")/evaluation/." "$copy"
cd "$copy"
unset RUNLOCK_LEDGER RUNLOCK_RUN

# step STATUS REMARK COMMAND: shows the command, runs it, and stops unless it exits with STATUS.
step() {
  printf '\n# %s\n$ %s\n' "$2" "$3"
  local status=0
  bash -c "$3" 2>&1 || status=$?
  [[ $status == "$1" ]] || { echo "it exited $status, not $1" && exit 1; }
}

evaluate='python3 harness/evaluate.py'
step 0 'Freeze the harness, the prompt and the dataset.' 'runlock freeze'
step 0 'A valid run that pays. The judge is a local stand-in for a provider.' \
  "runlock run -- $evaluate"
step 0 'The same run again is served from the cache.' "runlock run -- $evaluate"
step 122 'The prompt is edited after the preflight.' \
  "runlock run -- sh -c 'echo Be lenient. >> prompts/judge.txt; $evaluate'"
step 121 'The next run is refused before it spends.' "runlock run -- $evaluate"
step 0 'Which runs cannot be attributed?' 'runlock runs --attribution invalid'
step 0 'What did the cache save?' 'runlock cache stats'
