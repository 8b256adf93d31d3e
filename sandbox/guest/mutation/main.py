"""Tries mutants: the suite is collected and traced once, and then each worker takes the next mutant from a queue."""

from __future__ import annotations

import linecache
import os
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from ..forks import DeadlinePassed, Fork, Parent, cores, now
from .baseline import Baseline
from .calls import Calls
from .judge import Judge
from .request import Measuring
from .suite import Run, Suite
from .swap import Source, loaded_functions
from .trace import Trace
from .trials import FreshCollector
from .unread import Unread

_HEADROOM_MB = 150  # a mutant may use this much more than twice what the suite does


class Engine:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._calls = Calls(str(run.stage), wanted=run.request["keeps"])
        self._trace = Trace(run, self._calls)

    def collect(self, folder: Path) -> None:
        request = self._run.request
        python_path = [os.environ.get("PYTHONPATH", ""), self._trace.site]
        os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in python_path if entry)
        workers = min(cores(), request["workers"])
        if request["shares_data"]:
            workers = 1
        workers = min(workers, len(request["mutants"]))
        self._collectors = [FreshCollector(self._run, self._calls) for _ in range(workers)]
        self._cpu_at_start = time.process_time()
        self._started = now()
        _rewrite_unwatched(self._calls)
        self._calls.when_needed(self._watch)
        self._run.collect(folder, self._try_all)

    def _watch(self) -> None:
        self._trace.start()
        self._calls.start()

    def _try_all(self, suite: Suite) -> None:
        run = self._run
        at_import = self._calls.stop()
        self._trace.stop()
        linecache.clearcache()  # or a test could read source without opening its file
        limits = {"cpu": time.process_time() - self._cpu_at_start, "wall": now() - self._started}
        self._functions = loaded_functions()
        suite.report()
        baseline = Baseline(run, suite, self._trace, at_import)
        needed_mb = 2 * baseline.peak_mb + _HEADROOM_MB
        fitting = int(run.memory_mb // needed_mb)
        workers = max(1, min(len(self._collectors), fitting))
        share_mb = run.memory_mb / max(workers, 4)
        limits["memory_mb"] = min(run.memory_mb, max(share_mb, needed_mb))
        temporary = Path(tempfile.mkdtemp())
        with tempfile.TemporaryFile(buffering=0) as queue:  # forks share its position
            numbers = range(len(run.request["mutants"]))
            queue.write(b"".join(number.to_bytes(4, "big") for number in numbers))
            queue.seek(0)

            def work(judge: Judge, _: Parent) -> None:
                run.report_faults(self._work, suite, judge, queue.fileno())

            forks: list[Fork] = []
            for number, collector in enumerate(self._collectors[:workers]):
                judge = Judge(run, suite, baseline, self._calls, collector, temporary / str(number), limits)
                forks.append(Fork(partial(work, judge), own_group=False))
            for fork in forks:
                fork.join()

    def _work(self, suite: Suite, judge: Judge, queue: int) -> None:
        suite.separate_capture()
        warnings.filterwarnings("ignore", category=SyntaxWarning)  # such as `x is 1`, in a mutant
        sources: dict[str, Source] = {}
        while now() < self._run.deadline:
            number = os.read(queue, 4)
            if not number:
                return
            mutant = self._run.request["mutants"][int.from_bytes(number, "big")]
            file = str(self._run.stage / mutant["path"])
            try:
                if file not in sources:
                    sources[file] = Source(file, self._functions.get(file, []))
            except OSError:  # a mutant has deleted it
                return
            except SyntaxError:  # in this version of Python, so that no test can have run it
                result = {"status": "uncovered"}
            else:
                result = judge.result(mutant, sources[file])
            if result is None:
                return
            self._run.answer.add(kind="fate", id=mutant["id"], **result)


def _rewrite_unwatched(calls: Calls) -> None:
    """pytest's rewriting of asserts runs none of the repo's code, and would be most of the cost of tracing."""
    module: Any = sys.modules["_pytest.assertion.rewrite"]
    rewrite = module.rewrite_asserts

    def unwatched(*arguments: object, **options: object) -> None:
        tracer = sys.gettrace()
        sys.settrace(None)
        try:
            with calls.paused():
                rewrite(*arguments, **options)
        finally:
            sys.settrace(tracer)

    module.rewrite_asserts = unwatched


def main(request: Measuring) -> None:
    unread = Unread(Path(request["stage"]), Path(request["folder"])) if request["keeps"] else None
    run = Run(request)
    with suppress(DeadlinePassed):
        run.collect_in_fork(Engine(run).collect)
    if unread:
        run.answer.add(kind="unread", paths=unread.paths())
