#!/usr/bin/env bash
# A first day, on a copy of examples/tutorial. It needs runlock, and a python that has openai.
set -euo pipefail

copy=$(mktemp -d)
cp -r "$(dirname "$0")/tutorial" "$copy/support"
cd "$copy/support"
unset RUNLOCK_LEDGER RUNLOCK_RUN
exec 3< <(exec python stand_in.py 0)
provider=$!
trap 'kill "$provider"; rm -rf "$copy"' EXIT
read -r url <&3
export OPENAI_API_KEY=none OPENAI_BASE_URL=$url

# step STATUS REMARK COMMAND: shows the command, runs it, and stops unless it exits with STATUS.
step() {
  printf '\n# %s\n$ %s\n' "$2" "$3"
  local status=0
  bash -c "$3" 2>&1 || status=$?
  [[ $status == "$1" ]] || { echo "it exited $status, not $1" && exit 1; }
}

evaluate='runlock run --freeze -- python evaluate.py'
step 0 'An ordinary script. Its provider is a stand-in on this machine.' 'cat evaluate.py'
step 0 'Say which files matter.' 'runlock init'
step 0 'A server of your own needs a name for what it serves. A known provider does not.' \
  "printf '[upstreams.openai]\\nid = \"the stand-in\"\\n' >> runlock.toml"
step 0 'The first run pays.' "$evaluate"
step 0 'The second pays nothing.' "$evaluate"
step 0 'Edit the prompt.' "echo 'Cite a help article.' >> prompts/system.txt"
step 0 'Only the requests that changed are paid for.' "$evaluate"
step 0 'Is it better?' 'runlock compare --vary prompts/system.txt'
