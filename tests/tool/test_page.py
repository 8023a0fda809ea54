"""The page that `--html` writes, in Chromium."""

import pytest

from .commands import COUNTER_SUITE, EXAMPLES, ROOT, run, write

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_the_page_shows_why_full_coverage_is_weak(tmp_path, visit):
    path = tmp_path / "page.html"
    run("grade", EXAMPLES / "test_full_coverage.py", "--html", path)
    page = visit(path)
    assert page.locator(".gauge b").all_inner_texts() == [
        "100%",
        "33.3%",
        "100%",
        "62.5%",
        "74.5%",
        "6%",
    ]
    assert page.locator(".note", has_text="Never decides the result: len(stores)").is_visible()
    lesson = (ROOT / "docs" / "lesson.md").read_text(encoding="utf-8")
    assert (EXAMPLES / "test_full_coverage.py").read_text() in lesson and "| 62.5% |" in lesson
    line = page.locator("summary.line", has_text="self._turn = 0")
    assert line.locator("i").nth(1).inner_text() == "○"
    line.click()
    assert page.locator("details[open] .tests").inner_text().endswith("reset_board_can_be_played")
    assert page.locator(".note", has_text="Mutant survives: self._turn = 1").is_visible()
    page.locator(".note a", has_text="reset-keeps-turn").click()
    assert "board.reset_board()" in page.locator("details:has(:target)").inner_text()

    background = "getComputedStyle(document.body).backgroundColor"
    dark = visit(path, width=360, color_scheme="dark")
    assert dark.evaluate(background) != page.evaluate(background)


@pytest.mark.slow
def test_a_long_matrix_keeps_its_headings_and_text_stays_text(tmp_path, visit):
    more = f"""
import pytest
@pytest.mark.parametrize("name", [f"{MARKUP}{{n}}" for n in range(300)])
def test_many(name): assert MoveCounter().count() == 0
def test_wrong(): raise ValueError("</pre>{MARKUP}")
"""
    write(tmp_path, {"test_a.py": COUNTER_SUITE + more})
    run("grade", tmp_path, "--no-mutation", "--html", tmp_path / "page.html")
    page = visit(tmp_path / "page.html", width=400)
    assert page.locator("img").count() == 0
    assert page.locator("pre", has_text=f"ValueError: </pre>{MARKUP}").is_visible()
    assert page.locator(".matrix tbody tr").count() == 301
    page.locator(".scroll").evaluate("box => box.scrollTo(1e5, 1e5)")
    frame, heading, name = (
        page.locator(selector).last.bounding_box() for selector in (".scroll", "thead", "tbody th")
    )
    assert abs(heading["y"] - frame["y"]) < 3 and abs(name["x"] - frame["x"]) < 3
