"""The formats of an audit, from verdicts that are set here so that no test has to run."""

import json
import re
from pathlib import Path

import click
import pytest

from bugkata.audit import accepted
from bugkata.audit.plan import make_plan
from bugkata.audit.report import audit_result
from bugkata.audit.verdicts import Audit, JudgedMutant
from bugkata.engine import asserted
from bugkata.engine.coverage import Coverage
from bugkata.results.formats import render
from bugkata.source.code import statements_in
from bugkata.source.conditions import conditions_in
from bugkata.suite.project import Project

from .commands import write

SHOP = """\
def unused(n):
    return n + 1 + n


def postage(total, member):
    if total >= 100 or member:
        return 0
    raise ValueError("too little")


def rounded(n):
    return n // 5  # pragma: no mutate
"""
NASTY = "</code><img src=x onerror=alert(1)> ``` 50% \x1b[2J"
LABEL = f"""\
def label(n):
    return [
        '{NASTY}',
        -n,  # pragma: no cover
    ]
"""
ODD_NAME = "a,b:c|`d.py"


def audited(sources, verdict, entries=()):
    """`verdict` gives the fields of each mutant from its edit and line."""
    planned = make_plan(sources, extra=True)
    mutants, coverage, states = [], {}, {}
    for file, its in planned.files.items():
        lines = {edit: edit.line(its.source.text) for edit in its.edits}
        own = [JudgedMutant(edit=e, line=line, **verdict(e, line)) for e, line in lines.items()]
        statements = {each.lineno for each in statements_in(its.source.tree)}
        run = statements - {each.line for each in own if each.miss == "not-reached"}
        first_lines = {3: 2, 4: 2, 5: 2} if file == ODD_NAME else {}
        coverage[file] = Coverage(statements, set(), {n: ["t"] for n in run}, set(), first_lines)
        for number, condition in enumerate(conditions_in(its.source)):
            coverage[file].conditions.append(condition._replace(decided=number == 0))
        unnoticed = [each.line for each in own if not each.killed_by]
        states[file] = asserted.states(coverage[file], lines.values(), unnoticed)
        mutants += own
    project = Project(root=Path.cwd(), path=".", sources=sources, suite=None, excluded=["old.py"])
    vars(project)["python"] = sources
    audit = Audit(project, [], coverage, mutants, states)
    return audit_result(audit, planned, list(entries)), audit, planned


def shop_verdict(edit, line):
    if edit.file == ODD_NAME:
        return {
            "miss": "not-asserted",
            "witness": f"def test_label():\n    '''\n::error::{NASTY}'''",
        }
    if line == 2:
        return {"miss": "not-reached"}
    if line == 8 or edit.new == " > 100":
        return {"miss": "not-triggered"}
    return {"killed_by": "test_shop.py::test_it", "timed_out": line == 7}


@pytest.fixture(scope="module")
def shop():
    return audited({"shop.py": SHOP, ODD_NAME: LABEL}, shop_verdict)


def test_functions_that_run_unchecked_lead_and_those_that_never_run_come_last(shop):
    ranked = [(each["name"], each["state"], each["gaps"]) for each in shop[0].report["functions"]]
    assert ranked == [
        ("label", "unchecked", 4),
        ("postage", "partly-checked", 1),
        ("unused", "not-run", 3),
    ]


def test_timeouts_conditions_and_exemptions_are_counted_apart(shop):
    report = shop[0].report
    file = report["files"]["shop.py"]
    assert (file["mutation"]["killed"], file["mutation"]["timed_out"]) == (3, 1)
    assert [each["line"] for each in report["killed"] if each["timed_out"]] == [7]
    assert (file["coverage"]["condition"], file["undecided"][0]["text"]) == (50, "member")
    assert report["exemptions"] == {
        "accepted": 0,
        "mutants": 2,
        "no_mutate": {"shop.py": [12]},
        "no_cover": {ODD_NAME: [4]},
        "excluded": ["old.py"],
    }


def test_an_accepted_survivor_has_its_reason_and_is_no_gap(shop):
    source = shop[2].files["shop.py"].source
    [edge] = [each.edit for each in shop[1].mutants if each.edit.new == " > 100"]
    entry = accepted.AcceptedGap(accepted.key_of(edge, source), "Nobody spends exactly 100.")
    result, *_ = audited({"shop.py": SHOP}, shop_verdict, [entry])
    report = result.report
    assert [each["accepted"] for each in report["survivors"] if each["line"] == 6] == [entry.reason]
    assert [each["name"] for each in report["functions"]] == ["unused"]
    assert "Exempt: 1 accepted survivor" in render(result, "text")
    assert "DA:6,1" in render(result, "lcov")


def test_the_text_folds_messages_away_and_keeps_a_users_text_harmless(shop):
    short, full = (click.unstyle(render(shop[0], "text", each)) for each in (False, True))
    assert short.startswith("Run, but no change is noticed\n\nlabel (4 gaps, 0 mutants killed)")
    assert "TOO LITTLE" not in short and "TOO LITTLE" in full
    assert "Survivors that are not gaps: 3 in messages." in short
    assert "3 of 14 killed, 1 of them by a timeout" in short
    assert "2 mutants by 'pragma: no mutate' (shop.py:12)" in short
    assert "\\x1b[2J" in short and not re.search(r"(?m)^\s*::", short)


def test_a_report_of_many_gaps_stays_short_and_says_what_it_leaves_out():
    source = "".join(f"def f{n}(x):\n    return x + {n}\n" for n in range(700))
    result, *_ = audited({"m.py": source}, lambda *_: {"miss": "not-asserted"})
    assert "These are 40 of 1400 gaps" in render(result, "text")
    assert render(result, "text", everything=True).count("[not-asserted]") == 1400
    summary = render(result, "markdown")
    assert len(summary) < 65_536 and "no room for the rest" in summary.splitlines()[-1]


def test_markdown_keeps_code_inside_its_fences(shop):
    summary = render(shop[0], "markdown")
    assert "| `` a,b:c\\|`d.py `` | 100% | 0% | 0 of 4 |" in summary
    assert "````diff\n@@ line 3 @@" in summary
    assert "<img" not in re.sub(r"(?s)````.*?````", "", summary)


def test_annotations_are_ranked_escaped_and_placed_from_the_repositorys_root(
    shop, tmp_path, monkeypatch
):
    folder = "app"
    write(tmp_path, {".git/HEAD": "", "app/shop.py": SHOP})
    monkeypatch.chdir(tmp_path / folder)
    lines = render(shop[0]._replace(root=Path.cwd()), "github").split("\n")
    assert lines[0].startswith(f"::warning file={folder}/a%2Cb%3Ac|`d.py,line=3,endLine=3,")
    assert "50%25" in lines[0] and not re.search("[\n\x1b]", "".join(lines))
    assert lines[2].startswith(
        f"::warning file={folder}/shop.py,line=6,endLine=6,col=14,endColumn=16,"
        "title=No test notices a change to postage::"
    )
    assert [line.split()[0] for line in lines] == ["::warning"] * 4 + ["::notice"]


def test_lcov_has_a_line_with_a_gap_as_not_hit(shop):
    assert render(shop[0], "lcov").replace("\n", " ") == (
        f"SF:{ODD_NAME} DA:1,1 DA:2,0 DA:3,0 DA:4,0 LF:4 LH:1 end_of_record "
        "SF:shop.py DA:1,1 DA:2,0 DA:5,1 DA:6,0 DA:7,1 DA:8,1 DA:11,1 DA:12,1 LF:8 LH:6 "
        "end_of_record"
    )


def test_strykers_report_has_every_file_and_ids_that_differ():
    result, *_ = audited({"a.py": SHOP, "b.py": SHOP}, shop_verdict)
    files = json.loads(render(result, "stryker"))["files"]
    mutants = [*files["a.py"]["mutants"], *files["b.py"]["mutants"]]
    assert len({each["id"] for each in mutants}) == len(mutants) == 24
    statuses = {each["status"] for each in mutants}
    assert statuses == {"Killed", "Timeout", "Survived", "NoCoverage", "Ignored"}


@pytest.mark.slow
@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_leads_from_gap_to_gap_and_marks_the_exact_piece(shop, visit, tmp_path, width):
    file = tmp_path / "audit.html"
    file.write_text(render(shop[0], "html"), encoding="utf-8")
    tab = visit(file, width=width)
    assert tab.locator("#file-2-line-6 mark.gap").all_inner_texts() == [">="]
    assert tab.locator("#file-2-line-6 mark.condition").all_inner_texts() == ["member"]
    assert not tab.get_by_text("XXtoo littleXX").first.is_visible()
    assert tab.locator("img").count() == 0

    tab.get_by_role("link", name="Go to the first").click()
    visited = [tab.locator(":target").get_attribute("id")]
    while (link := tab.locator(":target").get_by_role("link", name="next gap")).count():
        link.click()
        visited.append(tab.locator(":target").get_attribute("id"))
    assert visited == ["file-1-line-3", "file-1-line-4", "file-2-line-2", "file-2-line-6"]
    tab.locator("#index").get_by_role("link", name="shop.py").click()
    assert tab.locator(":target").inner_text().count("def postage") == 1
