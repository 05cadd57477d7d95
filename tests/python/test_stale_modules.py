"""A process that still runs the code that a file held before."""

import pytest


@pytest.mark.parametrize("bytecode", ["", "1"])
@pytest.mark.parametrize(
    "edit", ["TONE = 'b'\ndef judge(): return 1", "TONE = 'a'\ndef judge(): return 22"]
)
def test_a_module_that_was_edited_since_its_import_refuses_the_run(lab, edit, bytecode):
    lab.write("judge.py", "TONE = 'a'\ndef judge(): return 1")
    lab.spec("judge.py")
    lab.python(
        """
        import importlib, pathlib, sys, time, pytest
        import judge
        time.sleep(0.02)
        pathlib.Path("judge.py").write_text(sys.argv[1] + "\\n")
        import runlock
        runlock.freeze()
        with pytest.raises(runlock.Refused, match="module judge was imported before"):
            runlock.start()
        importlib.reload(judge)
        pathlib.Path("judge.py").touch()
        runlock.start()
    """,
        edit,
        env={"PYTHONDONTWRITEBYTECODE": bytecode},
    )
    assert lab.attributions() == ["refused", "valid"]


@pytest.mark.parametrize(
    "source",
    [
        "import abc\nclass J(abc.ABC):\n    def tone(self): return 'old'",
        "class J:\n    @staticmethod\n    def tone(): return 'old'",
        "class J:\n    tone = 'old'",
        "TONE: str = 'old'",
        "TONES = {'judge': 'old'}",
        "def judge(tone='old'): return tone",
        "def judge(*, tone='old'): return tone",
    ],
)
def test_each_kind_of_edit_is_noticed_and_no_change_that_the_module_makes_itself(lab, source):
    lab.spec("judge.py")
    own = "\nSEEN = {'calls': 0}\nSEEN['calls'] += 1\nLOG = ['a']\nLOG.append('b')\n"
    script = """
        import pathlib, sys, runlock
        pathlib.Path("judge.py").write_text(sys.argv[1])
        import judge
        pathlib.Path("judge.py").write_text(sys.argv[2])
        runlock.freeze(bump=True)
        with runlock.run():
            pass
    """
    for edited in (source, source.replace("old", "newer")):
        texts = source + own, edited + own
        lab.python(script, *texts, env={"PYTHONDONTWRITEBYTECODE": "1"}, status=None)
    assert lab.attributions() == ["valid", "refused"]
