"""Usage: python -m benchmarks.audit [PACKAGE | PROJECT | fermut | scale | reuse-NAME]...

NAME is `itsdangerous` or `generated`.

`bugkata audit` beside `mutmut run` on whole packages from PyPI, which are fetched into build/.
Each tool gets a fresh copy and an empty cache. A PROJECT is only audited: packaging or flaskr.
`packaging-all` has all its tests. It takes minutes before its first mutant, so it must be named.
"""

import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import Measured, bugkata, timed
from benchmarks.plain import mutmut_results
from bugkata.isolate.system import cores
from bugkata.support import files

_DOWNLOADS = Path(__file__).resolve().parents[1] / "build" / "packages"
_LIBRARIES = (
    "freezegun==1.5.5",
    "pytz==2025.2",
    "flask==3.1.1",
    "pretend==1.0.9",
    "tomli-w==1.2.0",
)
LIBRARY_FOLDER = _DOWNLOADS / f"libraries-{files.digest(*_LIBRARIES)[:8]}"
_FERMUT = "fermut==0.6.1"
_PIP = [sys.executable, "-m", "pip", "--quiet"]


class Package(NamedTuple):
    version: str
    code: str
    tests: str
    change: tuple[str, str, str]
    """A file, some of its text and what replaces that. It changes one function, harmlessly."""


PACKAGES = {
    "itsdangerous": Package(
        "2.2.0",
        "src/itsdangerous",
        "tests",
        ("encoding.py", "-len(string) % 4", "(4 - len(string)) % 4"),
    ),
    "schedule": Package(
        "1.2.2",
        "schedule",
        "test_schedule.py",
        ("__init__.py", "if not self.jobs:", "if len(self.jobs) == 0:"),
    ),
    "inflection": Package(
        "0.6.1",
        "inflection",
        "test_inflection.py",
        ("__init__.py", "number % 100 in (11, 12, 13)", "11 <= number % 100 <= 13"),
    ),
}


class RealProject(NamedTuple):
    distribution: str
    version: str
    folder: str
    shard: str
    """The share of its mutants that is tried."""
    code: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


REAL_PROJECTS = {
    "packaging": RealProject(
        "packaging", "25.0", ".", "1/4", ("src/packaging/markers.py",), ("tests/test_markers.py",)
    ),
    "packaging-all": RealProject("packaging", "25.0", ".", "1/200"),
    "flaskr": RealProject("flask", "3.1.1", "examples/tutorial", "1/3"),
}


def unpack(name: str, folder: Path, version: str = "") -> Path:
    wanted = f"{name}=={version or PACKAGES[name].version}"
    stem = wanted.replace("==", "-")
    if not (archive := _DOWNLOADS / f"{stem}.tar.gz").exists():
        download = ["download", "--no-deps", f"--no-binary={name}", f"--dest={_DOWNLOADS}"]
        subprocess.run([*_PIP, *download, wanted], check=True, capture_output=True)
    if not LIBRARY_FOLDER.exists():
        install = ["install", f"--target={LIBRARY_FOLDER}", *_LIBRARIES]
        subprocess.run([*_PIP, *install], check=True, capture_output=True)
    with tarfile.open(archive) as contents:
        contents.extractall(folder, filter="data")
    return folder / stem


def _python(*arguments: str) -> None:
    done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])


def _with_mutmut(package: Package) -> tuple[float, dict[str, bool]]:
    settings = {
        "source_paths": [package.code],
        "also_copy": [package.tests],
        "pytest_add_cli_args_test_selection": [package.tests],
    }
    with Path("pyproject.toml").open("a", encoding="utf-8") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    seconds, _ = timed(partial(_python, "mutmut", "run", f"--max-children={cores()}"))
    return seconds, mutmut_results(Path())


def _audit(package: Package, cache: Path, *options: str) -> Measured:
    os.environ["XDG_CACHE_HOME"] = str(cache)
    return bugkata("audit", package.code, package.tests, *options)


def _kills(report: dict[str, list[dict[str, str]]]) -> dict[str, bool]:
    """Name each of mutmut's own mutants as mutmut does."""
    kills = {}
    for group in ("killed", "survivors"):
        for each in (each for each in report[group] if each["origin"] == "mutmut"):
            path = each["file"].removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
            kills[f"{path.replace('/', '.')}.{each['id']}"] = group == "killed"
    return kills


def _change_one_function(package: Package) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost"]
    for words in (["init"], ["add", "--all"], [*identity, "commit", "--message=Before"]):
        subprocess.run(["git", *words], check=True, capture_output=True)
    name, old, new = package.change
    path = Path(package.code, name)
    files.write(path, files.read_text(path).replace(old, new, 1))


def compare(name: str, folder: Path) -> None:
    package = PACKAGES[name]
    os.environ["PYTHONPATH"] = str(LIBRARY_FOLDER)
    with chdir(unpack(name, folder / "mutmut")):
        plain, their_kills = _with_mutmut(package)
    with chdir(root := unpack(name, folder / "audit")):
        os.environ["PYTHONPATH"] += f"{os.pathsep}{root / Path(package.code).parent}"
        pytest = partial(_python, "pytest", "-q", "-pno:cacheprovider", package.tests)
        run = statistics.median(timed(pytest)[0] for _ in range(3))
        first = _audit(package, folder / "cache")
        _change_one_function(package)
        since = _audit(package, folder / "empty", "--since=HEAD")
    ours = _kills(first.output)
    print(f"\n{name} {package.version}: one pytest run {run:.2f} s")
    print(f"  mutmut run: {plain:.1f} s, {len(their_kills)} mutants")
    print(
        f"  audit: {first.seconds:.1f} s, {first.output['mutation']['total']} mutants, "
        f"{first.megabytes:.0f} MB; {plain / first.seconds:.2f} times as fast"
    )
    print(f"  --since, one function: {since.seconds / run:.1f} pytest runs (target at most 15)")
    differences = Counter(
        (mutant.partition("__mutmut_")[0], their_kills.get(mutant), ours.get(mutant))
        for mutant in ours.keys() | their_kills.keys()
        if ours.get(mutant) != their_kills.get(mutant)
    )
    for (function, by_mutmut, by_audit), number in differences.items():
        print(f"  {number} differ in {function}: killed by mutmut {by_mutmut}, by audit {by_audit}")


def real_size(name: str, folder: Path) -> None:
    """Audit a project with no settings, as far as its shard goes. $SHARD names another one."""
    project = REAL_PROJECTS[name]
    shard = os.environ.get("SHARD", project.shard)
    root = unpack(project.distribution, folder, project.version) / project.folder
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, [root / "src", root, LIBRARY_FOLDER]))
    with chdir(root):
        run, _ = timed(partial(_python, "pytest", "-q", "-pno:cacheprovider", *project.tests))
        ours = bugkata("audit", *project.code, *project.tests, f"--shard={shard}")
    tests, mutation = (
        Counter(test["status"] for test in ours.output["tests"]),
        ours.output["mutation"],
    )
    print(f"\n{name} {project.version}: one pytest run {run:.1f} s, tests {dict(tests)}")
    print(
        f"  audit --shard {shard}: {mutation['killed']} of {mutation['total']} mutants killed, "
        f"{ours.seconds:.0f} s ({ours.seconds / run:.0f} pytest runs), {ours.megabytes:.0f} MB"
    )


def fermut(folder: Path) -> None:
    """Time fermut on itsdangerous. It makes other mutants, so verdicts cannot be compared."""
    package, tool = PACKAGES["itsdangerous"], _DOWNLOADS / "fermut"
    if not tool.exists():
        subprocess.run([*_PIP, "install", f"--target={tool}", _FERMUT], check=True)
    common = [f"--tests={package.tests}", f"--python={sys.executable}"]

    def measure_and_mutate() -> None:
        for words in (
            ["coverage", f"--source={package.code}"],
            ["run", package.code, "--no-ty-filter", "--no-fail", "--json=report.json"],
        ):
            subprocess.run([tool / "bin/fermut", *words, *common], check=True, capture_output=True)

    with chdir(unpack("itsdangerous", folder)):
        os.environ["PYTHONPATH"] = f"{LIBRARY_FOLDER}{os.pathsep}src"
        ours = _audit(package, folder / "cache")
        seconds, _ = timed(measure_and_mutate)
        summary = json.loads(Path("report.json").read_bytes())["summary"]
    print(f"\nfermut on itsdangerous: {seconds:.0f} s, {summary['scored']} mutants")
    print(f"  audit: {ours.seconds:.0f} s; {seconds / ours.seconds:.2f} times as fast")


_FUNCTION = '''\
def price{0}(count, member):
    """Give the price of some items."""
    total = count * {0}
    if member:
        # Members pay less.
        total -= 1

    return total


'''
_TEST = "def test_price{0}():\n    assert module.price{0}(3, True) == 3 * {0} - 1\n"
_GENERATED = Package("", "shop", "tests", ("m0.py", "total -= 1", "total = total - 1"))


def _generate(root: Path, modules: int) -> None:
    """Write a package in which each module has 100 lines and a file of tests."""
    files.write(root / "shop" / "__init__.py", "")
    for n in range(modules):
        files.write(root / "shop" / f"m{n}.py", "".join(map(_FUNCTION.format, range(1, 11))))
        tests = "".join(map(_TEST.format, range(1, 11)))
        files.write(root / "tests" / f"test_{n}.py", f"import shop.m{n} as module\n{tests}")


def scale(folder: Path) -> None:
    for modules in (25, 100):
        root = folder / str(modules)
        _generate(root, modules)
        os.environ["XDG_CACHE_HOME"] = str(folder / f"cache{modules}")
        with chdir(root):
            ours = bugkata("audit")
        total = ours.output["mutation"]["total"]
        print(
            f"{modules * 100} lines: {total} mutants, {ours.seconds:.0f} s, "
            f"{1000 * ours.seconds / total:.0f} ms each, {ours.megabytes:.0f} MB"
        )


def reuse(name: str, folder: Path) -> None:
    """Edit a package, and audit all of it again. `generated` has 11,000 lines."""
    if name == "generated":
        root, package = folder / "shop", _GENERATED
        _generate(root, int(os.environ.get("MODULES", "110")))
        files.write(root / "shop" / "gap.py", "def is_large(total):\n    return total > 100\n")
    else:
        root, package = unpack(name, folder), PACKAGES[name]
    os.environ["PYTHONPATH"] = f"{LIBRARY_FOLDER}{os.pathsep}{root / Path(package.code).parent}"
    with chdir(root):
        pytest = partial(_python, "pytest", "-q", "-pno:cacheprovider", package.tests)
        run = statistics.median(timed(pytest)[0] for _ in range(3))
        audit = partial(_audit, package, folder / "cache")
        first = audit()
        print(f"\n{name}: one pytest run {run:.2f} s, the first audit {first.seconds:.1f} s")

        def again(what: str, most_runs: float, *options: str) -> None:
            later = audit(*options)
            mutation = later.output["mutation"]
            print(
                f"  {what}: {later.seconds / run:.1f} runs (target at most {most_runs:.0f}), "
                f"{mutation['reused']} of {mutation['total']} verdicts reused"
            )

        a_fifth = max(first.seconds / run / 5, 8)
        files.write(Path("README.md"), "It has been edited.")
        again("after editing the README", 3)
        gap = next(each for each in first.output["survivors"] if each["kind"] == "logic")
        again("--mutant, for one gap", 4, "--no-cache", f"--mutant={gap['file']}::{gap['id']}")
        _change_one_function(package)
        again("after editing one function", a_fifth)
        tests = min(Path(package.tests).rglob("test_*.py"))
        files.write(tests, f"{files.read_text(tests)}\n\ndef test_added():\n    assert True\n")
        again("after adding one test", a_fifth)


def main(parts: list[str]) -> None:
    known = {name: partial(compare, name) for name in PACKAGES} | {"fermut": fermut, "scale": scale}
    known |= {name: partial(real_size, name) for name in REAL_PROJECTS}
    known |= {f"reuse-{name}": partial(reuse, name) for name in ("itsdangerous", "generated")}
    if not set(parts) <= known.keys():
        sys.exit(__doc__)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Both sides may keep their bytecode.
    # Only this project's developers have these plugins, and loading them would slow mutmut down.
    os.environ["PYTEST_ADDOPTS"] = "-p no:xdist -p no:xdist.looponfail -p no:anyio"
    for part in parts or [name for name in known if name != "packaging-all"]:
        with tempfile.TemporaryDirectory() as name:
            known[part](Path(name))


if __name__ == "__main__":
    main(sys.argv[1:])
