"""`bugkata audit` beside `mutmut run` on real packages: the time of a first run, and the kills.

The packages are fetched from PyPI into build/. Each tool gets a fresh copy and an empty cache.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.plain import mutmut_results
from bugkata.isolate.system import cores

_DOWNLOADS = Path(__file__).resolve().parents[1] / "build" / "packages"
_TARGET = 2


class Package(NamedTuple):
    name: str
    version: str
    module: str
    suite: str


PACKAGES = [
    Package("toolz", "1.2.0", "toolz/dicttoolz.py", "toolz/tests/test_dicttoolz.py"),
    Package("boltons", "26.2.0", "boltons/mathutils.py", "tests/test_mathutils.py"),
]


class Timing(NamedTuple):
    seconds: float
    cpu: float
    """The CPU time of all its processes, which a busy machine changes less."""
    killed: dict[str, bool]


def _unpack(package: Package, folder: Path) -> Path:
    stem = f"{package.name}-{package.version}"
    if not (archive := _DOWNLOADS / f"{stem}.tar.gz").exists():
        wanted = [f"--no-binary={package.name}", f"{package.name}=={package.version}"]
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", f"--dest={_DOWNLOADS}"]
        subprocess.run([*pip, *wanted], check=True, capture_output=True)
    with tarfile.open(archive) as files:
        files.extractall(folder, filter="data")
    return folder / stem


def _timed(root: Path, *arguments: str) -> tuple[float, float, str]:
    # Only this project's developers have xdist, and loading it would slow mutmut down.
    plugins = "-p no:xdist -p no:xdist.looponfail"
    cache = str(root.parent / "cache")
    environment = {**os.environ, "PYTEST_ADDOPTS": plugins, "XDG_CACHE_HOME": cache}
    started, cpu = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=root, env=environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        sys.exit(done.stdout[-2000:] + done.stderr[-2000:])
    return time.perf_counter() - started, sum(os.times()[2:4]) - cpu, done.stdout


def with_mutmut(package: Package) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        root = _unpack(package, Path(name))
        settings = {
            "source_paths": [package.module.partition("/")[0]],
            "only_mutate": [package.module],
            "pytest_add_cli_args_test_selection": [package.suite],
        }
        with (root / "pyproject.toml").open("a", encoding="utf-8") as file:
            file.write("\n[tool.mutmut]\n")
            file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        seconds, cpu, _ = _timed(root, "mutmut", "run", f"--max-children={cores()}")
        results = mutmut_results(root)
    return Timing(seconds, cpu, {name.rpartition(".")[2]: k for name, k in results.items()})


def with_audit(package: Package, *options: str) -> Timing:
    with tempfile.TemporaryDirectory() as name:
        root = _unpack(package, Path(name))
        command = ["audit", package.module, package.suite, f"--jobs={cores()}", "--format=json"]
        seconds, cpu, output = _timed(root, "bugkata", *command, *options)
    report = json.loads(output)
    killed = {each["id"]: True for each in report["killed"]}
    return Timing(seconds, cpu, killed | {each["id"]: False for each in report["survivors"]})


def compare(package: Package) -> None:
    plain = with_mutmut(package)
    print(f"\n{package.name} {package.version}, {package.module}")
    print(f"  {'mutmut run':<22}{_row(plain)}")
    for options in (["--mutmut-only"], []):
        ours = with_audit(package, *options)
        ratios = f"{plain.seconds / ours.seconds:.1f}x as fast, {plain.cpu / ours.cpu:.1f}x by CPU"
        print(f"  {' '.join(['audit', *options]):<22}{_row(ours)}  {ratios} (target {_TARGET}x)")
        own = {name: killed for name, killed in ours.killed.items() if "__mutmut_" in name}
        for name in sorted({name for name, _ in own.items() ^ plain.killed.items()}):
            print(f"    differs: {name}, mutmut {plain.killed.get(name)}, audit {own.get(name)}")


def _row(timing: Timing) -> str:
    kills = f"{sum(timing.killed.values())} of {len(timing.killed)} killed"
    return f"{timing.seconds:6.1f} s, {timing.cpu:6.1f} s of CPU, {kills}"


def main() -> None:
    for package in PACKAGES:
        compare(package)


if __name__ == "__main__":
    main()
