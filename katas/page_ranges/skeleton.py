"""Your tests of page_ranges.py. This skeleton is weak on purpose: it tries no new report."""

from page_ranges import pages


# A regression test, for a bug that has been fixed. Its name and its docstring say where it is from.
def test_report_0_a_range_includes_its_last_page():
    """A user typed "1-4,6-7" and got neither page 4 nor page 7. One short range shows it too."""
    assert pages("1-2", 7) == [1, 2]


# Your turn: write a test for each of the three reports in SPEC.md, and shrink it.
