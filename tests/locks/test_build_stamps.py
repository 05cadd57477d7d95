import os

from lab import BUILD, ROOT

PROJECT = f"""cmake_minimum_required(VERSION 3.25)
project(harness C)
add_executable(runlock::cli IMPORTED)
set_target_properties(runlock::cli PROPERTIES IMPORTED_LOCATION {BUILD}/runlock)
include({ROOT}/cmake/stamp.cmake)
add_executable(harness main.c)
target_link_options(harness PRIVATE -s -Wl,--gc-sections)
runlock_stamp(harness instrument.lock.json)
"""
SOURCE = "int main(void) { return 0; }\n"


def commit(lab):
    lab.write(".gitignore", "build\ninstrument.*\n")
    lab.sh("sh", "-c", "git init -q && git add -A && git commit -qm first")
    return lab.sh("git", "rev-parse", "HEAD").out.strip()


def test_a_binary_built_from_an_edit_that_was_reverted_is_stale(lab):
    lab.write("CMakeLists.txt", PROJECT)
    source = lab.write("main.c", SOURCE)
    revision = commit(lab)
    lab.freeze(
        {"role": "harness-source", "path": "main.c"}, dimensions={"build.vcs.revision": revision}
    )
    lab.sh("cmake", "-B", "build", "-G", "Ninja")
    lab.write("main.c", SOURCE.replace("0", "1"))
    lab.sh("ninja", "-C", "build")
    lab.write("main.c", SOURCE)
    os.utime(source, (1, 1))
    found = lab.findings("--binary", "build/harness")
    assert {kind: f["advisory"] for (kind, _), f in found.items()} == {
        "stale-binary": False,
        "dirty-build": True,
    }
    lab.sh("ninja", "-C", "build")
    assert lab.findings("--binary", "build/harness", "--release") == {}
    lab.sh("build/harness")


def test_a_go_binarys_revision_is_read(lab, tmp_path):
    lab.write("go.mod", "module example.com/harness\ngo 1.19\n")
    lab.write("main.go", "package main\nfunc main() {}\n")
    revision = commit(lab)
    go = {"GOCACHE": str(tmp_path / "go"), "GOPATH": str(tmp_path), "GOPROXY": "off", "GOFLAGS": ""}
    go["GOENV"] = "off"  # The user's settings may turn the revision off.
    lab.sh("go", "build", "-o", "build/clean", env=go)
    lab.write("main.go", "package main\nfunc main() { }\n")
    lab.sh("go", "build", "-o", "build/dirty", env=go)
    lab.freeze("go.mod", dimensions={"build.vcs.revision": revision})
    assert lab.findings("--binary", "build/clean", "--release") == {}
    assert not lab.findings("--binary", "build/dirty", "--release")["dirty-build", "dirty"][
        "advisory"
    ]
    lab.freeze("go.mod", version="v2", dimensions={"build.vcs.revision": "other"})
    drift = lab.findings("--binary", "build/clean")["dimension-drift", "build.vcs.revision"]
    assert drift["observed"] == revision


def test_an_unstamped_binary_gates_only_a_release_and_is_never_run(frozen):
    frozen.write("harness", "#!/bin/sh\ntouch ran\n").chmod(0o755)
    assert frozen.findings("--binary", "harness")["unstamped", "harness"]["advisory"]
    frozen("run", "--binary", "harness", "--release", "--", "./harness", status=121)
    assert not (frozen / "ran").exists()
