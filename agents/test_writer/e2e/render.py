"""The source of the tests, and what the user is told of each scenario."""

import base64
import re
from collections.abc import Iterator, Mapping

from ...job import Job
from ..app.render import docstring, one_line
from .playback import Rehearsal

_HELPERS = ("answer_dialog", "settle", "sign_in", "words")


def source(tests: Mapping[str, Rehearsal]) -> str:
    code = [line for each in tests.values() for step in each.end.lines[: each.end.steps] for line in step]
    lines = ['"""Scenarios, played in a browser on the running app."""', ""]
    if any("re.compile(" in line for line in code):
        lines += ["import re", ""]
    if any("expect(" in line for line in code):
        lines += ["from playwright.sync_api import expect", ""]
    if helpers := [name for name in _HELPERS if any(re.search(rf"(?<![.\w]){name}\(", line) for line in code)]:
        lines += [f"from .pages import {', '.join(helpers)}", ""]
    for name, rehearsal in tests.items():
        lines += ["", *_test(name, rehearsal), ""]
    return "\n".join(lines)


def _test(name: str, rehearsal: Rehearsal) -> Iterator[str]:
    end, steps = rehearsal.end, rehearsal.scenario.steps
    signs_in = any(line.startswith("sign_in(") for step in end.lines for line in step)
    yield f"def {name}({'page, app' if signs_in else 'page'}):"
    yield f"    {docstring(rehearsal.scenario.title)}"
    for at, (step, lines) in enumerate(zip(steps[: end.steps], end.lines, strict=False)):
        yield f"    # {one_line(str(step))[:200]}{' (as a model read it)' if rehearsal.told.get(at) else ''}"
        yield from (f"    {line}" for line in lines)
    if end.steps < len(steps):
        yield f"    # The steps from here on could not be tried: {one_line(steps[end.steps].text)[:70]}"


def account(job: Job, name: str, rehearsal: Rehearsal) -> list[str]:
    """Keeps the screenshot and the trace of a scenario that did not pass, and says where."""
    end, title = rehearsal.end, rehearsal.scenario.title
    step = f"step {end.step + 1}, `{rehearsal.scenario.steps[end.step]}`"
    page = end.path + (f" (status {end.http_status})" if end.http_status >= 400 else "")
    if end.status == "passed":
        lines = [f"- Works: {title}."]
    elif end.status == "failed":
        lines = [f"- Fails: {title}. At {step}, the expectation is not met.", f"The page {page} says: {end.text}"]
    else:
        lines = [f"- Not tested: {title}. At {step}: {end.why}."]
        lines += [f"The model answered: {rehearsal.refusal}."] * bool(rehearsal.refusal)
        lines += [f"The page {page} offers: {', '.join(end.offers) or 'no control'}.", f"It says: {end.text}"]
    lines += [f"{note}." for note in end.notes]
    lines += [f"A model read step {at + 1} as: {'; '.join(told)}." for at, told in rehearsal.told.items() if told]
    stem = name.removeprefix("test_")
    kept = [job.keep(f"{stem}-{file}", base64.b64decode(data)) for file, data in end.files.items()]
    return [one_line(lines[0]), *(f"  {one_line(line)}" for line in lines[1:]), *(f"  Kept: {file}" for file in kept)]
