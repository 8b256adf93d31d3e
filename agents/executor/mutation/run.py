"""Tries mutants against tests, in the sandbox."""

import hashlib
import threading
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from ....policies.mutants import Fate, Mutant
from ....sandbox.files import read_untrusted
from ....sandbox.guest.mutation.request import ANSWER
from ..guest_answers import Collected, Message, Tried, Trouble, ask
from ..project import Project
from .cache import Cache
from .findings import Findings

_MOST_WORKERS = 8
_LEAST_SECONDS = 0.5
_PROGRESS_SECONDS = 5
_MOST_READ = 16_000_000


@dataclass
class Trial:
    """What is known of one suite on one tree."""

    fates: dict[str, Fate] = field(default_factory=dict[str, Fate])
    unsound: dict[str, str] = field(default_factory=dict[str, str])  # tests that count for nothing, and why
    broken: dict[str, str] = field(default_factory=dict[str, str])  # files that do not load, and why
    reports: list[Collected] = field(default_factory=list[Collected])
    kept: set[str] = field(default_factory=set[str])  # mutants whose verdicts are an earlier run's
    # By the files that were traced.
    findings: dict[tuple[str, ...], tuple[Findings, Cache | None]] = field(
        default_factory=dict[tuple[str, ...], tuple[Findings, Cache | None]]
    )

    @property
    def sound_tests(self) -> int | None:
        """None until the suite has been run to its end."""
        return next((report.tests for report in reversed(self.reports) if report.kind == "sound"), None)

    def add(self, messages: Sequence[Message]) -> None:
        for message in messages:
            if isinstance(message, Tried):
                self.fates[message.id] = Fate(status=message.status, by=message.by)
                if not message.tried:
                    self.kept.add(message.id)
            elif isinstance(message, Trouble) and message.kind != "fault":
                (self.unsound if message.kind == "unsound" else self.broken).setdefault(message.name, message.why)
            elif isinstance(message, Collected):
                self.reports.append(message)
        # A test can prove flaky after it has been believed.
        self.fates = {name: fate for name, fate in self.fates.items() if fate.by not in self.unsound}
        self.kept.intersection_update(self.fates)


_TRIALS = WeakKeyDictionary[object, dict[tuple[str, tuple[str, ...]], Trial]]()


def trial_of(project: Project, tree: str, tests: Sequence[str] = ()) -> Trial:
    return _TRIALS.setdefault(project.executor, {}).setdefault((tree, tuple(tests)), Trial())


def try_mutants(
    project: Project,
    tree: str,
    mutants: Sequence[Mutant],
    tests: Sequence[str] = (),
    *,
    seconds: float,
    progress: Callable[[int], object] | None = None,
    working_tree: bool = False,
) -> dict[str, Fate]:
    """Each mutant's fate, by id. No tests means the suite. Asking again spends time only on what is untried.

    Those tried within the time are a fair sample, and the same one for every tree with the same source.
    `progress` is told now and then, from another thread, how many are decided.
    An earlier run's verdicts are used where they hold. Those of the base and of the user's `working_tree` are kept.
    """
    trial = trial_of(project, tree, tests)
    deadline = time.monotonic() + seconds
    spread = sorted(mutants, key=lambda mutant: hashlib.sha256(mutant.id.encode()).digest())
    wanted = {mutant.path for mutant in mutants}
    paths = next((paths for paths in trial.findings if wanted.issubset(paths)), tuple(sorted(wanted)))
    while (left := deadline - time.monotonic()) >= _LEAST_SECONDS:
        if not (waiting := [mutant for mutant in spread if mutant.id not in trial.fates]):
            break
        before = len(trial.fates), len(trial.unsound)
        if paths not in trial.findings:
            trial.findings[paths] = _recall(project, tree, paths, tests, working_tree)
        findings, cache = trial.findings[paths]
        request = {
            "mutants": [mutant.model_dump(exclude={"old", "operator"}) for mutant in waiting],
            "known": findings.next_round(waiting),
            "distrusted": list(trial.unsound),
            "keeps": cache is not None and cache.keeps,
            "workers": _MOST_WORKERS,
        }
        with _counting(project, len(mutants) - len(waiting), progress):
            messages = ask(project, tree, "mutation.main", paths, tests, request, f"try {len(waiting)} mutants", left)
        trial.add(messages)
        findings.add(messages, waiting)
        if cache:
            cache.save(findings)
        if before == (len(trial.fates), len(trial.unsound)):
            break
    return {mutant.id: trial.fates.get(mutant.id, Fate(status="untried")) for mutant in mutants}


def _recall(
    project: Project, tree: str, paths: Sequence[str], tests: Sequence[str], working_tree: bool
) -> tuple[Findings, Cache | None]:
    if project.verdicts is None:
        return Findings(), None
    cache = Cache(project.verdicts, project.workspace, tree, paths, tests, working_tree=working_tree)
    return cache.load(), cache


@contextmanager
def _counting(project: Project, before: int, progress: Callable[[int], object] | None) -> Generator[None]:
    over = threading.Event()

    def count() -> None:
        while progress and not over.wait(_PROGRESS_SECONDS):
            answer = read_untrusted(project.workspace.folder / "scratch" / ANSWER, _MOST_READ)
            progress(before + answer.count(b'"fate"'))

    thread = threading.Thread(target=count, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
