"""Finding a test for each survivor, and proving it in the project's own pytest."""

from collections.abc import Sequence
from posixpath import dirname, join

from bugkata.audit.killing import Trial
from bugkata.audit.search import Found, Playing, Survivor, Target, Task
from bugkata.audit.survey import Survey
from bugkata.calls.vary import Scenario, scenarios
from bugkata.isolate.pool import Ticker
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.run.variants import Variant

_MOST_RESTARTS = 4
_MOST_SCENARIOS = 2000
_UNSTEADY = {"chance", "clock", "outside"}


def find(survey: Survey, survivors: Sequence[tuple[range | None, Trial]]) -> list[Found]:
    """Search for each survivor, given its function's lines. After a crash, avoid its cause."""
    pool, project = survey.runner.pool, survey.project
    groups: dict[range | None, list[Survivor]] = {}
    for number, (function, trial) in enumerate(survivors):
        groups.setdefault(function, []).append(Survivor(number, trial.variant.code, trial.reach))
    targets = [Target(lines, _known(survey, lines), group) for lines, group in groups.items()]
    targets.sort(key=lambda target: -len(target.survivors))
    staged, path = survey.suite.staged, survey.plain.path
    task = Task(staged, path, project.source, survey.reference, _known(survey, None), [])
    tasks = [task._replace(targets=targets[start :: len(pool)]) for start in range(len(pool))]
    found: dict[int, Found] = {}
    while tasks := [task for task in tasks if task.targets]:
        attempts = pool.call("bugkata.audit.search:search", tasks)
        earlier, tasks = tasks, []
        for task, attempt in zip(earlier, attempts, strict=True):
            events: list[Playing | Found] = attempt.events(Playing | Found)  # type: ignore[arg-type]
            found.update((each.number, each) for each in events if isinstance(each, Found))
            if attempt.stop and events and isinstance(last := events[-1], Playing):
                rest = [each for each in task.targets if each.survivors[0].number not in found]
                gives_up = len(task.avoided) >= _MOST_RESTARTS
                avoided = frozenset() if gives_up else task.avoided | {(last.number, last.lines)}
                tasks.append(task._replace(targets=rest[gives_up:], avoided=avoided))
    return [found.get(number, Found(number)) for number in range(len(survivors))]


def _known(survey: Survey, lines: range | None) -> list[Scenario]:
    """Give the scenarios of the valid tests that run some lines, or of them all."""
    wanted = survey.valid if lines is None else set(survey.reaching(set(lines)))
    return scenarios(
        each.steps if key == COLLECTION or key in wanted else []
        for key, each in survey.recorded.recordings.items()
    )[:_MOST_SCENARIOS]


def prove(survey: Survey, claims: Sequence[tuple[str, Variant]], tick: Ticker) -> list[bool]:
    """Tell of each test file whether it passes on the module, steadily, and fails on a variant."""
    if not claims:
        return []
    staged, reference = survey.suite.staged, survey.reference
    folder = dirname(staged.config)
    texts = dict.fromkeys(text for text, _ in claims)
    names = {text: join(folder, f"test_bugkata_{number}.py") for number, text in enumerate(texts)}
    files = staged.files | {name: text.encode(errors="replace") for text, name in names.items()}
    targets = [f"./{name}" for name in names.values()]
    runner = Runner(
        survey.runner.pool, staged._replace(files=files, targets=targets, recorded=False)
    )

    first, second = runner.run([Request(reference, base=reference, seed=seed) for seed in (0, 1)])
    keys = {key.partition("::")[0]: key for key in first.tests if _passes(key, first, second)}
    requests = {}
    for number, (text, variant) in enumerate(claims):
        if key := keys.get(names[text]):
            request = Request(variant.code, only=[key], allowances={})
            others = frozenset(names.values()) - {names[text]}
            can_swap = survey.can_swap(variant)
            requests[number] = (
                request._replace(base=reference) if can_swap else request._replace(left_out=others)
            )
    runs = dict(zip(requests, runner.run(list(requests.values()), tick), strict=True))
    return [
        number in runs and any(each.status == "failed" for each in runs[number].tests.values())
        for number in range(len(claims))
    ]


def _passes(key: str, *runs: Run) -> bool:
    outcomes = [run.tests.get(key) for run in runs]
    return all(
        each and each.status == "passed" and _UNSTEADY.isdisjoint(each.senses) for each in outcomes
    )
