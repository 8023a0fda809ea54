"""The JSON fields and exit statuses that the docs promise, seen only through the commands."""

import json

import pytest

from .commands import report, run, write

pytestmark = pytest.mark.slow

COMMON = "format_version status message warnings tests coverage mutation"
TEST = "id status reason misreads"
MUTATION = "total killed survived equivalent score"
MUTANT = "id origin file line function edit"
FIELDS = {
    "ungraded": f"{COMMON} kata score bugs",
    "grade": f"""{COMMON} kata score bugs feedback rules caught known asserted_coverage
        condition_coverage survivors advice progress""",
    "grade tests": TEST,
    "grade bugs": """id rule title caught caught_by unconfirmed miss overlooked_by file line edit
        witness""",
    "grade coverage": "line branch",
    "grade mutation": MUTATION,
    "grade survivors": "id rule file line edit witness",
    "grade advice": "catch_nothing catch_the_same caught_once",
    "grade progress": """finished goal stage ending examined correct defects red step next test
        evidence example hints drawings suspects suspect_lines suspect_files coverage""",
    "grade progress goal": "text fixed total",
    "grade progress defects": "id rule state title caught_by",
    "grade progress coverage": "line branch condition",
    "check": """format_version kata feedback rules correct message inherited remaining
        remaining_by_rule findings unexamined tampering""",
    "check findings": "rule message witness",
    "list": "format_version next katas",
    "list katas": "name title teaches minutes done workspace",
    "history": "format_version kata notes commits defects",
    "history commits": "commit parents subject message light",
    "history defects": "id rule tested_in fixed_in order",
    "unaudited": f"{COMMON} module survivors killed",
    "audit": f"""{COMMON} module interrupted confinement since asserted_coverage origins files
        lines functions exemptions survivors killed refused""",
    "audit tests": TEST,
    "audit coverage": "line branch condition",
    "audit mutation": f"{MUTATION} timed_out reused",
    "audit files shop.py": "coverage asserted_coverage mutation lines undecided",
    "audit lines": "checked unchecked not-run",
    "audit functions": "file name line killed gaps state",
    "audit exemptions": "accepted mutants no_mutate no_cover excluded",
    "audit survivors": f"{MUTANT} kind miss start end witness accepted",
    "audit killed": f"{MUTANT} timed_out killed_by",
}
SHOP = {
    "shop.py": "def is_free(total):\n    return total > 100\n",
    "test_shop.py": "import shop\ndef test_free():\n    assert not shop.is_free(100)\n",
}
FORMATS = ("json", "text", "markdown", "github", "lcov", "stryker", "html")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("contract")


@pytest.fixture(scope="module")
def reports(folder):
    """Each command runs once, and must end with the status that is given here."""
    run("start", "plurals", folder / "kata")
    kata, shop = {"cwd": folder / "kata"}, {"cwd": write(folder / "shop", SHOP)}
    outputs = [f"--output={name}=out/audit.{name}" for name in FORMATS]
    return {
        "ungraded": report("grade", "missing.py", status=2, **kata),
        "grade": report("grade", "--jobs=1", "--min-score=100", status=1, **kata),
        "check": report("check", status=1, **kata),
        "list": report("list", **kata),
        "history": report("history", **kata),
        "unaudited": report("audit", "missing.py", status=2, **shop),
        "audit": report("audit", "--jobs=1", "--fail-on-new", *outputs, status=1, **shop),
    }


@pytest.mark.parametrize("place", FIELDS)
def test_a_report_has_the_fields_that_the_docs_name(reports, place):
    part = reports
    for key in place.split():
        part = part[key][0] if isinstance(part[key], list) else part[key]
    assert set(FIELDS[place].split()) <= part.keys()


def test_every_report_has_its_version(reports):
    assert {each["format_version"] for each in reports.values()} == {1}


def test_one_audit_writes_every_format(reports, folder):
    written = {name: (folder / f"shop/out/audit.{name}").read_text("utf-8") for name in FORMATS}
    assert json.loads(written["json"]) == reports["audit"]
    assert "shop.py:2\n" in written["text"] and "\x1b" not in written["text"]
    assert written["markdown"].startswith("## Audit of `shop`")
    assert written["github"].startswith("::warning file=shop.py,line=2")
    assert "DA:2,0" in written["lcov"]
    assert json.loads(written["stryker"])["files"]["shop.py"]["source"] == SHOP["shop.py"]
    assert written["html"].startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["audit.json"], "takes FORMAT=FILE"),
        (["xml=audit.xml"], "The formats are text, json"),
        (["json=shop.py"], "cannot replace shop.py"),
        (["json=a.txt", "text=./a.txt"], "named twice"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(tmp_path, outputs, message):
    flags = [f"--output={output}" for output in outputs]
    assert message in run("audit", *flags, cwd=write(tmp_path, SHOP), status=2).stderr
    assert (tmp_path / "shop.py").read_text() == SHOP["shop.py"]
