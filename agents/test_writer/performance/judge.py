"""Decides whether one workload shows a fault. Steep growth is a fault only where there is reason to expect better."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...job import Job
from . import claims
from .causes import cause_of, recomputed
from .claims import TIME_MARGIN, YARDSTICK, Claim
from .profiler import EXAMPLE, Ladder, Profiler
from .render import UNITS
from .revisions import Revision, with_source_of
from .trial import Finding, drafted
from .workloads import Workload

_LOST_CACHE = re.compile(
    r"(?i)(?:no longer|not|n't|never|lost|stopped|without|dropped|removed|missing)\W+(?:\w+\W+){0,3}(?:cach|memoi)"
    r"|cach\w+\W+(?:\w+\W+){0,3}(?:lost|gone|broken|missing|dropped|removed|no longer|never|not\b|miss)"
    r"|\b(?:re-?(?:comput|calculat|pars|read|load|buil|compil)\w*|again)\b.{0,60}\b(?:every|each)\b"
)
_OUTGROWN = {
    "result": "its result does too",
    "digits": "so does arithmetic on a number that long",
    "written": "what it writes does too",
    "given": "its data does too",
    "handed": "the data that it is given does too",
    "own": "the example's own work does too",
    "unknown": "the size of its result could not be measured",
}
_LARGEST, _LARGEST_REPORTED = 2**15, 2**18
# How many times dearer than on an earlier revision, by count and by time. A guessed revision needs twice as much.
_MORE_COUNTED, _ALSO_SLOWER, _SLOWER = 2, 1.3, 4
_REPEATED, _WORTH_CACHING = 16, 5000


class Judge:
    def __init__(self, job: Job, profiler: Profiler, revisions: Sequence[Revision]) -> None:
        self._job, self._profiler, self._revisions = job, profiler, revisions
        self._named = [revision for revision in revisions if revision.named]
        self.doubts: list[str] = []  # why something that looked like a fault is not claimed
        self.seen: list[str] = []

    def finding(self, workload: Workload) -> Finding | None:
        top = min(max(_LARGEST, 2 * workload.size), _LARGEST_REPORTED)
        sizes = [2**power for power in range(2, top.bit_length())] if workload.inputs else [EXAMPLE]
        ladder = self._profiler.climb(workload, sizes)
        if shape := claims.shape_of(ladder.of("lines")):
            self.seen.append(f"{workload.brief} runs {shape.replace('as much', 'as many lines')}")
        queries: list[Claim] = [] if workload.loops else list(claims.extra_queries(ladder))
        steep = [*queries, *claims.steep_counts(ladder)]
        for claim in steep or claims.steep_times(ladder):
            if found := self._of_growth(workload, claim):
                return found
        for revision in self._revisions:
            for claim in self._regressions(workload, ladder, revision):
                draft = drafted(self._job, self._profiler, workload, claim, f"it was cheaper on {revision.name}")
                if draft and draft.passes_on(revision):
                    return draft.finding(revision)
                self.doubts.append(f"{revision.name} is faster, but a test of the result and the cost fails there too.")
        return None if self._named else self._of_lost_cache(workload)

    def _of_growth(self, workload: Workload, claim: Claim) -> Finding | None:
        profiler = self._profiler
        grows = f"The cost of {workload.brief} in {UNITS[claim.meter]} grows steeply, but"
        if claim.meter == "time" and profiler.time(workload, claim.large, claim.small) < TIME_MARGIN * claim.limit:
            return None
        profiled = claim.large if not claim.degree else min(max(claim.small, 128), claim.large)
        explained = profiler.explain(workload, [2, claim.small, claim.large], profiled)
        if other := claims.outgrown_by(claim, explained):
            self.doubts.append(f"{grows} {_OUTGROWN[other]}.")
            return None
        if claim.meter == "time" and explained.weights[-1].share < 0.5:
            self.doubts.append(f"{grows} the time goes to the example's own code.")
            return None
        cause = cause_of(claim, explained, profiled, self._job.codebase)
        cure = "it sends a query for each item" if claim.meter == "queries" else cause.text
        trusted = workload.reported and workload.inputs == 1 and claim.degree and not cause.by_nature
        unproven = f"{grows} nothing shows that it need not. If a revision was faster, name it with --against."
        if not (cure or trusted or self._revisions):
            self.doubts.append(unproven)
            return None
        if (draft := drafted(self._job, profiler, workload, claim, cure)) is None:
            self.doubts.append(f"{grows} a test of that is not steady.")
            return None
        faster = next(filter(draft.passes_on, self._revisions), None)
        if faster or (not self._named and (cure or trusted)):
            return draft.finding(faster)
        names = " or ".join(revision.name for revision in self._named)
        self.doubts.append(f"{grows} the test does not pass on {names} either." if names else unproven)
        return None

    def _regressions(self, workload: Workload, slow: Ladder, revision: Revision) -> Iterator[Claim]:
        job = self._job
        caution = 1 if revision.named else 2
        earlier = Profiler(job, with_source_of(job.workspace, self._job.start_tree, revision))
        fast = earlier.climb(workload, [rung.n for rung in slow.rungs])
        if not fast.rungs:
            if slow.rungs:
                self.doubts.append(f"The workload does not run on {revision.name}. {fast.trouble}")
            return
        large = fast.rungs[-1].n
        now, then = slow.of("time"), fast.of("time")

        def times(n: int) -> tuple[float, float]:
            """Each against the yardstick, since the machine's speed may change between the two."""
            time_now = self._profiler.time(workload, n, YARDSTICK, yardstick=True)
            time_then = earlier.time(workload, n, YARDSTICK, yardstick=True)
            return time_now, time_then

        # More lines are not always more time: a loop may have replaced something slow in C.
        for claim in list(claims.regressions(slow, fast, _MORE_COUNTED * caution))[:2]:
            slower, faster = (1e9, 1.0) if claim.meter == "queries" else times(claim.large)
            if slower >= _ALSO_SLOWER * caution * faster > 0:
                yield claim
        if now[large] >= _SLOWER / 2 * then[large]:
            slower, faster = times(large)
            if slower >= _SLOWER * caution * faster > 0 and slower >= 1:
                limit = float(f"{claims.between(slower, faster):.2g}")
                yield Claim(form="budget", meter="time", small=large, large=large, limit=limit)

    def _of_lost_cache(self, workload: Workload) -> Finding | None:
        """The report says that a cache is gone, and nearly all of the work repeats what was done before."""
        if not workload.reported or not _LOST_CACHE.search(self._job.issue.text[:50_000]):
            return None
        explained = self._profiler.explain(workload, [], _REPEATED)
        if explained.total < _WORTH_CACHING or not (names := recomputed(explained)):
            return None
        claim = Claim(form="budget", meter="lines", small=_REPEATED, large=_REPEATED, limit=0)
        cause = f"`{names[0]}` works out the same answer again and again"
        draft = drafted(self._job, self._profiler, workload, replace(claim, limit=explained.total // 3), cause)
        if draft is None:
            return None
        faster = next(filter(draft.passes_on, self._revisions), None)
        return draft.finding(faster)
