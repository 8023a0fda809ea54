"""`class` and the autograder, on a kata of several modules."""

import json
import subprocess
import sys
import zipfile

import pytest

from .classes import table
from .commands import report, run, write

PRICES = "def price(age):\n    return 4 if age >= 65 else 10\n\n\ndef spare():\n    return 1\n"
TILL = "from prices import price\n\n\ndef total(ages):\n    return sum(map(price, set(ages)))\n"
RIGHT_TILL = TILL.replace("set(ages)", "ages")
TESTS = """
from prices import price
from till import total

def test_price():
    assert [price(64), price(65)] == [10, 4]

def test_total():
    assert total([30, 30]) == 20
"""
KATA = {
    "kata.toml": """
        format_version = 1
        name = "till"
        title = "Till"
        module = "till"
        fixed = "fixed"
        [rules]
        total = "total() adds up everyone's price."
        price = "From 65 the price is 4, and else 10."
        spare = "spare() gives 1."
    """,
    "fixed/till.py": RIGHT_TILL,
    "fixed/prices.py": PRICES,
    "SPEC.md": "total and price",
    "skeleton.py": "",
    "tests/test_till.py": TESTS,
    "bugs/bugs.toml": """
        format_version = 1
        [[bug]]
        id = "twins-pay-once"
        rule = "total"
        origin = "inherited"
        title = "Twins pay once."
        old = "map(price, ages)"
        new = "map(price, set(ages))"
        hints = ["Try twins."]
        witness = "assert total([30, 30]) == 20"
        [[bug]]
        id = "65-pays-in-full"
        rule = "price"
        origin = "inherited"
        title = "65 pays in full."
        old = ">= 65"
        new = "> 65"
        hints = ["Try the edge."]
        witness = "assert price(65) == 4"
    """,
}
FLAGS = ["--kata=./kata", "--weight-correct=1", "--feedback=full"]

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("sandbox")]


def test_every_module_counts_and_a_missing_one_is_as_it_was_handed_out(tmp_path):
    sent = {
        "both_1_10_till.py": RIGHT_TILL,
        "both_1_11_prices-2.py": PRICES,
        "both_1_12_test_a.py": TESTS,
        "main_2_20_till.py": RIGHT_TILL,
        "main_2_21_test_a.py": TESTS,
        "other_3_30_prices.py": PRICES,
        "other_3_31_test_a.py": "from prices import price\ndef test_it(): assert price(65) == 4",
    }
    write(tmp_path / "kata", KATA)
    write(tmp_path / "class", sent)
    run("class", "class", "--out=out", *FLAGS, cwd=tmp_path)
    both, main, other = rows = table(tmp_path / "out" / "grades.csv")
    assert [(row["defects_fixed"], row["rules_kept"], row["score"]) for row in rows] == [
        ("2", "100", "100"),
        ("1", "50", "75"),
        ("1", "50", "50"),
    ]
    assert "no prices.py" in main["review"] and "no till.py" in other["review"]
    assert "may still be wrong: spare." in (tmp_path / "out" / both["feedback"]).read_text()
    page = (tmp_path / "out" / other["feedback"]).read_text()
    assert "<h3>prices.py</h3>" in page and "at line 5 of till.py" in page


@pytest.mark.parametrize(
    ("till", "remaining"),
    [(RIGHT_TILL, []), (TILL.replace("set(ages)", "{*ages}"), ["twins-pay-once"])],
    ids=["fixed", "reworded"],
)
def test_a_fix_counts_though_a_function_that_it_calls_is_wrong(tmp_path, till, remaining):
    write(tmp_path / "kata", KATA)
    write(tmp_path / "own", {"till.py": till, "prices.py": PRICES.replace("10", "11")})
    result = report("check", "own", "--kata=./kata", "--feedback=full", cwd=tmp_path, status=1)
    assert result["remaining"] == remaining
    assert "price" in [finding["rule"] for finding in result["findings"]]


def test_the_autograder_marks_every_module_against_the_learner_s_deal(tmp_path):
    write(tmp_path / "kata", KATA)
    deal = ["--deal=1", "--weight-defects=1", "--no-mutation"]
    run("gradescope", "--out=a.zip", *FLAGS, *deal, "--seed=w-{id}", cwd=tmp_path)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(tmp_path / "source")
    run("start", "./kata", "submission", "--handout", "--deal=1", "--seed=w-s7", cwd=tmp_path)
    facts = json.dumps({"users": [{"sid": "s7"}]})
    write(tmp_path, {"submission/test_till.py": TESTS, "submission_metadata.json": facts})

    def result():
        autograder = "bugkata.classroom.gradescope.autograder"
        subprocess.run([sys.executable, "-m", autograder, tmp_path], check=True)
        return json.loads((tmp_path / "results" / "results.json").read_text())

    untouched = result()
    assert untouched["score"] == 50 and "Bugs fixed: 0 of 1." in untouched["output"]
    assert untouched["extra_data"]["review"] == []
    write(tmp_path / "submission", {"till.py": RIGHT_TILL, "prices.py": PRICES})
    assert result()["score"] == 100
