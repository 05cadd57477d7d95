#!/usr/bin/env bash
# The main job, on a copy of examples/tutorial. It needs runlock, and a python that has openai.
set -euo pipefail

copy=$(mktemp -d)
cp -r "$(dirname "$0")/tutorial/." "$copy"
cd "$copy"
unset RUNLOCK_LEDGER RUNLOCK_RUN
exec 3< <(exec python stand_in.py 0)
provider=$!
trap 'kill "$provider"; rm -rf "$copy"' EXIT
read -r url <&3
export OPENAI_API_KEY=none
printf '[upstreams.openai]\nurl = "%s"\nid = "the stand-in"\n' "$url" >runlock.toml
cat >instrument.yaml <<'SPEC'
instrument: support
version: v1
files:
  - {role: harness-source, path: evaluate.py}
  - {role: prompt-asset, path: prompts, sealed: true}
  - {role: dataset, path: questions.txt}
reuse: {gateway: []}
SPEC

# step STATUS REMARK COMMAND: shows the command, runs it, and stops unless it exits with STATUS.
step() {
  printf '\n# %s\n$ %s\n' "$2" "$3"
  local status=0
  bash -c "$3" 2>&1 || status=$?
  [[ $status == "$1" ]] || { echo "it exited $status, not $1" && exit 1; }
}

evaluate='runlock run --gateway --prices prices.json -- python evaluate.py'
step 0 'An ordinary script. Its provider is a local stand-in, with pretended prices.' 'cat evaluate.py'
step 0 'Freeze the script, the prompts and the questions.' 'runlock freeze'
step 0 'The first run pays.' "$evaluate"
step 0 'The second is served from the cache.' "$evaluate"
step 121 'After an edit, a run is refused before it spends.' \
  "echo Be strict. >> prompts/judge.txt; $evaluate"
step 0 'Under a new version, only the judge is paid for again.' "runlock freeze --bump; $evaluate"
step 0 'What has been run?' 'runlock runs'
