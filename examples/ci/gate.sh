#!/bin/sh
# gate.sh BASE COMMAND...: gates the files here against those of a git revision, and writes gate.md.
# Each side is paid for only as far as the ledger lacks its answers.
set -eu
base=$1
shift

# A plain run refuses files that are not those of the committed lock, so each side is what it says.
worktree=$(mktemp -d)
git worktree add --quiet --detach "$worktree" "$base"
trap 'git worktree remove --force "$worktree"' EXIT
(cd "$worktree/$(git rev-parse --show-prefix)" && runlock run -- "$@")
runlock run -- "$@"
runlock gate --base "$base" --format markdown >gate.md
