"""Chooses the base's tests to compare: all where that is cheap, else those that a change can affect, nearest first."""

import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...policies.facts import SuiteRun
from ...policies.paths import matches
from ..index.reach import affected_tests
from .site import Site
from .statuses import Statuses

SMALL_FILES = 20
QUICK_SECONDS = 20.0
FIRST_FILES = 8
_CONFIGS = {"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"}
# Tests that are not in test files, and code that pytest loads with no import to show for it.
_UNUSUAL = re.compile(
    r"--doctest-(?:modules|glob|plus|rst)|doctest_plus|--nbval|--nbmake|--markdown-docs|--xdoc|pytest11"
    r"|DJANGO_SETTINGS_MODULE|--ds\b|pytest_collect_(?:file|directory)|(?<![\w-])(?<!mkdir )-p(?!\W*no:)\W*\w"
)
_PYTHON_FILES = re.compile(r"^\s*python_files\s*[=:][\s\"'\[]*+((?:[\w*?/.-]+\.py[\s\"',\]]*+)+)", re.MULTILINE)


@dataclass(frozen=True)
class Selection:
    site: Site
    batches: tuple[tuple[str, ...], ...] = ((),)  # each is one run; an empty one is the whole suite
    unaffected: tuple[str, ...] = ()  # test files that no import leads from to the change
    unreached: tuple[str, ...] = ()  # test files that it can affect, for which there was no time

    @property
    def scope(self) -> tuple[str, ...]:
        """The test files, nearest first; none for the whole suite."""
        return tuple(path for batch in self.batches for path in batch)

    def run(self, tree: str, purpose: str) -> SuiteRun:
        """On the base, this costs nothing more. Every tree gets the same batches, so their results compare."""
        runs = [self.site.once(tree, batch, purpose) for batch in self.batches]
        if len(runs) == 1:
            return runs[0]
        merged = {
            "results": tuple(result for run in runs for result in run.results),
            "unreported": tuple(test for run in runs for test in run.unreported),
            "collection_errors": {path: why for run in runs for path, why in run.collection_errors.items()},
            "canary_failed": all(Statuses(run).believable for run in runs),
            "out_of_time": any(run.out_of_time for run in runs),
            "seconds": sum(run.seconds for run in runs),
        }
        return runs[-1].model_copy(update=merged)


def selection(site: Site, tree: str) -> Selection:
    """Runs the chosen tests on the base, to learn how long they take. Asking again gives the same answer."""
    whole = Selection(site)
    if site.all_tests or site.codebase.language != "python" or len(site.codebase.test_files) <= SMALL_FILES:
        return whole
    if (tests := _test_files(site)) is None:
        return whole
    base = site.workspace.base_tree
    affected = affected_tests(site.codebase, site.workspace, tree, tests)
    edited = {change.path for change in site.workspace.changes(base, tree)}
    batches = [tuple(affected[: max(FIRST_FILES, len(edited.intersection(affected)))])]
    done, spent = len(batches[0]), site.once(base, batches[0], "baseline").seconds
    affordable = site.suite_seconds / 2 if len(affected) == len(tests) else min(QUICK_SECONDS, site.suite_seconds / 2)
    if spent / done * len(tests) <= affordable and not whole.run(base, "baseline").out_of_time:
        return whole
    while done < len(affected) and spent < site.suite_seconds:
        # Steps of a quarter of the limit, since the files that have run say little about the next.
        seconds = min(site.suite_seconds - spent, site.suite_seconds / 4)
        batches.append(tuple(affected[done : done + 1 + int(seconds * done / max(spent, 0.001))]))
        done, spent = done + len(batches[-1]), spent + site.once(base, batches[-1], "baseline").seconds
    chosen = Selection(site, tuple(batches), tuple(sorted({*tests} - {*affected})), tuple(affected[done:]))
    return chosen if Statuses(chosen.run(base, "baseline")).having("passed") else whole


def _test_files(site: Site) -> list[str] | None:
    """None when the suite is more than its test files and their imports."""
    codebase = site.codebase
    texts = [codebase.text(path) for path in codebase.files if PurePosixPath(path).name in (*_CONFIGS, "conftest.py")]
    if any(_UNUSUAL.search(text) for text in texts):
        return None
    globs = [g for text in texts for listed in _PYTHON_FILES.findall(text) for g in re.findall(r"[\w*?/.-]+", listed)]
    more = [path for path in codebase.links if globs and matches(path, globs)]
    if sum("python_files" in text for text in texts) != sum(bool(_PYTHON_FILES.search(text)) for text in texts):
        return None
    return sorted({*codebase.test_files, *more})
