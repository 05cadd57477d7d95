"""Draws docs/report.png from three versions of the tutorial. The build must be on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from browser import chromium, open_report
from lab import PYTHON, ROOT, Lab, mishap


def make_versions(lab):
    shutil.copytree(ROOT / "examples/tutorial", lab.root, dirs_exist_ok=True)
    stand_in = lab.start(PYTHON, "stand_in.py", "0", stdout=subprocess.PIPE, text=True)
    upstream = [f"--upstream=openai={stand_in.stdout.readline().strip()}", "--upstream-id=openai=s"]
    lab("init")
    with open(lab / "instrument.yaml", "a") as spec:
        spec.write("under_test: [prompts/system.txt]\n")
        spec.write("gates: [{metric: accuracy, drops_at_most: 0.02}]\n")
    for days, line in [(2, ""), (1, "Be warm.\n"), (0, "Cite a help article.\n")]:
        lab.write("prompts/system.txt", (lab / "prompts/system.txt").read_text() + line)
        variables = mishap(f"clock:{days * 86400}") | {"OPENAI_API_KEY": "none"}
        lab("run", "--freeze", *upstream, "--", PYTHON, "evaluate.py", env=variables)
    lab.kill(stand_in)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        made = Lab(Path(sys.argv[1] if sys.argv[1:] else scratch, "support"))
        make_versions(made)
        browser.set_window_size(1280, 1330)
        open_report(made, browser)
        browser.save_screenshot(str(ROOT / "docs/report.png"))
