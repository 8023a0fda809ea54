"""Reusing the verdicts of earlier audits, while all that they rest on is unchanged.

The baseline is taken anew each time. Every verdict rests on what its collection used. A kill also
rests on what was used in the run that showed it, and a survivor on what was used in any run.
`run/inputs.py` names those inputs. Here they get values, and only digests of those are stored.
"""

import ast
import contextlib
import hashlib
import os
import sys
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path

import msgspec

from bugkata.engine.baseline import Baseline
from bugkata.engine.misses import Miss
from bugkata.engine.trial import Trial, TrialResult
from bugkata.run import inputs
from bugkata.run.messages import COLLECTION, function_of
from bugkata.source.code import FunctionNode, deep_recursion, parse
from bugkata.source.edit import Edit
from bugkata.suite.project import Project
from bugkata.support import cache as store
from bugkata.support.files import digest

_READ_BY_C = ("TZ", "LANG", "LC_", "PYTHON", "LD_", "DYLD_")
"""The beginnings of the variables that Python and the C library read unseen."""
_SET_BY_A_HOST = ("HOME", "USERPROFILE", "XDG_CACHE_HOME", "TMPDIR", "TEMP", "TMP")
_SET_BY_THE_SHELL = ("_", "OLDPWD", "SHLVL")
_PROSE = (".md", ".rst", ".adoc")


class Explanation(msgspec.Struct, array_like=True):
    miss: Miss | None
    witness: str | None
    is_distinct: bool = False


class _Entry(msgspec.Struct, array_like=True):
    result: TrialResult
    inputs: list[int] | None
    """Places in the list of all names. None stands for those of all runs."""
    seal: str
    explanation: Explanation | None = None
    explanation_seal: str = ""


class _Stored(msgspec.Struct):
    common_seal: str = ""
    names: list[str] = []
    of_all_runs: list[int] = []
    entries: dict[str, _Entry] = {}


class Cache:
    """Without `is_used` it gives nothing, and keeps nothing."""

    def __init__(self, project: Project, baseline: Baseline, is_used: bool) -> None:
        self._baseline, self._is_used = baseline, is_used
        self._name = f"audit of {project.root} {project.path} {project.suite.staged.targets}"
        stored = store.load(self._name, "", _Stored) if is_used else None
        self._stored = stored or _Stored()
        self._values = _Values(project, baseline)
        self._key = cache(self._make_key)
        self._of_all_runs = {self._stored.names[place] for place in self._stored.of_all_runs}
        self._earlier_seal = self._seal_of_all_runs() if self._stored.entries else ""
        if self._earlier_seal not in (entry.seal for entry in self._stored.entries.values()):
            self._of_all_runs = set()
        # The entries for other mutants stay, unless none of them can hold again.
        is_of_use = self._stored.common_seal == self._common_seal if stored else False
        self._kept = dict(self._stored.entries) if is_of_use else {}
        self._places = {name: n for n, name in enumerate(self._stored.names if is_of_use else [])}
        self._saved: dict[Trial, TrialResult] = {}
        """The verdicts that are in `_kept` already."""
        self._last_seal = self._earlier_seal

    def results(self, trials: Iterable[Trial]) -> dict[Trial, TrialResult]:
        """Give the verdicts that still hold."""
        self._saved = {t: e.result for t, e in self._entries(trials).items() if self._holds(e)}
        return dict(self._saved)

    def last_killers(self, trials: Iterable[Trial]) -> dict[Trial, str]:
        results = {trial: entry.result for trial, entry in self._entries(trials).items()}
        return {trial: result.failing[0] for trial, result in results.items() if result.failing}

    def explanations(self, survivors: Iterable[Trial]) -> dict[Trial, Explanation]:
        """Give what was found about the survivors whose tests, and all they run, are the same."""
        return {
            trial: entry.explanation
            for trial, entry in self._entries(survivors).items()
            if entry.explanation and entry.explanation_seal == self._explanation_seal(trial)
        }

    def keep(
        self,
        results: Mapping[Trial, TrialResult],
        explanations: Mapping[Trial, Explanation] | None = None,
    ) -> None:
        """Store these verdicts, beside those on other mutants that may still hold."""
        if not self._is_used:
            return
        self._of_all_runs |= self._baseline.runner.inputs - self._common_inputs
        seal = self._seal_of_all_runs()
        for key, entry in self._kept.items():
            if entry.seal == self._last_seal:
                self._kept[key] = msgspec.structs.replace(entry, seal=seal)
        self._last_seal = seal
        for trial in self._saved.keys() - results.keys():  # The judge has taken it back.
            del self._saved[trial]
            self._kept.pop(self._key(trial), None)
        for trial, result in results.items():
            if self._saved.get(trial) is not result:
                self._kept[self._key(trial)] = self._entry(result)
                self._saved[trial] = result
        for trial, explanation in (explanations or {}).items():
            entry = self._kept[self._key(trial)]
            entry.explanation, entry.explanation_seal = explanation, self._explanation_seal(trial)
        of_all_runs = self._numbered(self._of_all_runs)
        stored = _Stored(self._common_seal, list(self._places), of_all_runs, self._kept)
        store.store(self._name, "", stored)

    def _entry(self, result: TrialResult) -> _Entry:
        short = TrialResult(result.failing[:1], result.timed_out, in_batch=result.in_batch)
        if result.inputs is None:  # What the confinement stops depends on the machine's servers.
            return _Entry(short, None, "never" if result.blocked else self._last_seal)
        names = sorted(result.inputs)
        return _Entry(short, self._numbered(names), self._seal(names))

    def _numbered(self, names: Iterable[str]) -> list[int]:
        return [self._places.setdefault(name, len(self._places)) for name in names]

    def _entries(self, trials: Iterable[Trial]) -> dict[Trial, _Entry]:
        entries = self._stored.entries
        return {t: entries[self._key(t)] for t in trials if entries and self._key(t) in entries}

    def _holds(self, entry: _Entry) -> bool:
        baseline = self._baseline
        for killer in entry.result.failing:
            if killer in baseline.ignored or killer not in baseline.positions:
                return False
        if entry.inputs is None:
            return entry.seal == self._earlier_seal
        return entry.seal == self._seal(self._stored.names[place] for place in entry.inputs)

    def _seal(self, names: Iterable[str]) -> str:
        return digest(self._common_seal, *map(self._values.of, names))

    @cached_property
    def _common_inputs(self) -> set[str]:
        """Give what the collection used. Only its calls of the code under audit were traced."""
        return {*self._baseline.reference.collection_inputs, *self._values.entered(COLLECTION)}

    @cached_property
    def _common_seal(self) -> str:
        staged = self._baseline.suite.staged
        confinement = staged.confinement and staged.confinement[:3]
        settings = repr((staged.path, staged.config, staged.limits, confinement))
        support = self._values.functions(self._values.modules - set(self._baseline.subject.files))
        values = map(self._values.of, sorted(self._common_inputs))
        return digest(_python(), settings, support, *filter(None, values))

    def _seal_of_all_runs(self) -> str:
        baseline = self._baseline
        tests = repr([(key, verdict.status) for key, verdict in baseline.verdicts.items()])
        names = {*self._of_all_runs, *baseline.reference.inputs, inputs.ALL_FUNCTIONS}
        names.update(_named("test", baseline.tests))
        return digest(tests, repr(sorted(baseline.ignored)), self._seal(sorted(names)))

    def _explanation_seal(self, trial: Trial) -> str:
        baseline, edit = self._baseline, trial.edits[0]
        source = baseline.subject.file(edit.file)
        function = source.definition_at(source.line_at(edit.start))
        if not function or f"function {edit.file}::{function.name}" in self._common_inputs:
            return self._code_seal
        tests = baseline.reaching(edit.file, function.lines) & baseline.valid
        return digest(
            self._data_seal, self._seal([*_named("test", tests), *_named("calls", tests)])
        )

    @cached_property
    def _code_seal(self) -> str:
        tests = _named("test", self._baseline.tests)
        return digest(self._data_seal, self._seal([inputs.ALL_FUNCTIONS, *tests]))

    @cached_property
    def _data_seal(self) -> str:
        """Cover the files and the variables that any test uses."""
        return self._seal(sorted(self._baseline.reference.inputs - self._common_inputs))

    def _make_key(self, trial: Trial) -> str:
        return digest(*map(self._place, trial.edits))[:32]

    def _place(self, edit: Edit) -> str:
        """Name an edit so that a change to another function does not rename it."""
        source = self._baseline.subject.file(edit.file)
        function = source.definition_at(source.line_at(edit.start))
        name, start, end = "", 0, len(source.text)
        if function and edit.end <= function.end:
            namesakes = [other.line for other in source.definitions if other.name == function.name]
            name = f"{function.name} {namesakes.index(function.line)}"
            start, end = source.line_start(function.line), function.end
        offsets = f"{edit.start - start} {edit.end - start}"
        return digest(edit.file, name, source.text[start:end], offsets, edit.new)


class _Values:
    """The value that each input has now, as a digest."""

    def __init__(self, project: Project, baseline: Baseline) -> None:
        self._root, self._baseline = project.root, baseline
        self._staged = staged = baseline.suite.staged
        self._cases: dict[str, list[str]] = defaultdict(list)
        for key in baseline.tests:
            self._cases[function_of(key)].append(key)
        self._tests = {test.rpartition("::")[2] for test in self._cases}
        self._test_files = {key.partition("::")[0] for key in baseline.tests} - set(project.sources)
        self._libraries = {"pytest", *sys.stdlib_module_names}
        self._libraries.update(module.name.partition(".")[0] for module in staged.modules.values())
        loaded = {name.removeprefix("module ") for name in baseline.reference.inputs}
        self.modules = {*project.sources, *(loaded & staged.files.keys())}
        """The project's Python files that the tests may run."""
        self.of, self._outline = cache(self._find), cache(self._make_outline)

    def entered(self, key: str) -> set[str]:
        """Give the functions under audit that a test, or the collection, enters on correct code."""
        baseline, trace = self._baseline, self._baseline.traces.get(key)
        if not trace or trace.is_partial or key in baseline.untraced:
            return {inputs.ALL_FUNCTIONS}
        return {
            f"function {file}::{baseline.subject.file(file).name_at(line)}"
            for file, arcs in [*trace.arcs.items(), *trace.shared_arcs.items()]
            for start, line in arcs
            if start < 0 and not baseline.subject.file(file).is_top_level(line)
        }

    def functions(self, files: Iterable[str]) -> str:
        outlines = [(file, self._outline(file).functions) for file in sorted(files)]
        return digest(repr([outline for outline in outlines if outline[1]]))

    def _find(self, name: str) -> str:
        """Give "" for a file of tests in which nothing else is defined."""
        kind, _, subject = name.partition(" ")
        file, _, function = subject.partition("::")
        is_outlined = file.endswith(".py") and file in self._staged.files
        value: object
        match kind:
            case "module" if is_outlined:
                if not (value := self._outline(file).top_level):
                    return ""
            case "function" if is_outlined:
                outline = self._outline(file)  # One test may call another.
                value = (
                    outline.functions.get(function),
                    outline.tests.get(function.rpartition(".")[2]),
                )
            case "module" | "function":
                value = self._content(file)
            case "file":
                value = self._content(subject)
            case "test":  # A test of the same name may come to override it.
                value = self._tests_by_name.get(subject.rpartition("::")[2])
            case "calls":  # What a test enters on correct code stands for what was not traced.
                entered = set().union(*map(self.entered, self._cases.get(subject, ())))
                value = list(map(self.of, sorted(entered)))
            case "functions":
                value = self.functions(self.modules)
            case "status":
                value = _status(self._root / subject)
            case "folder":
                value = _listing(self._root / subject)
            case "data" if not (self._staged.confinement and self._staged.confinement.network):
                value = [
                    self.of(f"file {file}") for file in sorted(self._staged.files) if _is_data(file)
                ]
            case "variable":
                value = (
                    None if subject in (*_SET_BY_A_HOST, *_SET_BY_THE_SHELL) else os.getenv(subject)
                )
            case "variables":
                value = sorted(set(os.environ).difference(_SET_BY_THE_SHELL))
            case _:  # A child process, a server, or a C library that may reach one.
                value = uuid.uuid4()
        return digest(name, repr(value))

    @cached_property
    def _tests_by_name(self) -> dict[str, list[str]]:
        tests: dict[str, list[str]] = defaultdict(list)
        for file in sorted(self.modules & self._test_files):
            for name, definitions in self._outline(file).tests.items():
                tests[name] += definitions
        return tests

    def _content(self, name: str) -> str | None:
        if name in self._staged.files:
            return digest(self._staged.files[name])
        with contextlib.suppress(OSError):
            if (self._root / name).is_file():  # Reading a pipe could wait for ever.
                with (self._root / name).open("rb") as file:
                    return hashlib.file_digest(file, "sha256").hexdigest()
        return None

    def _make_outline(self, file: str) -> "_Outline":
        holds_tests = file in self._test_files
        with deep_recursion():
            tree = parse(self._staged.files[file])
            return _Outline(tree, self._tests, self._libraries) if holds_tests else _Outline(tree)


class _Outline:
    """A module in parts that can change apart. Comments and layout are in none of them.

    In a file of tests, each test stands apart from the top level, and an import from one of the
    `libraries` goes with the code that uses it. So a new test changes nothing that was there.
    """

    def __init__(
        self, tree: ast.Module, tests: Collection[str] = (), libraries: Collection[str] = ()
    ) -> None:
        self.functions: dict[str, str] = {}
        self.tests: dict[str, list[str]] = defaultdict(list)
        self._test_names = tests
        self._imports: dict[str, list[str]] = defaultdict(list)
        tree.body = [node for node in tree.body if not self._take_import(node, libraries)]
        self._take_functions(tree, "")
        is_empty = all(map(_is_text, tree.body))
        self.top_level = "" if tests and is_empty else self._digest(tree)

    def _take_import(self, node: ast.stmt, libraries: Collection[str]) -> bool:
        if isinstance(node, ast.ImportFrom) and not node.level:
            module = node.module
        elif isinstance(node, ast.Import):
            module = ""
        else:
            return False
        tops = {(module or alias.name).partition(".")[0] for alias in node.names}
        if node.names[0].name == "*" or module == "__future__" or not tops <= set(libraries):
            return False
        for alias in node.names:
            bound = alias.asname or alias.name.partition(".")[0]
            self._imports[bound].append(f"{module} {alias.name}")
        return True

    def _take_functions(self, parent: ast.AST, owner: str) -> None:
        """Leave of each function what can be seen without calling it, and of a test nothing."""
        for node in list(ast.iter_child_nodes(parent)):
            body = getattr(parent, "body", [])
            if isinstance(node, FunctionNode):
                name, whole = owner + node.name, self._digest(node)
                if node.name in self._test_names and node in body:
                    self.tests[node.name].append(f"{name} {whole}")
                    body.remove(node)
                    continue
                self.functions[name] = digest(self.functions.get(name, ""), whole)
                yields = any(isinstance(part, ast.Yield | ast.YieldFrom) for part in ast.walk(node))
                node.body = [ast.Expr(ast.Constant(f"{yields} {ast.get_docstring(node)}"))]
            elif isinstance(node, ast.ClassDef):
                self._take_functions(node, f"{owner}{node.name}.")
                held_only_tests = not (node.body or node.bases or node.decorator_list)
                if held_only_tests and node in body:
                    body.remove(node)
            elif not isinstance(node, ast.expr):
                self._take_functions(node, owner)

    def _digest(self, node: ast.AST) -> str:
        text = ast.dump(node)
        imports = [
            f"{name} {origins}" for name, origins in self._imports.items() if repr(name) in text
        ]
        return digest(text, *sorted(imports))


def _named(kind: str, tests: Iterable[str]) -> list[str]:
    """Name some tests as inputs. All cases of a test share one name."""
    return sorted({f"{kind} {function_of(key)}" for key in tests})


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_data(file: str) -> bool:
    name = file.rpartition("/")[2]
    return not (name.endswith((".py", *_PROSE)) or name.startswith(("README", "CHANGE", "LICEN")))


def _status(path: Path) -> object:
    """Give what a test can learn of a file without opening it. Its time is not the copy's."""
    try:
        status = path.stat()
    except OSError:
        return None
    return "folder" if path.is_dir() else (status.st_mode, path.suffix != ".py" and status.st_size)


def _listing(folder: Path) -> list[str]:
    try:
        return sorted({path.name for path in folder.iterdir()} - {"__pycache__", ".pytest_cache"})
    except OSError:
        return []


def _python() -> str:
    """Cover the interpreter and the installed versions.

    A package that was installed from a folder or a repository may have a new version on each
    commit. Its modules are inputs like any others.
    """
    variables = sorted(item for item in os.environ.items() if item[0].startswith(_READ_BY_C))
    folders = [Path(entry) for entry in sys.path[1:]]
    installed = [path for folder in folders for path in sorted(folder.glob("*.dist-info"))]
    released = [path.name for path in installed if not (path / "direct_url.json").exists()]
    return digest(sys.version, sys.executable, repr(variables), *released)
