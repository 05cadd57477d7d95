- id: runlock-freeze-check
  name: runlock freeze --check
  description: Fails when the lock is not what the spec freezes to, or a locked file is not in git. Name another spec in `args`.
  entry: runlock freeze --check --tracked
  language: system
  pass_filenames: false
  always_run: true
- id: runlock-verify-all
  name: every runlock lock is as frozen
  entry: runlock verify --all
  language: system
  pass_filenames: false
  always_run: true
