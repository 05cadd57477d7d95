"""The command of a wheel. It is outside the package, which would take longer to import."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the harness would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "runlock", "bin", "runlock")
    os.execv(program, ["runlock", *sys.argv[1:]])
