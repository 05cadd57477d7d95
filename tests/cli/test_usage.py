import re

import pytest

from lab import uninstrumented


def commands(lab):
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", lab("--help").out, re.MULTILINE)


def test_every_command_has_help_with_examples_and_is_in_the_manual(lab):
    manual = lab("manual").out
    assert len(commands(lab)) > 30
    for name in commands(lab):
        assert f"runlock {name}" in lab(*name.split(), "--help").out.split("Examples:")[1]
        assert f".SS \\&runlock {name}" in manual


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("", 2, "name a command"),
        ("verfy", 2, "did you mean 'verify'"),
        ("verify --lok x", 2, "did you mean '--lock'"),
        ("runs --limit many", 2, "whole number"),
        ("runs --since yesterday", 2, "is not a time"),
        ("run true", 125, "put -- before the command"),
        ("run --label arm -- true", 125, "NAME=VALUE"),
        ("run --cache always -- true", 125, "unknown cache mode"),
        ("show ffff", 2, "has no run ffff"),
    ],
)
def test_bad_usage_says_what_to_do(frozen, words, status, message):
    assert message in frozen(*words.split(), status=status).err


def test_output_that_cannot_be_written_is_a_failure(frozen):
    assert "standard output" in frozen.sh("sh", "-c", "runlock log > /dev/full", status=3).err


def test_completion_offers_commands_and_options(lab):
    def offered(line):
        script = f"""source <(runlock completion bash); COMP_WORDS=({line})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _runlock; echo "${{COMPREPLY[@]}}" """
        return lab.sh("bash", "-c", script).out.split()

    assert offered("runlock cache ex") == ["exec", "explain", "export"]
    assert offered("runlock run --cu") == ["--custody"]
    lab.write("_runlock", lab("completion", "zsh").out)
    script = (
        "compadd() { print -- $@ }; words=(runlock anchor ''); CURRENT=3; f() { . ./_runlock }; f"
    )
    assert lab.sh("zsh", "-fc", script).out.split() == ["--", "stamp", "upgrade", "verify"]


@uninstrumented
def test_commands_that_need_no_network_load_no_curl_and_share_sqlite(frozen):
    loaded = frozen("run", "--", "true", env={"LD_DEBUG": "files"}).err
    assert "libsqlite3.so" in loaded
    assert "libcurl" not in loaded and "libarchive" not in loaded
