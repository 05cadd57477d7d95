"""Extractors and dimensions."""

import json

import pytest

from lab import PROMPT, digest

PROFILES = {
    "json": '{"judge": {"t": 0.9090909090909091, "seed": 9007199254740993}, "other": {"t": 5}}',
    "yaml": "judge: {t: 0.9090909090909091, seed: 9007199254740993}\nother: {t: 5}\n",
    "toml": "[judge]\nt = 0.9090909090909091\nseed = 9007199254740993\n[other]\nt = 5\n",
}


@pytest.mark.parametrize("kind", PROFILES)
def test_only_the_selected_profile_counts_down_to_its_last_digit(lab, kind):
    lab.write("profiles", PROFILES[kind])
    lab.freeze({"path": "profiles", "extractor": f"{kind}:/judge"})
    for old, new, drifts in (
        ("5}", "6}", False),
        ("= 5", "= 6", False),
        ("091", "092", True),
        ("993", "992", True),
    ):
        lab.write("profiles", PROFILES[kind].replace(old, new))
        assert list(lab.findings()) == [("drift", "profiles")] * drifts
    lab.write("profiles", "{{")
    assert "profiles:" in lab.findings()["extractor-failed", "profiles"]["detail"]


def test_events_keep_the_raw_digest_beside_the_extracted_one(lab):
    lab.write("prompt.txt", PROMPT)
    lab.freeze({"path": "prompt.txt", "extractor": "text"})
    crlf = "\ufeff" + PROMPT.replace("\n", "\r\n")
    lab.write("prompt.txt", crlf)
    assert lab.run()["attribution"] == "valid"
    blob = lab.json("log", "last")[-1]["body"]["raw_digests"][0]
    [(raw,)] = lab.sql(f"SELECT bytes FROM blobs WHERE digest = '{blob}'")
    assert json.loads(raw) == {"prompt.txt": digest(crlf)}


def test_a_command_can_be_an_extractor_and_joined_checks_know_it(lab):
    custom = ["--extractor", 'head=head -n "$RUNLOCK_ARGUMENT"']
    lab.write("notes", "kept\nloose\n")
    lab("freeze", lab.spec({"path": "notes", "extractor": "head:1"}), *custom)
    assert list(lab.findings()) == [("extractor-missing", "notes")]
    assert list(lab.findings("--extractor", "head=exit 3")) == [("extractor-failed", "notes")]
    lab.write("notes", (lab / "notes").read_text() + "more\n")
    assert lab.run("runlock checkpoint", *custom)["attribution"] == "valid"


def test_a_declared_dimension_must_be_observed_and_all_sources_agree(lab):
    lab.freeze(dimensions={"model": "a"}, observe={"model": {"env": "MODEL"}})
    assert lab.findings(env={"MODEL": "a"}) == {}
    assert "$MODEL is not set" in lab.findings()["dimension-drift", "model"]["detail"]
    found = lab.findings("--observe", "model=a", env={"MODEL": "b"})
    assert found["dimension-drift", "model"]["observed"] == "b"


def test_a_dependencys_revision_is_read_from_its_manifest(lab):
    rule = {"file": "requirements.txt", "match": r"^sdk==(\S+)$"}
    lab.freeze(dimensions={"sdk": "1.4.2"}, observe={"sdk": rule})
    for text, passes in (
        ("x==1\r\nsdk==1.4.2\r\n", True),
        ("sdk==1.4.2\nsdk==2\n", False),
        ("", False),
    ):
        lab.write("requirements.txt", text)
        assert list(lab.findings()) == [("dimension-drift", "sdk")] * (not passes)


def test_a_command_is_asked_afresh_at_every_check(lab):
    lab.freeze(dimensions={"model": "a"})
    lab.write("now.json", '{"model": "a"}')
    assert ("dimension-drift", None) in lab.findings("--observe-with", "false")
    run = lab.run("sed -i s/a/b/ now.json", "--observe-with", "cat now.json", status=122)
    assert run["reason"] == "the postflight failed (dimension-drift model)"
