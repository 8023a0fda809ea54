"""Usage: python -m benchmarks.gate [NUMBER]...

Twenty changes of the kinds that pull requests bring, each put through `audit --since --fail-on-new`
on itsdangerous. They were written for this benchmark, and are not that project's own history.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from benchmarks.audit import LIBRARY_FOLDER, unpack
from bugkata.support import files

ENCODING, SIGNER, TIMED, URL_SAFE = (
    f"src/itsdangerous/{name}.py" for name in ("encoding", "signer", "timed", "url_safe")
)
ENCODING_TESTS = "tests/test_itsdangerous/test_encoding.py"
TIMED_TESTS = "tests/test_itsdangerous/test_timed.py"
ALL_CODE = "src/itsdangerous/*.py"


class Change(NamedTuple):
    title: str
    should_pass: bool
    edits: list[tuple[str, str, str]]
    """A pattern of files, a text in them, and what replaces it. An empty text means their end."""
    moved: tuple[str, str] | None = None


GUARD = "    if num < 0:\n        raise ValueError('num is negative')\n\n    return _int_to_bytes("
GUARD_TEST = (
    "\ndef test_negative():\n    with pytest.raises(ValueError):\n        int_to_bytes(-1)\n"
)
FEATURE = "\ndef fits(num: int) -> bool:\n    return num < 256\n"
FEATURE_TEST = (
    "\ndef test_fits():\n    from itsdangerous.encoding import fits\n"
    "    assert fits(255) and not fits(256)\n"
)
MAKE_KEYS = """\
    if isinstance(secret_key, (str, bytes)):
        return [want_bytes(secret_key)]

    return [want_bytes(s) for s in secret_key]  # pyright: ignore
"""
ONE_RETURN = """\
    keys = [secret_key] if isinstance(secret_key, (str, bytes)) else secret_key
    return list(map(want_bytes, keys))
"""
PADDING = '    string += b"=" * (-len(string) % 4)\n'
PADDING_HELPER = '\ndef _padded(data):\n    return data + b"=" * (-len(data) % 4)\n'

CHANGES = [
    Change(
        "Release: version, changelog and a docstring",
        True,
        [
            ("pyproject.toml", '"2.2.0"', '"2.2.1"'),
            ("CHANGES.rst", "Version 2.2.0", "Version 2.2.1"),
            (SIGNER, "Signs the given string.", "Sign a string."),
        ],
    ),
    Change("Change annotations", True, [(ALL_CODE, "str | bytes", "t.AnyStr")]),
    Change(
        "Reformat a call",
        True,
        [
            (
                SIGNER,
                "hmac.new(secret_key, digestmod",
                "hmac.new(\n                secret_key, digestmod",
            )
        ],
    ),
    Change(
        "Rename local variables", True, [(TIMED, "ts_int", "seconds"), (TIMED, "ts_dt", "date")]
    ),
    Change(
        "Rename a function everywhere",
        True,
        [(pattern, "want_bytes", "to_bytes") for pattern in (ALL_CODE, "tests/*/*.py")],
    ),
    Change("Rename an attribute", True, [(ALL_CODE, "secret_keys", "keyring")]),
    Change(
        "Move a module",
        True,
        [(pattern, ".encoding import", ".codec import") for pattern in (ALL_CODE, "tests/*/*.py")],
        moved=(ENCODING, "src/itsdangerous/codec.py"),
    ),
    Change("Rewrite a function", True, [(SIGNER, MAKE_KEYS, ONE_RETURN)]),
    Change(
        "Extract a helper",
        True,
        [(ENCODING, PADDING, "    string = _padded(string)\n"), (ENCODING, "", PADDING_HELPER)],
    ),
    Change(
        "Rewrite a condition that reads the clock", True, [(TIMED, "if age < 0:", "if 0 > age:")]
    ),
    Change("Reword an error", True, [(SIGNER, "Unknown key derivation method", "No such method")]),
    Change(
        "Add logging",
        True,
        [
            (URL_SAFE, "import zlib\n", "import logging\nimport zlib\n"),
            (URL_SAFE, "", "\nlog = logging.getLogger(__name__)\n"),
            (
                URL_SAFE,
                "json = compressed\n",
                "json = compressed\n            log.debug('Small')\n",
            ),
        ],
    ),
    Change(
        "Add a function, with a test",
        True,
        [(ENCODING, "", FEATURE), (ENCODING_TESTS, "", FEATURE_TEST)],
    ),
    Change(
        "Fix a bug, with a test",
        True,
        [(ENCODING, "    return _int_to_bytes(", GUARD), (ENCODING_TESTS, "", GUARD_TEST)],
    ),
    Change("Rename tests", True, [(ENCODING_TESTS, "def test_", "def test_encoding_")]),
    Change("Add a function, with no test", False, [(ENCODING, "", FEATURE)]),
    Change("Fix a bug, with no test", False, [(TIMED, "if age > max_age:", "if age >= max_age:")]),
    Change(
        "Change a default, with no test",
        False,
        [(SIGNER, ': str = "django-concat"', ': str = "hmac"')],
    ),
    Change(
        "Weaken an assertion",
        False,
        [(ENCODING_TESTS, "assert enc == expect", "assert enc is not None")],
    ),
    Change(
        "Skip a test",
        False,
        [
            (
                TIMED_TESTS,
                "    def test_future_age",
                "    @pytest.mark.skip\n    def test_future_age",
            )
        ],
    ),
]


def _git(*arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def _apply(change: Change) -> None:
    for pattern, old, new in change.edits:
        texts = {path: files.read_text(path) for path in Path().glob(pattern)}
        assert any(old in text for text in texts.values()), old
        for path, text in texts.items():
            files.write(path, text.replace(old, new) if old else text + new)
    if change.moved:
        Path(change.moved[0]).rename(change.moved[1])


def _is_judged_rightly(number: int, change: Change) -> bool:
    _apply(change)
    gate = ["audit", "--since=HEAD", "--fail-on-new", "--format=json"]
    done = subprocess.run([sys.executable, "-m", "bugkata", *gate], capture_output=True, text=True)
    report, is_right = json.loads(done.stdout), done.returncode == int(not change.should_pass)
    total = report["mutation"]["total"] if report["mutation"] else report["message"]
    verdict = "" if is_right else ", NOT AS EXPECTED"
    print(
        f"{number:2} {change.title}: exit {done.returncode}, {total} mutants{verdict}", flush=True
    )
    for gap in [] if is_right else report["survivors"]:
        print(f"     {gap['kind']}, {gap['miss']}: {' '.join(gap['edit'].split())}", flush=True)
    _git("reset", "--hard")
    _git("clean", "--force")
    return is_right


def main(chosen: list[str]) -> None:
    with tempfile.TemporaryDirectory() as name, chdir(root := unpack("itsdangerous", Path(name))):
        os.environ["XDG_CACHE_HOME"] = str(Path(name, "cache"))
        os.environ["PYTHONPATH"] = f"{root / 'src'}{os.pathsep}{LIBRARY_FOLDER}"
        for words in (["init"], ["add", "--all"], ["commit", "--message=Before"]):
            _git(*words)
        numbers = list(map(int, chosen)) or range(1, len(CHANGES) + 1)
        right = sum(_is_judged_rightly(number, CHANGES[number - 1]) for number in numbers)
    print(f"{right} of {len(numbers)} as expected")


if __name__ == "__main__":
    main(sys.argv[1:])
