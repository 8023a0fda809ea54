"""The course file, the roster, and the sums that they lead to."""

import csv
import dataclasses
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bugkata.classroom.course import read_course
from bugkata.classroom.intake.download import Download, Submission
from bugkata.classroom.marking.result import BugOutcome, Result
from bugkata.classroom.reports import gradebook
from bugkata.classroom.reports.output import Output
from bugkata.classroom.roster import enrol, read_roster
from bugkata.classroom.rubric import Rubric
from bugkata.kata import manifest
from bugkata.support.feedback import Feedback
from bugkata.support.problem import Problem

from .classes import PRIVATE_BUG, WORKSHEET_HEADER
from .commands import snapshot, write

CANVAS = """\
Student,ID,SIS User ID,SIS Login ID,Section,Lab (77)
    Points Possible,,,,,20.00
"Un, Élève",1001,s1,un,A,
"Two, Learner",1002,s2,two,B,3.00
"Student, Test",1009,,,A,
"""
MOODLE = f"""{WORKSHEET_HEADER}\
Participant 5,Élève Un,un@example.org,Submitted for grading - 2 days late,,20.00,Yes,-,-,
Participant 6,Learner Two,two@example.org,No submission,,20.00,Yes,-,-,
"""
GERMAN_TEAMS = """\
ID;Vollständiger Name;E-Mail;Status;Gruppe;Bewertung;Bestwertung;Änderbar;Abgabe;Bewertet
Teilnehmer/in5;Élève Un;un@example.org;Abgegeben;Gruppe A;;20,00;Ja;-;-
Teilnehmer/in6;Learner Two;two@example.org;Abgegeben;Gruppe A;7,50;20,00;Ja;-;-
Teilnehmer/in7;Learner Three;three@example.org;Keine;Gruppe B;;20,00;Ja;-;-
"""


def roster_of(folder, text, encoding="utf-8"):
    return read_roster(write(folder, {"r.csv": text.encode(encoding)}) / "r.csv")


@pytest.fixture(scope="module")
def kata(tmp_path_factory):
    return manifest.load(
        "move-counter", write(tmp_path_factory.mktemp("b"), {"b.toml": PRIVATE_BUG})
    )


def rubric(folder, kata, text):
    path = write(folder, {"c.toml": f"format_version = 1\n{text}"}) / "c.toml"
    made = Rubric(kata, read_course(path, kata), Feedback.RULES, 100)
    made.validate()
    return made


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("start", ["", "sep=;\r\n", "Marks for the lab\r\n\r\n"])
def test_a_roster_is_read_as_spreadsheets_save_it(tmp_path, encoding, delimiter, start):
    for text, wanted in {CANVAS: ("1001", "Un, Élève"), MOODLE: ("5", "Élève Un")}.items():
        saved = io.StringIO()
        rows = [*csv.reader(io.StringIO(text.replace("1001", "1001.0"))), ["", ""]]
        csv.writer(saved, delimiter=delimiter).writerows(rows)
        found = roster_of(tmp_path, start + saved.getvalue(), encoding)
        assert ((found.people[0].id, found.people[0].name), found.most("lab")) == (wanted, 20)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("PK\3\4", "Save it as CSV"),
        ("a,b\n1,2\n", "is no roster"),
        ("Name,ID,Days late\nUn,1,two\n", "'Un' has 'two' under Days late"),
        (CANVAS.replace("1002", "1001"), "1001 on 2 rows"),
        (CANVAS.replace("1002", "1.0E+03"), "Two, Learner"),
        (MOODLE.replace("20.00", "Good"), "grade type"),
        (WORKSHEET_HEADER, "lists nobody"),
    ],
)
def test_a_bad_roster_is_refused_with_its_cause(tmp_path, text, complaint):
    with pytest.raises(Problem, match=complaint):
        roster_of(tmp_path, text)


STATUSES = {
    "Submitted for grading - 2 days late -  - ": 2,
    "Submitted for grading - 1 hour 5 mins late - Graded - ": 1,
    "Submitted for grading - 3 secs late -  - Extension granted until: 5 May 2026, 9:00 AM": 1,
    "Submitted for grading -  -  - Extension granted until: Monday, 5 May 2026, 9:00 AM": 0,
    "Submitted for grading -  - Graded - ": 0,
    "No submission - Assignment is overdue by: 2 days 1 hour -  - ": 0,
    "Zur Bewertung abgegeben - 2 Tage 3 Stunden zu spät -  - ": 3,
    "Remis pour évaluation - en retard de 2 jours -  - ": 2,
    "Odevzdáno - 4 dny pozdě -  - ": None,
    "Remis pour évaluation -  - Noté - ": 0,
}
HEADINGS = {
    "Participant ": "Identifier,Full name,Status,Grade,Maximum Grade,Changed,Comments",
    "Teilnehmer/in": "ID,Vollständiger Name,Status,Bewertung,Bestwertung,Geändert,Feedback",
    "Participant": "Identifiant,Nom complet,Statut,Note,Note maximale,Modification,Feedback",
    "Osallistuja": "Tunniste,Koko nimi,Tila,Arvosana,Maksimiarvosana,Muokattu,Palaute",
}


@pytest.mark.parametrize("is_blind", [False, True], ids=["named", "blind"])
@pytest.mark.parametrize(("word", "headings"), HEADINGS.items(), ids=HEADINGS)
def test_a_worksheet_says_how_late_each_was_in_any_language(tmp_path, word, headings, is_blind):
    table = [headings.split(",")]
    table += [[f"{word}{n}", f"L {n}", s, "", "20,00", "-", ""] for n, s in enumerate(STATUSES)]
    saved = io.StringIO()
    csv.writer(saved).writerows([row[0], *row[2:]] if is_blind else row for row in table)
    found = roster_of(tmp_path, saved.getvalue())
    assert [person.days_late for person in found.people] == list(STATUSES.values())
    assert (found.people[1].id, found.people[1].name) == ("1", "" if is_blind else "L 1")
    assert found.most("") == 20
    folder = Submission(word.replace("/", "").strip(), "1", "moodle")
    assert not any(each.notes for each in enrol(Download("moodle", [folder], []), found))


def rows(folder, text, *submissions):
    found = Download(submissions[0].platform, list(submissions), [])
    learners = enrol(found, roster_of(folder, text))
    return {each.name: (each.id, bool(each.submission), len(each.notes)) for each in learners}


def test_everyone_on_the_roster_and_everyone_else_gets_a_row(tmp_path):
    sent = [Submission("un", "1001", "canvas"), Submission("guest", "4", "canvas")]
    assert rows(tmp_path, CANVAS, *sent) == {
        "Un, Élève": ("1001", True, 0),
        "Two, Learner": ("1002", False, 0),
        "guest": ("4", True, 1),
    }


def test_a_team_s_id_is_not_taken_for_a_learner_s(tmp_path):
    assert rows(tmp_path, GERMAN_TEAMS, Submission("Gruppe A", "7", "moodle")) == {
        "Élève Un": ("5", True, 0),
        "Learner Two": ("6", True, 0),
        "Learner Three": ("7", False, 0),
    }


def test_a_folder_with_a_learner_s_id_and_another_name_is_noted(tmp_path):
    sent = [Submission("Somebody", "5", "moodle"), Submission("Participant", "6", "moodle")]
    assert rows(tmp_path, MOODLE, *sent) == {
        "Élève Un": ("5", True, 1),
        "Learner Two": ("6", True, 0),
    }


def test_another_platform_s_learners_match_by_login_or_name_and_never_by_number(tmp_path):
    sent = [Submission("two", "two.zip", "folder"), Submission("Élève Un", "1002", "moodle")]
    assert [each[1:] for each in rows(tmp_path, CANVAS, *sent).values()] == [(True, 0)] * 2
    with pytest.raises(Problem, match="same assignment"):
        rows(tmp_path, CANVAS, Submission("Somebody", "1002", "moodle"))


PLAIN = "Name,ID\nLearner One,501\nLearner Two,502\nLearner Three,503\n"


def owners(folder, text, *submissions):
    """Give each submission's name with the id of the person who gets its mark."""
    found = Download(submissions[0].platform, list(submissions), [])
    learners = [learner for learner in enrol(found, roster_of(folder, text)) if learner.submission]
    return {row.submission.student: row.person and row.person.id for row in learners}


@pytest.mark.parametrize(
    ("platform", "one", "three"),
    [
        ("moodle", "Learner One", "Learner Three"),
        ("brightspace", "Learner One", "Learner Three"),
        ("canvas", "onelearner", "threelearner"),
        ("folder", "learner-one", "learner-three"),
    ],
)
def test_a_platform_s_number_is_not_taken_for_an_id_on_a_plain_list(tmp_path, platform, one, three):
    sent = [(one, "502"), (three, "77"), ("guest", "501")]
    sent = [Submission(name, number, platform) for name, number in sent]
    assert owners(tmp_path, PLAIN, *sent) == {one: "501", three: "503", "guest": None}
    learners = enrol(Download(platform, sent, []), roster_of(tmp_path, PLAIN))
    assert [learner.name for learner in learners if "502" in learner.ids] == ["Learner Two"]
    assert [learner.name for learner in learners if "501" in learner.ids] == ["Learner One"]


def test_a_plain_list_of_the_platform_s_own_ids_matches_by_them(tmp_path):
    sent = [("onelearner", "501"), ("twolearner", "502"), ("nickname", "503")]
    found = owners(tmp_path, PLAIN, *(Submission(name, number, "canvas") for name, number in sent))
    assert found == dict(sent)


def test_a_worksheet_of_another_assignment_gives_nobody_a_classmate_s_mark(tmp_path):
    assert owners(tmp_path, MOODLE, Submission("Learner Two", "5", "moodle")) == {
        "Learner Two": "6"
    }


@pytest.mark.parametrize(
    "text",
    [
        "student,id\nAda Doe,aq12\n",
        "Student ID,Student Name,Section\naq12,Ada Doe,B\n",
        "First name,Last name,ID\nAda,Doe,aq12\n",
    ],
)
def test_a_plain_list_may_have_other_headings_and_any_ids(tmp_path, text):
    assert roster_of(tmp_path, text).platform == "folder"
    assert owners(tmp_path, text, Submission("Ada Doe", "9", "moodle")) == {"Ada Doe": "aq12"}


def test_canvas_does_not_say_how_late_so_the_roster_may(tmp_path):
    roster = roster_of(tmp_path, 'Name,ID,Days late\nA,1,"2,5"\nB,2,\nC,3,\nD,4,0\n')
    sent = [Submission(name, str(n), "canvas", late=n != 3) for n, name in enumerate("abcd", 1)]
    learners = enrol(Download("canvas", sent, []), roster)
    found = [(learner.days_late, learner.is_lateness_unknown) for learner in learners]
    assert found == [(3, False), (1, True), (0, False), (0, False)]


@pytest.mark.parametrize("column", [2, 10], ids=["before the grades", "last"])
def test_a_column_of_days_late_is_no_part_of_moodle_s_worksheet(tmp_path, column):
    rows = [line.split(";") for line in GERMAN_TEAMS.replace(";-\n", ";\n").splitlines()]
    as_downloaded = roster_of(tmp_path, "\n".join(map(";".join, rows)))
    for row, cell in zip(rows, ["Days late", "2", "2", "2"], strict=True):
        row.insert(column, cell)
    found = roster_of(tmp_path, "\n".join(map(";".join, rows)))
    assert [person.days_late for person in found.people] == [2, 2, 2]
    assert (found.header, found.points) == (as_downloaded.header, {5: "20,00"})
    assert found.people[1].cells == as_downloaded.people[1].cells


def test_two_submissions_of_one_learner_are_both_held_back():
    sent = [Submission(name, "3", "canvas") for name in ("hw", "HW")]
    learners = enrol(Download("canvas", sent, []), None)
    assert [each.contested for each in learners] == [True, True]
    assert len({each.page.casefold() for each in learners}) == 2


# The counter has 18 public bugs. The learner catches the private one, and one of the rule reset.
SUMS = {
    "": 10.5,
    'drop = ["reset-keeps-totals"]': 5.6,
    "late_penalty = 50": 5.2,
    "late_penalty_per_day = 10": 7.3,
    "late_penalty = 20\nlate_penalty_per_day = 10": 5.2,
    "late_penalty_per_day = 40": 0,
    'late_penalty = 50\n[[extension]]\nid = 7\nreason = "Was ill."': 10.5,
    'late_penalty = 50\n[[extension]]\nid = 8\nreason = "Was ill."': 5.2,
    "[weights]\ncorrect = 1": 5.2,
    "[weights]\nprivate = 2": round((5.6 + 200) / 3, 1),
    "[weights]\nprivate = 0": 5.6,
    "[weights]\ndefects = 1": 5.2,
    '[[override]]\nid = 7\nscore = 80\nreason = "Upheld."': 80,
}


@pytest.mark.parametrize(("text", "score"), SUMS.items())
def test_the_sum(tmp_path, kata, text, score):
    result = Result(bugs={b: BugOutcome(["t"]) for b in ("secret-redo", "reset-keeps-totals")})
    made = rubric(tmp_path, kata, text)
    assert made.mark(result, 3, ["7"]).score == score


def test_a_part_that_went_over_the_budget_withholds_the_mark_only_if_it_counts(tmp_path, kata):
    result = Result(bugs={"secret-redo": BugOutcome(["t"])}, over_budget=1, unmarked=["defects"])
    marks = [rubric(tmp_path, kata, f"[weights]\ndefects = {n}").mark(result) for n in "01"]
    assert [(each.score, each.counts) for each in marks] == [(5.3, True), (None, False)]


def test_a_rule_s_weight_counts_for_each_of_its_bugs(tmp_path, kata):
    resets = [bug for bug in kata.bugs if bug.rule == "reset"]
    made = rubric(tmp_path, kata, "[rule_weights]\nreset = 3")
    [term] = made.mark(Result(bugs={resets[0].id: BugOutcome(["t"])})).terms
    assert term.share == (3, 19 + 2 * len(resets))
    assert sum(map(made.worth, kata.bugs)) == pytest.approx(100)


MISTAKES = {
    'drop = ["reset-keep-totals"]': "Did you mean 'reset-keeps-totals'",
    "[rule_weights]\nsteal = 2": "'steal', which is no rule",
    "late_penalty = 110": "<= 100.*late_penalty",
    "[weights]\nbugs = nan": "weights.bugs",
    "latepenalty = 1": "unknown field `latepenalty`",
    '[[override]]\nid = "1"\nscore = 5': "missing required field `reason`",
    '[[override]]\nid = 1\nscore = 5\nreason = "a"\n' * 2: "two overrides",
    '[[extension]]\nid = "1"': "missing required field `reason`",
    "[deal]\nbugs = 3": "missing required field `seed`",
    "marking_date = 0027-01-06": "between 1971 and 2999",
    "drop = [": "not valid TOML",
}


@pytest.mark.parametrize(("text", "complaint"), MISTAKES.items(), ids=MISTAKES.values())
def test_a_bad_course_file_is_refused_with_its_cause(tmp_path, kata, text, complaint):
    with pytest.raises(Problem, match=f"c.toml.*{complaint}"):
        rubric(tmp_path, kata, text)


def test_a_weight_on_private_bugs_needs_some(tmp_path, kata):
    with pytest.raises(Problem, match="Put a bug into the code"):
        all_correct = dataclasses.replace(kata, bugs=[b for b in kata.bugs if not b.inherited])
        rubric(tmp_path, all_correct, "[weights]\ndefects = 1")
    with pytest.raises(Problem, match="Give --bugs"):
        rubric(tmp_path, dataclasses.replace(kata, bugs=kata.bugs[:-1]), "[weights]\nprivate = 1")


@given(st.text('=+-@ \t\r\n",a学'))
def test_a_name_is_one_cell_and_no_formula(name):
    [(cell, score)] = csv.reader(io.StringIO(gradebook.as_csv([[gradebook.cell(name), "1"]])[1:]))
    assert score == "1" and (cell == "-" or not cell.lstrip().startswith(tuple("=+-@")))


@pytest.mark.parametrize("mine", ["grades.csv", "feedback/a.html", "feedback", "results"])
def test_files_that_bugkata_did_not_write_are_not_overwritten(tmp_path, mine):
    before = snapshot(
        write(tmp_path, {mine: "mine", "results/x": ""} if mine != "results" else {mine: ""})
    )
    with pytest.raises(Problem, match="would overwrite"):
        Output(tmp_path, {"grades.csv", "feedback/a.html"}, [])
    assert snapshot(tmp_path) == before


def test_stale_pages_go_and_the_instructor_s_files_stay(tmp_path):
    for name in ("feedback/a.html", "feedback/b.html"):
        output = Output(tmp_path, {name}, [])
        output.begin()
        output.write(name, "page")
        output.finish({})
        write(tmp_path, {"feedback/notes.html": "mine"})
    assert sorted(path.name for path in tmp_path.glob("feedback/*")) == ["b.html", "notes.html"]
    with pytest.raises(Problem, match="would overwrite"):
        Output(tmp_path, set(), [tmp_path / "feedback" / "b.html"])


def test_a_report_that_was_edited_is_set_aside(tmp_path):
    for text in ("first", "second"):
        output = Output(tmp_path, {"grades.csv", "review.txt"}, [])
        said = output.begin()
        output.write("grades.csv", text)
        output.write("review.txt", text)
        output.finish({})
        if text == "first":
            write(tmp_path, {"grades.csv": "edited"})
    assert [line.split()[-1] for line in said] == ["grades.kept-1.csv."]
    assert [path.read_text() for path in sorted(tmp_path.glob("grades*"))] == ["second", "edited"]
