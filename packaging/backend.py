"""A PEP 517 backend that builds the module and the command with CMake, on the system's libraries.

It needs nothing from a package index, so a wheel can be built offline.
"""

import base64
import hashlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

PROJECT = Path("CMakeLists.txt").read_text()
VERSION = re.findall(r"project\(runlock VERSION (\S+)", PROJECT)[0]
SUMMARY = re.findall(r'DESCRIPTION "(.*)"', PROJECT)[0]
NAME = f"runlock-{VERSION}"
METADATA = f"""Metadata-Version: 2.1
Name: runlock
Version: {VERSION}
Summary: {SUMMARY}
License: Apache-2.0
Requires-Python: >=3.11
Description-Content-Type: text/markdown

{Path("README.md").read_text()}"""


def compiled_files() -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as build:
        options = [f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_MODULE_LINKER_FLAGS=-s",
                   "-DCMAKE_EXE_LINKER_FLAGS=-s"]
        if subprocess.run(["cmake", "-S", ".", "-B", build, *options]).returncode != 0:
            sys.exit("runlock needs the Debian packages that docs/install.md lists")
        subprocess.run(["cmake", "--build", build, "--parallel", str(os.cpu_count())], check=True)
        files = {f"runlock/{p.name}": p.read_bytes() for p in Path(build).glob("python/runlock/*")}
        return files | {f"{NAME}.data/scripts/runlock": Path(build, "runlock").read_bytes()}


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    tag = f"{python}-{python}-{sysconfig.get_platform().replace('-', '_')}"
    info = f"{NAME}.dist-info"
    description = f"Wheel-Version: 1.0\nGenerator: runlock\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files = compiled_files() | {
        f"{info}/METADATA": METADATA.encode(),
        f"{info}/LICENSE": Path("LICENSE").read_bytes(),
        f"{info}/WHEEL": description.encode(),
    }
    record = "".join(record_line(*file) for file in files.items()) + f"{info}/RECORD,,\n"
    files[f"{info}/RECORD"] = record.encode()
    with zipfile.ZipFile(Path(wheel_directory, f"{NAME}-{tag}.whl"), "w") as wheel:
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            wheel.writestr(member, content, zipfile.ZIP_DEFLATED)
    return f"{NAME}-{tag}.whl"


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "PKG-INFO").write_text(METADATA)
        archive = Path(sdist_directory, f"{NAME}.tar.gz")
        subprocess.run(["git", "archive", f"--prefix={NAME}/", f"--add-file={scratch}/PKG-INFO",
                        f"--output={archive}", "HEAD"], check=True)
    return archive.name
