# For .github/workflows/ of a repository that holds a lock. Set the repository variable RUNLOCK_GIT
# to the URL of runlock's source, and RUNLOCK_REF to the tag or branch to use.
name: apparatus
on: [push, pull_request]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - run: apt-get update && apt-get install -y git ca-certificates
      - uses: actions/checkout@v4
      - name: Build runlock
        env:
          RUNLOCK_GIT: ${{ vars.RUNLOCK_GIT }}
          RUNLOCK_REF: ${{ vars.RUNLOCK_REF }}
        run: |
          git clone --depth 1 --branch "$RUNLOCK_REF" "$RUNLOCK_GIT" /opt/runlock
          /opt/runlock/dev build
          echo /opt/runlock/build >> "$GITHUB_PATH"
      - name: The apparatus is as frozen
        run: runlock verify --all --format github
      - name: The lock is what the spec freezes to
        run: runlock freeze --check
