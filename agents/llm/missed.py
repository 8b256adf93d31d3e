"""What the suite misses of a target, for an agent that is to add tests."""

from collections import Counter

from ..code.text import split_lines
from ..job import Job
from .render import clip, fence, numbered

_MOST_SURVIVORS = 40


def code_and_gaps(job: Job, room: int) -> tuple[str, str]:
    """The target's files, those with most to cover first; and what is not covered or not noticed."""
    from ..executor.coverage import coverage_of
    from ..executor.mutation import mutants_of
    from ..executor.mutation.run import try_mutants
    from ..executor.targets import target_files

    if job.target is None:
        return "", ""
    base = job.workspace.base_tree
    paths = target_files(job.project, job.target)
    coverage = coverage_of(job.project, base, paths)
    mutants = mutants_of(job.project, base, paths)
    missed = sorted(coverage.possible - coverage.covered, key=lambda spot: (spot.line, spot.to or 0))
    fates = try_mutants(job.project, base, mutants, seconds=job.project.search_seconds / 2)
    survivors = [mutant for mutant in mutants if fates[mutant.id].status == "survived"]
    weight = Counter(each.path for each in (*missed, *survivors))
    code: list[str] = []
    gaps: list[str] = []
    for path in sorted(paths, key=lambda path: -weight[path]):
        lines = split_lines(job.codebase.text(path))
        text = numbered(lines, 1, len(lines))
        if len(text) <= room or not code:
            code.append(f"{path}\n{fence('code', clip(text, room))}")
            room -= min(len(text), room)
        never = [spot.line for spot in missed if spot.path == path and spot.to is None]
        branches = [str(spot).rpartition(":")[2] for spot in missed if spot.path == path and spot.line not in never]
        if never:
            gaps.append(f"{path}: lines never run: {', '.join(map(str, never))}")
        if branches:
            gaps.append(f"{path}: branches never taken: {', '.join(branches)}")
    spread = survivors[:: len(survivors) // _MOST_SURVIVORS + 1]
    gaps += [f"{each.path}:{each.line}: no test notices {each.old[:60]!r} -> {each.new[:60]!r}" for each in spread]
    told = fence("gaps", clip("\n".join(gaps), 8000)) if gaps else "Nothing that coverage or mutants can show."
    return "\n\n".join(code), f"\n# What the suite misses\n{told}"
