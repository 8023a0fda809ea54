"""`audit` in a user's own project: its layouts, its confinement, and the results that it keeps."""

import pytest

from bugkata.support import limits
from bugkata.support.problem import Problem

from .commands import report, write

DOUBLE = "def double(n):\n    return n * 2\n"
CHECK = "def test_double():\n    assert double(3) == 6\n"
LAYOUTS = {
    "loaded by path": {
        "scripts/m.py": DOUBLE,
        "tests/test_m.py": "import runpy\n"
        f"double = runpy.run_path('scripts/m.py')['double']\n{CHECK}",
    },
    "a package named build, with data, and a folder beside the project": {
        "../units/three.py": "THREE = 3",
        "pytest.ini": "[pytest]\npythonpath = . ../units",
        "site_gen/__init__.py": "",
        "site_gen/build/__init__.py": DOUBLE,
        "site_gen/build/data.txt": "3",
        "tests/test_m.py": "from importlib.resources import files\n"
        "from site_gen.build import double\nimport three\n"
        f"assert (files('site_gen.build') / 'data.txt').read_text() == '3'\n{CHECK}",
    },
    "its own plugin": {
        "pytest.ini": "[pytest]\naddopts = -p m",
        "m.py": DOUBLE,
        "test_m.py": f"from m import double\n{CHECK}",
    },
    "run in a child": {
        "m.py": DOUBLE,
        "test_m.py": "import subprocess, sys\ndef double(n):\n"
        "    code = f'import m; exit(m.double({n}))'\n"
        f"    return subprocess.run([sys.executable, '-c', code]).returncode\n{CHECK}",
    },
    "looked into": {
        "m.py": DOUBLE,
        "test_m.py": "import inspect\nfrom m import double\n"
        "assert double.__code__.co_argcount == 1\n"
        f"assert 'def double' in inspect.getsource(double)\n{CHECK}",
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_whatever_plain_pytest_runs_is_audited(tmp_path, layout):
    folder = write(tmp_path / "project", {"setup.cfg": ""} | LAYOUTS[layout])
    (folder / "loop").symlink_to("loop")
    result = report("audit", cwd=folder)
    assert (result["mutation"]["killed"], result["survivors"]) == (2, [])
    assert (result["coverage"]["line"], result["coverage"]["branch"]) == (100, 100)


@pytest.mark.parametrize(
    ("earlier", "warnings"),
    [
        ("t = threading.Thread(target=work); t.start(); t.join(); frames.clear(); gc.collect()", 0),
        ("sys.settrace(None)", 1),
    ],
    ids=["a thread's tracer is freed", "tracing is switched off"],
)
def test_no_test_takes_away_the_coverage_of_later_ones(tmp_path, earlier, warnings):
    tests = f"""
        import gc, sys, threading
        from m import double
        frames = []
        def work(): frames.append(sys._getframe())
        def test_earlier(): {earlier}
        def test_double(): assert double(3) == 6
    """
    result = report("audit", cwd=write(tmp_path, {"m.py": DOUBLE, "test_m.py": tests}))
    assert (result["coverage"]["line"], len(result["warnings"])) == (100, warnings)


@pytest.mark.slow
def test_deep_source_is_audited(tmp_path):
    chain = "".join(f"    elif n == -{n}:  # pragma: no mutate\n        pass\n" for n in range(330))
    total = f"    return n{' + n' * 400}  # pragma: no mutate\n"
    source = f"{DOUBLE}def deep(n):\n    if n:\n        pass\n{chain}{total}"
    write(tmp_path, {"m.py": source, "test_m.py": f"from m import double\n{CHECK}"})
    assert report("audit", "--mutmut-only", cwd=tmp_path)["mutation"]["killed"] == 2


def test_a_pytest_that_is_too_old_or_too_new_gets_a_sentence(monkeypatch):
    for version in ("7.4.4", "8.0.2", "10.0.0rc1"):
        monkeypatch.setattr("_pytest.__version__", version)
        with pytest.raises(Problem, match=f"8.1 to 9, and this Python has {version}"):
            limits.require_known_pytest()
