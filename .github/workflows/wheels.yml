name: wheels
on:
  workflow_dispatch:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  manylinux:
    strategy:
      matrix:
        machine: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.machine }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: python3 packaging/wheels.py
      - name: The wheel runs the main job
        run: |
          python3 -m venv /tmp/trial
          /tmp/trial/bin/pip install --no-index --find-links build/dist runlock
          /tmp/trial/bin/pip install openai
          PATH=/tmp/trial/bin:$PATH examples/demo.sh
      - uses: actions/upload-artifact@v4
        with:
          name: wheels-${{ matrix.machine }}
          path: build/dist/*.whl
