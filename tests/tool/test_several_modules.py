"""A learner's commands on a kata of two modules that has no scenarios."""

import pytest

from .commands import report, run, write

KATA = {
    "kata.toml": """
        format_version = 1
        name = "till"
        title = "Till"
        module = "till"
        fixed = "fixed"
        [rules]
        total = "total() adds the tax to the prices."
        tax = "tax() is a fifth of the amount."
        """,
    "SPEC.md": "# Till\n\n## Left open\n\nThe wording of errors.\n\n## More\n\nNothing.\n",
    "skeleton.py": "from till import total\n\ndef test_empty():\n    assert total([]) == 0\n",
    "fixed/till.py": """\
        from taxes import tax

        def total(prices):
            return sum(prices) + tax(sum(prices))

        def save(name):
            open(name, "w").close()
            return name
        """,
    "fixed/taxes.py": "def tax(amount):\n    return amount // 5\n",
    "tests/test_till.py": """
        from taxes import tax
        from till import total

        def test_tax(): assert tax(20) == 4
        def test_total(): assert total([10, 10]) == 24
        """,
    "bugs/bugs.toml": """
        format_version = 1
        [[bug]]
        id = "quarter"
        rule = "tax"
        origin = "misreading"
        inherited = true
        title = "The tax is a quarter."
        old = "// 5"
        new = "// 4"
        hints = ["Try 20."]
        witness = "assert tax(20) == 4"
        """,
}
TESTS = """
    from till import save, total

    def test_twenty(): assert total([20]) == 24
    def test_wrong(): assert save("saved") == ""
    """


@pytest.fixture
def kata(tmp_path):
    return write(tmp_path / "kata", KATA)


@pytest.mark.slow
def test_a_workspace_from_red_to_finished(kata, tmp_path, visit):
    here = tmp_path / "work"
    assert "till.py, taxes.py" in run("start", kata, here).stdout
    write(here, {"test_more.py": TESTS})
    result = report("grade", "--no-mutation", "--feedback=full", "--html=page.html", cwd=here)
    progress, [bug] = result["progress"], result["bugs"]
    assert ("taxes.py", 2) in zip(progress["suspect_files"], progress["suspects"], strict=True)
    assert "total([20]) gives 25 where the rules give 24." in progress["evidence"]
    assert (bug["file"], bug["line"]) == ("taxes.py", 2)
    assert not (here / "saved").exists()
    page = visit(here / "page.html")
    assert "amount // 4" in page.inner_text('[id="own-taxes.py-2"]')
    assert "amount // 5" in page.inner_text('[id="line-taxes.py-2"]')
    assert report("check", here / "taxes.py", status=1)["remaining"] == [None]

    write(here, {"taxes.py": KATA["fixed/taxes.py"]})
    assert report("grade", "--no-mutation", cwd=here)["progress"]["finished"]
    said = run("check", here).stdout
    assert said.startswith("Your code passes the instructor's") and "Nothing examined save" in said


def test_a_handout_has_every_module_and_says_what_is_left_open(kata, tmp_path):
    run("start", kata, here := tmp_path / "handout", "--handout")
    assert (here / "taxes.py").read_text() == "def tax(amount):\n    return amount // 4\n"
    readme = (here / "README.md").read_text()
    assert "The wording of errors." in readme and "Nothing." not in readme
    assert "source = till, taxes" in (here / ".coveragerc").read_text()
