"""`audit --since` and `--accept`: which mutants a change gets, and which stay accepted."""

import ast
import random
import subprocess
import textwrap

import pytest

from bugkata.audit import accepted, branch, reverts, settings
from bugkata.audit.plan import Selection, make_plan
from bugkata.support.problem import Problem

from .commands import write

SHOP = """\
def postage(total):
    if total >= 100:
        return 0
    return 4


def tax(total):
    return total // 5
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@localhost", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder, files):
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "--initial-branch=main")
    git(folder, "add", "--all")
    git(folder, "commit", "-m", "Change")


def planned(now, before=None):
    change = (
        None
        if before is None
        else branch.BranchChange("main", "", {"m.py": textwrap.dedent(before)})
    )
    return make_plan({"m.py": textwrap.dedent(now)}, True, change=change)


def undone(now, before):
    edits = [edit for edit in planned(now, before).edits if edit.origin == "revert"]
    return {edit.name: edit.apply(textwrap.dedent(now)) for edit in edits}


def test_a_change_is_what_the_branch_did_with_what_is_not_committed(tmp_path):
    commit(tmp_path, {f"app/{name}.py": SHOP + f"# {name}\n" for name in ("a", "b", "c", "moved")})
    git(tmp_path, "branch", "work")
    commit(tmp_path, {"app/a.py": "only_on_main = 1\n"})
    git(tmp_path, "switch", "work")
    git(tmp_path, "mv", "app/moved.py", "app/é new.py")
    commit(tmp_path, {"app/é new.py": SHOP + "# renamed\n", "app/added.py": "x = 1\n"})
    write(tmp_path, {"app/b.py": "edited = 1\n", "app/untracked.py": "x = 2\n"})
    write(tmp_path, {"app/c.py": (SHOP + "# c\n").replace("\n", "\r\n").encode()})
    sources = {path.name: path.read_text() for path in (tmp_path / "app").iterdir()}
    assert branch.read(tmp_path / "app", "main", sources, sources).before == {
        "b.py": SHOP + "# b\n",
        "é new.py": SHOP + "# moved\n",
        "added.py": "",
        "untracked.py": "",
    }


def since_main(folder, before, after):
    """Commit some files, and plan the change to others, which is not even staged."""
    commit(folder, before)
    for name in before.keys() - after.keys():
        (folder / name).unlink()
    write(folder, after)
    return make_plan(after, True, change=branch.read(folder, "main", after, after))


CART = """\
LIMIT = 60 * 60
class Cart:
    def __init__(self):
        self.n = 0
    def label(self, most):
        return f"{self.n} of {min(most, LIMIT)}" + "n"
"""
RENAMED_CART = """\
SECONDS: int = 3600
class Cart:
    def __init__(self) -> None:
        self.count = 0
    def label(self, cap: int):
        'Say how full it is.'
        return (
            f"{self.count} of {min(cap, SECONDS)}" + "n"
        )
"""
POSTAGE, TAX = (f"{function}\n" for function in SHOP.split("\n\n\n"))


@pytest.mark.parametrize(
    "after",
    [
        {"shipping.py": SHOP, "cart.py": CART},
        {"m.py": TAX + POSTAGE, "cart.py": CART},
        {"m.py": POSTAGE, "cart.py": CART + TAX.replace("tax", "vat")},
        {"m.py": SHOP.replace("tax(total)", "tax(n)").replace("total //", "n //"), "cart.py": CART},
        {"m.py": SHOP, "cart.py": RENAMED_CART},
    ],
    ids=["a file moves", "functions swap", "a function moves", "a parameter", "names and layout"],
)
def test_code_that_is_only_moved_or_renamed_has_nothing_to_mutate(tmp_path, after):
    assert since_main(tmp_path, {"m.py": SHOP, "cart.py": CART}, after).edits == []


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("3600", "3000", "SECONDS"),
        ("min(", "max(", "Cart.label"),
        ('+ "n"', '+ "count"', "Cart.label"),
    ],
)
def test_a_change_is_undone_although_it_comes_with_new_names(tmp_path, old, new, name):
    now = RENAMED_CART.replace(old, new)
    plan = since_main(tmp_path, {"m.py": CART}, {"m.py": now})
    [revert] = [edit for edit in plan.edits if edit.origin == "revert"]
    names = {}
    exec(revert.apply(now), names)
    assert revert.name == f"{name}__revert_1"
    assert names["Cart"]().label(9999) == "0 of 3600n"


@pytest.mark.parametrize(
    ("old", "new", "is_the_same"),
    [
        ("return a < 0", "return 0 > a", True),
        ("return a.size >= b", "return b <= a.size", True),
        ("return len(a) == 2", "return 2 == len(a)", True),
        ("return 1 if a else 2", "return 2 if not a else 1", True),
        ("if a: b(1)\n  else: b(2)", "if not a: b(2)\n  else: b(1)", True),
        ("return a < b", "return a > b", False),
        ("return a < 0", "return 0 >= a", False),
        ("return a.pop() < a.pop()", "return a.pop() > a.pop()", False),
        ("if a: b(1)\n  else: b(2)", "if not a: b(1)\n  else: b(2)", False),
    ],
)
def test_a_condition_that_is_only_turned_round_has_not_changed(old, new, is_the_same):
    before, now = (f"def f(a, b):\n  {body}\n" for body in (old, new))
    assert (planned(now, before).edits == []) == is_the_same


def test_a_function_that_moves_to_another_file_and_changes_is_undone_there(tmp_path):
    now = CART + TAX.replace("// 5", "/ 5")
    plan = since_main(tmp_path, {"m.py": SHOP, "cart.py": CART}, {"m.py": POSTAGE, "cart.py": now})
    [revert] = [edit for edit in plan.edits if edit.origin == "revert"]
    assert (revert.file, revert.apply(now)) == ("cart.py", CART + TAX)


@pytest.mark.parametrize(
    ("body", "effects"),
    [
        ("mail.send(a); SEEN[a] = 1; config.last = a", {"mail.send", "SEEN", "config.last"}),
        ("global count; count += 1", {"count"}),
        ("helper(a)", {"notify"}),
        ("b = []; b.append(a); a.size = max(a); print(b); return mail.address(a)", set()),
    ],
)
def test_the_effects_of_a_function_are_those_outside_it(body, effects):
    tree = ast.parse(f"def f(a): {body}\ndef helper(a): notify(a)\ndef other(): mail.close()")
    assert reverts.effects(tree, "f") == effects


def test_a_copy_of_a_function_is_new_code():
    assert planned(SHOP + TAX.replace("tax", "vat"), SHOP).edits


def test_a_constant_is_undone_but_not_a_version():
    before = "__version__ = '1'\nA = 1; B = 2\nclass C:\n    D: int = 3\n"
    now = before.replace("'1'", "'2'").replace("B = 2", "B = 5").replace("3", "4")
    assert undone(now, before) == {
        "B__revert_1": now.replace("5", "2"),
        "C.D__revert_1": now.replace("4", "3"),
    }


@pytest.mark.parametrize("shards", [2, 3, 50])
def test_shards_share_out_the_mutants_exactly_and_an_edit_elsewhere_moves_none(shards):
    def shares(source):
        plans = [
            make_plan({"m.py": source}, True, Selection(shard=k + 1, shards=shards))
            for k in range(shards)
        ]
        return [[edit.name for edit in plan.edits] for plan in plans]

    dealt = shares(SHOP)
    assert sorted(name for own in dealt for name in own) == sorted(
        edit.name for edit in planned(SHOP).edits
    )
    assert max(map(len, dealt)) - min(map(len, dealt)) <= 2
    assert [[name for name in own if name[:2] == "x_"] for own in shares(CART + SHOP)] == dealt


@pytest.mark.parametrize(
    ("function", "lines"), [("Cart", {4, 6}), ("Cart.label", {6}), ("label", {6}), ("LIMIT", {1})]
)
def test_one_function_or_class_can_be_chosen(function, lines):
    plan = make_plan({"m.py": CART + SHOP}, True, Selection(function))
    assert {edit.line(CART + SHOP) for edit in plan.edits} == lines


def test_a_missing_repository_or_commit_is_named(tmp_path):
    with pytest.raises(Problem, match="needs a git repository"):
        branch.read(tmp_path, "main", {}, {})
    commit(tmp_path, {"m.py": SHOP})
    for ref in ("origin/main", "--all", ""):
        with pytest.raises(Problem, match=f"knows no commit '{ref}'.*fetch-depth"):
            branch.read(tmp_path, ref, {}, {})


def test_only_changed_lines_are_mutated_and_the_function_is_undone():
    before = SHOP.replace(">=", ">")
    assert {edit.line(SHOP) for edit in planned(SHOP, before).edits} == {2}
    assert undone(SHOP, before) == {"postage__revert_1": before}


def test_a_deleted_line_has_no_mutant_but_is_put_back():
    before = SHOP.replace("    return total", "    total += 1\n    return total")
    assert [edit.apply(SHOP) for edit in planned(SHOP, before).edits] == [before]


@pytest.mark.parametrize(
    "before",
    [
        "",
        "def postage(:",
        SHOP.replace("total // 5", "(total\n        // 5)  # A fifth."),
        SHOP.replace("def tax(total):", 'def tax(total):\n    """A fifth."""'),
    ],
)
def test_a_function_that_is_new_or_only_looks_different_is_not_undone(before):
    assert undone(SHOP, before) == {}


def test_a_setter_is_undone_with_its_own_earlier_version():
    now = """\
        class A:
            @property
            def size(self): return 1
            @size.deleter
            def size(self): pass
            @size.setter
            def size(self, n): self.n = abs(n)
    """
    before = """\
        class A:
          @property
          def size(self): return 1
          @size.setter
          def size(self, n): self.n = n
    """
    [text] = undone(now, before).values()
    assert text.endswith("pass\n    @size.setter\n    def size(self, n):\n        self.n = n\n")


def test_what_the_old_function_needs_comes_back_with_it():
    before = """\
        import math, os
        _STEP = math.floor(2.5)
        def _double(n): return n * _STEP
        class A:
            def size(self): return _double(3)
    """
    [text] = undone("class A:\n    def size(self): return 7\n", before).values()
    names = {}
    exec(text, names)
    assert names["A"]().size() == 6


def test_a_pragma_exempts_mutants_and_they_are_counted():
    now = SHOP.replace("100:", "100:  # pragma: no mutate")
    now = now.replace("tax(total):", "tax(total):  # pragma: no mutate block")
    file = planned(now).files["m.py"]
    assert {edit.line(now) for edit in file.edits} == {3, 4}
    assert sorted(edit.line(now) for edit in file.exempt) == [2, 2, 8, 8]
    changed = planned(now, now.replace("// 5", "// 6")).files["m.py"]
    assert (changed.edits, len(changed.exempt)) == ([], 3)


def accept_all(source, tmp_path, before=None):
    first = planned(source, before)
    return accepted.updated([], first, first.edits, tmp_path)


def not_accepted(entries, source, before=None):
    later = planned(source, before)
    matched = accepted.match(entries, later, later.edits)
    return [edit for edit in later.edits if edit not in matched]


def test_an_entry_survives_edits_elsewhere_but_not_one_of_its_own_line(tmp_path):
    entries = accept_all(SHOP, tmp_path)
    moved = "def first(): pass\n" + SHOP.replace("    if", "    total += 1\n    if")
    moved = moved.replace("return 4", "return  4  # Euros.").replace("// 5", "// 7")
    assert {edit.line(moved) for edit in not_accepted(entries, moved)} == {3, 10}


def test_a_new_copy_of_an_accepted_line_is_not_accepted(tmp_path):
    entries = accept_all(SHOP, tmp_path)
    twice = SHOP.replace("    if", "    if total:\n        return 4\n    if")
    for before in (None, SHOP):
        assert [edit.new for edit in not_accepted(entries, twice, before)].count("5") == 1


def test_a_gap_can_be_accepted_although_an_equal_line_has_not_changed(tmp_path):
    twice = SHOP.replace("    if", "    if total:\n        return 4\n    if")
    assert not_accepted(accept_all(twice, tmp_path, SHOP), twice, SHOP) == []


def test_accepting_one_untested_change_does_not_accept_the_next(tmp_path):
    before = SHOP.replace("    return total", "    total += 1\n    return total")
    entries = accept_all(SHOP, tmp_path, before)
    assert not_accepted(entries, "# Moved.\n" + SHOP, before) == []
    assert "revert" in [e.origin for e in not_accepted(entries, SHOP.replace("5", "6"), before)]


def test_accepting_again_keeps_reasons_and_drops_only_what_is_known_to_be_stale(tmp_path):
    write(tmp_path, {"other.py": ""})
    whole = planned(SHOP)
    killed, *alive = accept_all(SHOP, tmp_path)
    alive = [entry._replace(reason="It is rounded anyway.") for entry in alive]
    other, gone = (
        killed._replace(key=killed.key._replace(file=f)) for f in ("other.py", "gone.py")
    )
    entries = [killed, *alive, other, gone]
    assert accepted.updated(entries, whole, whole.edits[1:], tmp_path) == [*alive, other]
    part = planned(SHOP, SHOP + "# A comment.\n")
    assert accepted.updated(entries, part, [], tmp_path) == [killed, *alive, other]


def test_the_entry_of_an_untested_change_is_dropped_once_its_function_changes(tmp_path):
    before = SHOP.replace("    return total", "    total += 1\n    return total")
    entries = accept_all(SHOP, tmp_path, before)
    assert accepted.updated(entries, planned(SHOP), [], tmp_path) == entries != []
    assert accepted.updated(entries, planned(SHOP.replace("5", "6")), [], tmp_path) == []


def test_any_text_comes_back_from_the_file(tmp_path):
    rng, file = random.Random(1), tmp_path / "accepted.toml"
    letters = "a \"'\\\n\t\x00\x7f\x85é😀#[]="
    texts = ["".join(rng.choices(letters, k=rng.randrange(6))) for _ in range(300)]
    entries = [accepted.AcceptedGap(accepted.Key("m.py", "f", text, text), text) for text in texts]
    accepted.write(file, entries)
    assert accepted.read(file) == entries


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("format_version = 2", "upgrade bugkata"),
        ("format_version = 1\n<<<<<<< HEAD", "not valid TOML.*line 2"),
        ("format_version = 1\n[[survivor]]\nfile = 'm.py'", "survivor 1: the field 'function'"),
    ],
)
def test_a_damaged_file_of_accepted_survivors_is_refused(tmp_path, text, advice):
    with pytest.raises(Problem, match=advice):
        accepted.read(write(tmp_path, {"a.toml": text}) / "a.toml")


def test_settings_count_from_their_own_folder(tmp_path):
    table = '[tool.bugkata]\npaths = "src"\ntests = ["t/a.py::test_a[x//y]"]\naccepted = "ok.toml"'
    write(tmp_path, {"pyproject.toml": table, "src/m.py": "", "t/a.py": ""})
    assert settings.find(tmp_path / "src/m.py") == settings.AuditSettings(
        paths=[tmp_path / "src"],
        tests=[f"{tmp_path / 't/a.py'}::test_a[x//y]"],
        accepted=tmp_path / "ok.toml",
    )


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("path = 'src'", "'path' is unknown. The fields are: paths, tests"),
        ("paths = ['gone']", "'paths' names gone, which is not in"),
        ("exclude = [1]", "'exclude' must be a list in which each entry is text"),
        ("memory_mb = '1 GB'", "'memory_mb' must be a number above 0"),
        ("test_seconds = nan", "'test_seconds' must be a number above 0"),
        ("paths = [", "not valid TOML"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, line, advice):
    with pytest.raises(Problem, match=advice):
        settings.find(write(tmp_path, {"pyproject.toml": f"[tool.bugkata]\n{line}"}))
