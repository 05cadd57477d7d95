"""prices.py DIRECTORY: writes the prices that are built into runlock, and their licence.

They come from a pinned release of LiteLLM, which pip downloads and nothing installs. To build
without a network, name that release's wheel in RUNLOCK_PRICES_WHEEL.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

#: To move to newer prices, change these three, and LiteLLM's pin in tests/harnesses.
RELEASE, DATE = "1.108.22", "2026-12-02"
SHA256 = "2072f92e38a5101bf204b18001082e1b29c70203e3e24249d6076bda260918d9"
PRICES = "litellm/model_prices_and_context_window_backup.json"
#: The members of an entry that runlock reads have one of these in their names.
KEPT = ("token", "pricing", "multiplier", "specific", "per_query", "supports_reasoning")


def download(directory: str) -> Path:
    options = "--quiet --no-deps --only-binary=:all: --retries=1 --timeout=20 --python-version=3.11"
    # A build that pip itself runs hides pip from us, by means of this variable.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for pip in ([sys.executable, "-m", "pip"], ["pip3"]):
        words = [*pip, "download", *options.split(), "--dest", directory, f"litellm=={RELEASE}"]
        if subprocess.run(["env", *words], env=variables, capture_output=True).returncode == 0:
            return next(Path(directory).glob("*.whl"))
    sys.exit(f"pip could not download litellm {RELEASE}")


def write(wheel: Path, directory: Path) -> None:
    """After a line with the date, each line has a model's name, a tab, and its entry."""
    with zipfile.ZipFile(wheel) as archive:
        text = archive.read(PRICES)
        licence = archive.read(f"litellm-{RELEASE}.dist-info/licenses/LICENSE")
    if hashlib.sha256(text).hexdigest() != SHA256:
        sys.exit(f"{wheel.name} does not hold the prices of litellm {RELEASE}")
    lines = [DATE]
    for model, entry in json.loads(text).items():
        kept = {name: value for name, value in entry.items() if any(w in name for w in KEPT)}
        if model != "sample_spec" and kept.keys() & {"input_cost_per_token", "tiered_pricing"}:
            lines.append(f"{model}\t{json.dumps(kept, separators=(',', ':'))}")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "LICENSE.prices").write_bytes(licence)
    (directory / "prices.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(os.environ.get("RUNLOCK_PRICES_WHEEL") or download(scratch)), Path(sys.argv[1]))
