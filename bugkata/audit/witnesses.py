"""Finding a test for each survivor, and proving it in the project's own pytest."""

from collections.abc import Sequence
from posixpath import dirname, join

from bugkata.audit.killing import Trial
from bugkata.audit.search import Found, Survivor, Task, Trying
from bugkata.audit.survey import Survey
from bugkata.calls.vary import scenarios
from bugkata.isolate.pool import Ticker
from bugkata.run.messages import COLLECTION, Request
from bugkata.run.runner import Run, Runner
from bugkata.run.variants import Variant

_MOST_RESTARTS = 8
_UNSTEADY = {"chance", "clock", "outside"}


def find(survey: Survey, trials: Sequence[Trial]) -> list[Found]:
    """Search on every host. After a crash, go on without its cause."""
    pool, recordings = survey.runner.pool, survey.recorded.recordings
    known = scenarios(
        each.steps if key == COLLECTION or key in survey.valid else []
        for key, each in recordings.items()
    )
    survivors = [Survivor(n, each.variant.code, each.reach) for n, each in enumerate(trials)]
    task = Task(
        survey.suite.staged, survey.plain.path, survey.project.source, survey.reference, known, []
    )
    tasks = [task._replace(survivors=survivors[start :: len(pool)]) for start in range(len(pool))]
    found: dict[int, Found] = {}
    while tasks := [task for task in tasks if task.survivors]:
        attempts = pool.call("bugkata.audit.search:search", tasks)
        earlier, tasks = tasks, []
        for task, attempt in zip(earlier, attempts, strict=True):
            events: list[Trying | Found] = attempt.events(Trying | Found)  # type: ignore[arg-type]
            found.update((each.number, each) for each in events if isinstance(each, Found))
            if not (attempt.stop and events):
                continue
            if isinstance(last := events[-1], Found):
                rest = [each for each in task.survivors if each.number not in found]
                tasks.append(task._replace(survivors=rest))
            elif len(task.avoided) < _MOST_RESTARTS:
                tasks.append(task._replace(avoided=task.avoided | {last.lines}))
    return [found.get(number, Found(number)) for number in range(len(trials))]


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
