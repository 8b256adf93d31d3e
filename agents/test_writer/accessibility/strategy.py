"""The strategy `audit-pages`."""

from collections.abc import Iterator, Mapping

from ....policies.app import IN_BROWSER
from ....policies.errors import BadInput
from ....policies.wording import counted
from ...executor.app import browser_helper
from ...handover import Handover
from ...job import GiveUp, Job, Proposal
from ..app.explore import explore, fresh_path
from ..app.render import deliver, one_line, refused
from .faults import Crawl, Fault, distinct
from .render import named, source

_MOST_PAGES = 30
_MOST_TESTS = 10
_LEAST_SECONDS = 240
_LAST_PAGE_SECONDS = 120


def audit_pages(job: Job) -> Proposal | GiveUp:
    crawl = _crawl(job)
    if not crawl.pages:
        why = "; ".join(f"{path}: {reason}" for path, reason in crawl.unchecked.items())
        raise BadInput(f"No page could be checked ({one_line(why)}).", "List some in `pages` of [app].")
    tests = named(distinct(crawl.pages, _MOST_TESTS))
    checked = f"axe-core (WCAG A and AA) and the Tab key checked {counted(len(crawl.pages), 'page')}"
    if not tests:
        return Handover(reason="\n".join([f"{checked}, and found no fault.", *_caveats(crawl)]), final=True)
    dropped = refused(job, tests)
    tests = {name: fault for name, fault in tests.items() if name not in dropped}
    if not tests or (job.attempt and not dropped):
        return GiveUp(reason=f"{checked}, but the tests of what they found were refused: {job.feedback[-1]}")
    path = fresh_path(job, "test_access", sub=IN_BROWSER)
    folder = path.rpartition("/")[0]
    helpers = {f"{folder}/{name}": browser_helper(name) for name in ("access.py", "access.cjs")}
    deliver(job, {path: source(tests).encode(), **helpers})
    lines = [f"{checked}, and found {counted(len(tests), 'fault')}:", *_findings(tests), *_caveats(crawl)]
    lines += [f"Left out, since it did not fail the same way again: {name}." for name in sorted(dropped)]
    return Proposal(summary="\n".join(lines), tests=tuple(f"{path}::{name}" for name in tests), oracle="expected-value")


def _crawl(job: Job) -> Crawl:
    """Once for all attempts."""
    kept = job.notes / "crawl.json"
    if job.attempt and kept.exists():
        return Crawl.model_validate_json(kept.read_bytes())
    seconds = max(job.project.search_seconds, _LEAST_SECONDS)
    request = {"pages": _MOST_PAGES, "seconds": seconds}
    found = explore(job, "accessibility.main", request, purpose="check the pages", seconds=seconds + _LAST_PAGE_SECONDS)
    crawl = Crawl.model_validate(found)
    kept.write_text(crawl.model_dump_json(), encoding="utf-8")
    return crawl


def _findings(tests: Mapping[str, Fault]) -> Iterator[str]:
    for fault in tests.values():
        more = len({page.path for page in fault.pages}) - 1
        where = fault.pages[0].path + (f" and {counted(more, 'other page')}" if more else "")
        yield one_line(f"- {fault.help} ({fault.first.rule}): {', '.join(fault.selectors[:3])} on {where}.")


def _caveats(crawl: Crawl) -> Iterator[str]:
    yield from (one_line(f"Not checked: {path}, since {why}.") for path, why in list(crawl.unchecked.items())[:10])
    if crawl.left:
        yield f"The limits left {counted(crawl.left, 'link')} unvisited; list those that matter in `pages` of [app]."
    yield from map(one_line, crawl.notes)
