"""The commands of docs/tutorial.md, and what it says that they print."""

import re
import socket

from lab import ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text()


def tutorial_script():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    commands = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE, re.M | re.S))
    return "exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n" + commands.replace(
        "8321", str(port)
    )


def require_promised(shown):
    for line in (
        "".join(re.findall(r"^```text\n(.*?)^```", PAGE, re.M | re.S))
        .replace(" ... ", "\n")
        .splitlines()
    ):
        assert line in shown, f"the tutorial did not print {line!r}, but\n{shown}"
        shown = shown.partition(line)[2]
