"""The manylinux wheels, on systems that have no compiler and none of runlock's libraries."""

import os
import re
import shutil
import ssl
import subprocess
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest

from lab import BUILD, PYTHON, ROOT
from manual import Manual, require_promised

DIST, WORK = BUILD / "dist", BUILD / "manylinux"
UV = WORK / "tools/bin/uv"
#: Debian 13, and the oldest release that its archive still serves.
SYSTEMS = ["trixie", "bullseye"]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a tree and enter it")


@pytest.fixture(autouse=True)
def without_the_build(monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin:/usr/sbin")
    monkeypatch.delenv("PYTHONPATH")


def system_tree(release):
    """With a Python of conda-forge in /opt/python, and the wheels to install."""
    tree = BUILD / "systems" / release
    if not (tree / "opt/done").exists():
        shutil.rmtree(tree, ignore_errors=True)
        sites = subprocess.check_output(
            ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Release: bookworm"], text=True
        )
        subprocess.run(
            [
                "debootstrap",
                "--variant=minbase",
                "--include=ca-certificates",
                release,
                tree,
                sites.split()[0],
            ],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        shutil.copytree(WORK / "3.11", tree / "opt/python", symlinks=True)
        wanted = ROOT / "examples/tutorial/requirements.txt"
        subprocess.run(
            [PYTHON, "-m", "pip", "download", "-q", "-r", wanted, "-d", tree / "opt/wheels"],
            check=True,
        )
        (tree / "opt/done").touch()
    for source in (UV, *DIST.glob("*cp311*.whl")):
        shutil.copy(source, tree / "opt/wheels")
    shutil.rmtree(tree / "home/user", ignore_errors=True)
    shutil.copytree(ROOT / "examples", tree / "home/user/examples")
    subprocess.run(["chown", "-R", "61001", tree / "home/user"], check=True)
    return tree


def inside(lab, tree, script, **options):
    user = "env -i HOME=/home/user PATH=/home/user/venv/bin:/usr/bin:/bin bash -ec"
    enter = f'mount -t proc proc "$0/proc"; exec chroot --userspec=61001:61001 "$0" {user} "cd; $1"'
    return lab.sh("unshare", "--mount", "sh", "-ec", enter, tree, script, **options)


INSTALLERS = {"pip": "pip install -q", "uv": "/opt/wheels/uv pip install -q --python venv"}


@as_root
@pytest.mark.parametrize("installer", INSTALLERS)
@pytest.mark.parametrize("release", SYSTEMS)
def test_an_ordinary_user_installs_it_and_follows_the_tutorial(lab, release, installer):
    tree = system_tree(release)
    install = f"{INSTALLERS[installer]} --no-index --find-links /opt/wheels runlock openai"
    inside(lab, tree, f"test ! -e /usr/bin/cc; /opt/python/bin/python -m venv venv; {install}")
    require_promised(Manual(ROOT), inside(lab, tree, Manual(ROOT).tutorial_script()).out)
    inside(
        lab,
        tree,
        "cd examples/evaluation; runlock freeze;"
        "runlock run --custody -- python harness/evaluate.py",
    )


class Hello(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()


@as_root
@pytest.mark.parametrize(
    "place", ["etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt", None]
)
def test_its_libcurl_finds_the_hosts_authorities(lab, place):
    tree = system_tree("trixie")
    lab.sh(
        *"openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test".split(),
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    )
    for old in tree.glob("etc/**/ca-[bc]*.crt"):
        old.unlink()
    if place:
        (tree / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(lab / "cert", tree / place)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab / "cert", lab / "key")
    with HTTPServer(("127.0.0.1", 0), Hello) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        ask = "import sys, urllib.request as u; u.urlopen(sys.argv[1])"
        inside(
            lab,
            tree,
            f"""/opt/python/bin/python -m venv --without-pip venv
            {INSTALLERS["uv"]} /opt/wheels/runlock*; cd examples/evaluation; runlock freeze
            runlock run --gateway --upstream a=https://127.0.0.1:{server.server_port} \\
              --upstream-id a=b -- python -c '{ask}' {{gateway}}/a/hello""",
            status=0 if place else 1,
        )
        server.shutdown()


def installed(lab, python, *packages):
    lab.sh(UV, "venv", "-q", "--python", python, "venv")
    wheel = ["--no-index", "--find-links", DIST, "--only-binary", ":all:", "runlock"]
    for words in (wheel, packages) if packages else [wheel]:
        lab.sh(UV, "pip", "install", "-q", "--python", "venv", *words)
    return {"PATH": f"{lab.root}/venv/bin:/usr/bin:/bin", "HOME": str(lab.root)}


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14", "3.15"])
def test_each_later_python_of_conda_follows_the_tutorial(lab, version):
    env = installed(
        lab, WORK / version / "bin/python", "-r", ROOT / "examples/tutorial/requirements.txt"
    )
    require_promised(
        Manual(ROOT), lab.sh("bash", "-ec", Manual(ROOT).tutorial_script(), cwd=ROOT, env=env).out
    )
    lab.sh(
        "python",
        "-c",
        "import runlock; assert runlock.Ledger().runs()",
        cwd=lab / "support-eval",
        env=env,
    )


BESIDE = """
import os, runlock, sqlite3, subprocess, pandas

def count(reader):
    return pandas.read_sql("SELECT count(*) AS n FROM cache_entries", reader).n[0]

def pay(run, tag):
    assert all(run.cache.put_many("judge", tag, ((n, bytes(20_000)) for n in range(1000))))

runlock.freeze()
with runlock.run() as run:
    path = ".runlock/ledger.db"
    for turn in range(3):
        pay(run, f"turn {turn}")
        reader = sqlite3.connect(path)
        assert count(reader) == 1000 * (turn + 1)
        reader.close()
        subprocess.run(["runlock", "runs"], check=True)
    reader = sqlite3.connect(path, isolation_level=None)
    reader.execute("BEGIN")
    assert count(reader) == 3000
    for turn in range(4):
        pay(run, f"during a read {turn}")
        if os.fork() == 0:
            os._exit(0)
    assert count(reader) == 3000
del run
subprocess.run("runlock run -- true", shell=True, check=True)
assert reader.execute("PRAGMA quick_check").fetchall() == [("ok",)] and count(reader) == 3000
reader.execute("COMMIT")
assert count(reader) == 7000 and len(pandas.read_sql("SELECT id FROM runs", reader)) == 2
reader.close()
assert len({line.split()[-1] for line in open("/proc/self/maps") if "libsqlite3" in line}) == 2
"""


def test_pythons_own_sqlite_opens_and_closes_the_ledger_in_mid_run(lab):
    [pandas] = re.findall("^pandas==.*", (ROOT / "tests/requirements.txt").read_text(), re.M)
    env = installed(lab, "/usr/bin/python3", pandas)
    lab.spec()
    lab.sh("python", "-c", BESIDE, env=env)
    assert lab.json("audit", env=env)["entries"] == 7000


def test_it_has_its_tag_and_its_licences(lab):
    for wheel in DIST.glob("*cp311*.whl"):
        assert '"manylinux_2_2' in lab.sh(WORK / "tools/bin/auditwheel", "show", wheel).out
        names = " ".join(zipfile.ZipFile(wheel).namelist())
    assert all(f"licenses/{name}/" in names for name in ("libcurl", "openssl", "re2", "libarchive"))


def test_the_command_runs_on_glibc_2_28(lab):
    """No whole system of that age is at hand, so it is started by that glibc's own loader."""
    installed(lab, "/usr/bin/python3")
    [glibc] = WORK.glob("libraries/x86_64-*/sysroot/lib64")
    command = lab / "venv/bin/runlock"
    old = [
        glibc / "ld-linux-x86-64.so.2",
        "--library-path",
        f"{glibc}:{WORK}/libraries/lib",
        command,
    ]
    lab.sh(*old, "freeze", lab.spec())
    done = lab.sh(
        *old, "run", "--custody", "--gateway", "--", "sh", "-c", "pwd; ls -l /proc/self/fd/"
    )
    assert "ledger.db-custody/" in done.out and ".lease" in done.out
