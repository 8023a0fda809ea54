import pytest
from lexicon import Lexicon


@pytest.fixture
def lexicon():
    return Lexicon()
