"""The mutants that no test notices yet, and how to tell of one."""

from collections.abc import Sequence
from dataclasses import dataclass

from ....policies.mutants import Mutant
from ...executor.mutation.run import try_mutants
from ...executor.strength import Coverage, Spot
from ...job import Job

_FEW = 5
_QUOTED = 40


@dataclass(frozen=True)
class Survivors:
    run: list[Mutant]  # tests run their lines, and pass
    unrun: list[Mutant]
    tried: int
    mutants: int

    @property
    def all(self) -> list[Mutant]:
        return [*self.run, *self.unrun]

    @property
    def why_none(self) -> str:
        if not self.mutants:
            return "The target has nothing to mutate."
        if not self.tried:
            return "The suite is too slow to try a mutant in this time; raise --budget."
        reason = f"The suite kills all {self.tried} mutants that were tried."
        if self.tried < self.mutants:
            reason += f" There was no time for the other {self.mutants - self.tried}; raise --budget."
        return reason


def of_the_suite(job: Job, mutants: Sequence[Mutant], before: Coverage, seconds: float) -> Survivors:
    fates = try_mutants(job.project, job.workspace.base_tree, mutants, before.tests, seconds=seconds)
    run = [mutant for mutant in mutants if fates[mutant.id].status == "survived"]
    unrun = [mutant for mutant in mutants if fates[mutant.id].status == "uncovered"]
    untried = [mutant for mutant in mutants if fates[mutant.id].status == "untried"]
    tried = len(mutants) - len(untried)
    if len(run) + len(unrun) < _FEW:  # where no test goes, a mutant lives whether or not there was time to try it
        missed = before.possible - before.covered
        certain = [mutant for mutant in untried if Spot(mutant.path, mutant.line) in missed]
        unrun += certain
        tried += len(certain)
    return Survivors(run, unrun, tried, len(mutants))


def of_new_tests(job: Job, old: Survivors, tree: str, tests: Sequence[str], seconds: float) -> Survivors:
    """Those of the `old` that these tests were seen to miss too."""
    fates = try_mutants(job.project, tree, old.all, tests, seconds=seconds)
    run = [mutant for mutant in old.run if fates[mutant.id].status in ("survived", "uncovered")]
    run += [mutant for mutant in old.unrun if fates[mutant.id].status == "survived"]
    unrun = [mutant for mutant in old.unrun if fates[mutant.id].status == "uncovered"]
    return Survivors(run, unrun, old.tried, old.mutants)


def fault_in_words(job: Job, mutant: Mutant) -> str:
    """As in "`a < b` becomes `a <= b`", with the whole line where that is short."""
    line = job.codebase.text(mutant.path).split("\n")[mutant.line - 1]
    old, new = mutant.old, mutant.new
    if mutant.line == mutant.end_line and len(line.strip()) + max(len(new) - len(old), 0) <= _QUOTED:
        old = line.rstrip(" :,")
        new = (line[: mutant.column] + new + line[mutant.end_column :]).rstrip(" :,")
        where = ""
    else:
        where = f" in {mutant.function.rpartition('.')[2]}" if mutant.function else ""
    old, new = (" ".join(text.split()) for text in (old, new))
    if len(old) > _QUOTED and len(new) > _QUOTED:  # from just before they differ
        difference = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
        start = difference - 12
        if start > 0:
            old, new = f"...{old[start:]}", f"...{new[start:]}"
    change = "is dropped" if new in ("", "pass") else f"becomes `{_shortened(new)}`"
    return f"`{_shortened(old)}`{where} {change}"


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else f"{text[: _QUOTED - 3]}..."
