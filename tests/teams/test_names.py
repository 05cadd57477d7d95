"""A name that could mean a colleague's run, lock or instrument is never taken for it in silence."""

import pytest

from lab import Lab


@pytest.fixture
def pair(tmp_path):
    labs = [Lab(tmp_path / name) for name in ("ours", "theirs")]
    for lab in labs:
        lab.write("runlock.toml", 'sync = "../shared"\nstore = ["files"]')
    return labs


@pytest.mark.parametrize("option", ["resume", "replay"])
def test_last_is_this_worktrees_own_run(pair, option):
    for lab in pair:
        lab.freeze()
    ours, _ = (lab.run("true", "--gateway")["id"] for lab in pair)
    assert pair[0].run("true", "--gateway", f"--{option}", "last")[option] == ours


def test_a_version_that_fits_two_locks_is_an_error_that_lists_both(pair):
    digests = []
    for lab in pair:
        lab.write("prompt.txt", lab.root.name)
        digests.append(lab.freeze(version="v10")[7:19])
    warned = [lab("sync").err for lab in pair][1]
    assert "also has an instrument called judge" in warned
    for words in (["diff", "v10"], ["restore", "v10", "-o", "old"]):
        assert all(digest in pair[1](*words, status=2).err for digest in digests)
    pair[1]("restore", digests[0], "-o", "old")
    assert (pair[1] / "old/prompt.txt").read_text() == "ours"


def test_two_projects_with_one_name_are_noticed_and_two_versions_of_one_are_not(pair):
    ours, theirs = pair
    ours.freeze()
    ours.run()
    theirs.write("prompt.txt", "edited")
    theirs.freeze(version="v2")
    assert "also has" not in theirs("run", "--", "true").err
    theirs.freeze(theirs.write("rubric.md").name, version="v3")
    assert "no file in common" in theirs("run", "--", "true").err
