from pathlib import Path

import pytest
from distance import differences, nearest
from lexicon import Lexicon, NotAWord
from speller import main, misspelled

STORY = Path(__file__).parent / "texts" / "story.txt"


def test_case_does_not_matter(lexicon):
    assert "CAT" in lexicon
    assert "cut" not in lexicon


def test_a_word_is_learned(lexicon):
    lexicon.add("Ant")
    assert lexicon.words()[:3] == ["a", "ant", "bat"]


def test_lexicons_share_nothing(lexicon):
    lexicon.add("elk")
    assert "elk" not in Lexicon()


def test_only_letters_are_learned(lexicon):
    with pytest.raises(NotAWord):
        lexicon.add("r2d2")
    assert "r2d2" not in lexicon


def test_differences():
    for one, other, wanted in [("cat", "cat", 0), ("cat", "dog", 3), ("cat", "catch", 2)]:
        assert differences(one, other) == wanted


@pytest.mark.parametrize(
    ("known", "most", "wanted"),
    [
        (["sat", "bat"], 2, ["bat", "sat"]),
        (["bit", "sat"], 2, ["sat", "bit"]),
        (["dog"], 1, []),
        (["bat", "sat"], 1, ["bat"]),
    ],
)
def test_nearest(known, most, wanted):
    assert nearest("cat", known, most) == wanted


def test_at_least_one_is_asked_for():
    with pytest.raises(ValueError, match="at least one"):
        nearest("cat", [], 0)


def test_a_story(lexicon):
    assert misspelled(STORY, lexicon) == [(3, "DOQ"), (3, "xylophone")]


def test_mistakes_are_printed(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: f"{STORY} ")
    main()
    assert capsys.readouterr().out == "3: DOQ -> dog\n3: xylophone -> ?\n"


def test_a_clean_file(monkeypatch, capsys, tmp_path):
    (tmp_path / "clean.txt").write_text("a cat")
    monkeypatch.setattr("builtins.input", lambda prompt: str(tmp_path / "clean.txt"))
    main()
    assert capsys.readouterr().out == "No mistakes\n"
