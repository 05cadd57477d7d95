import re
import statistics
import subprocess
import time
from pathlib import Path


def medians(*works, rounds=15):
    """Seconds for each command or function. They take turns, after one round to warm up."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, taken in zip(works, times):
            start = time.perf_counter()
            if callable(work):
                work()
            else:
                subprocess.run(
                    work, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
                )
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken[1:]) for taken in times]


def peak_bytes(lab, *command):
    return 1024 * int(lab.sh("/usr/bin/time", "-f", "%M", *command).err.split()[-1])


def peak_memory_of(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


def as_init_writes(lab):
    lab.write("prompts/system.txt", "Be brief.")
    lab("init")
    lab("freeze")


def shown(seconds):
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.1f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} µs"


def figure(what, value, unit, most=None, least=None):
    verdict = ""
    if most or least:
        met = value <= most if least is None else value >= least
        target = f"at most {most}" if least is None else f"at least {least}"
        verdict = f" ({target}: {'met' if met else 'MISSED'})"
    print(f"  {what}: {value:.2f} {unit}{verdict}", flush=True)


def ratio(what, a, b, **target):
    figure(f"{what}, {shown(a)} / {shown(b)}", a / b, "×", **target)


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start
