"""`check` in a kata without scenarios, where the reference suite runs on the learner's code."""

import json

import pytest

from .commands import report, write

FIXED = """\
def step(x):
    return x + 2

def save(path, x):
    path.write_text(str(x))

def show(x):
    print(x)

def spare():
    return 1
"""
SECRET = "the quick brown fox"
KATA = {
    "kata.toml": """
        format_version = 1
        name = "walk"
        title = "Walk"
        module = "walk"
        [rules]
        step = "A step adds two."
        save = "It writes the number."
        show = "It prints the number."
    """,
    "fixed.py": FIXED,
    "SPEC.md": "step save show",
    "skeleton.py": "",
    "bugs/bugs.toml": """
        format_version = 1
        [[bug]]
        id = "saves-nothing"
        rule = "save"
        origin = "inherited"
        title = "Nothing is saved."
        old = "str(x)"
        new = "''"
        hints = ["Read the file."]
        witness = "save(tmp_path / 'a', 1); assert (tmp_path / 'a').read_text() == '1'"
    """,
    "tests/test_walk.py": f"""
        from walk import save, show, step
        def test_far():  # {SECRET}
            x = 0
            for _ in range(20):
                x = step(x)
            assert x == 40
        def test_save(tmp_path):
            save(tmp_path / "x", 7)
            assert (tmp_path / "x").read_text() == "7"
        def test_show(capsys):
            show(7)
            assert capsys.readouterr().out == "7\\n"
    """,
}


@pytest.fixture
def check(tmp_path):
    def check(old="", new="", status=1, **beside):
        write(tmp_path / "kata", KATA)
        files = {f"{name}.py": text for name, text in beside.items()}
        write(tmp_path / "own", files | {"walk.py": FIXED.replace(old, new, 1)})
        return report("check", "own/walk.py", "--kata=./kata", cwd=tmp_path, status=status)

    return check


def rules(result):
    return [finding["rule"] for finding in result["findings"]]


def test_correct_code_may_use_its_own_helpers_and_what_nothing_checks_is_named(check):
    result = check("x + 2", "x + __import__('aid').TWO", status=0, aid="TWO = 2", conftest="1 / 0")
    assert result["unexamined"] == ["spare"]


def test_files_count(check):
    result = check("str(x)", "''")
    assert (result["remaining"], rules(result)) == (["saves-nothing"], ["save"])


@pytest.mark.slow
def test_each_failing_test_is_a_finding(check):
    wrong = FIXED.replace("x + 2", "x + 3").replace("print(x)", "pass")
    result = check(FIXED, wrong)
    assert (result["remaining"], rules(result)) == ([], ["step", "show"])


@pytest.mark.slow
def test_a_test_that_the_code_skips_has_not_passed(check):
    assert rules(check("print(x)", "__import__('pytest').skip()")) == ["show"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["return text", "raise ValueError(text)", "raise type(text, (OSError,), {})"]
)
def test_the_code_cannot_show_a_private_test(check, how):
    result = check("return x + 2", f"text = open('test_walk.py').read(); {how}")
    assert rules(result) == ["step"] and SECRET not in json.dumps(result)


def test_code_that_switches_the_tests_off_is_not_correct(check):
    hook = (
        "import pytest\npytest.Function.runtest = lambda self: None\ndef step(x): pass\ndef _(x):"
    )
    assert "changes pytest" in check("def step(x):", hook)["message"]
