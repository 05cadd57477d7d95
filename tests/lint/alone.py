"""alone.py BUILD: compiles each source file by itself, since the build takes them in batches."""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()


def commands():
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        if "/Unity/" not in entry["file"]:
            continue
        words = shlex.split(entry["command"])
        for source in re.findall(r'#include "(.*)"', Path(entry["file"]).read_text()):
            yield [*words[: words.index("-o")], "-O0", "-fsyntax-only", source]


with ThreadPoolExecutor(os.cpu_count()) as pool:
    statuses = list(pool.map(subprocess.call, commands()))
print(f"{statuses.count(0)} of {len(statuses)} source files compile by themselves")
sys.exit(0 if statuses and not any(statuses) else 1)
