"""The source of the tests, and what the user is told of each scenario."""

import base64
import re
from collections.abc import Iterator, Mapping

from ...job import Job
from ..app.render import docstring, one_line
from .playback import Playback

_HELPERS = ("answer_dialog", "settle", "sign_in", "words")


def source(tests: Mapping[str, Playback]) -> str:
    code = ""
    for playback in tests.values():
        for step in playback.end.lines[: playback.end.steps]:
            code += "\n".join(step) + "\n"
    lines = ['"""Scenarios, played in a browser on the running app."""', ""]
    if "re.compile(" in code:
        lines += ["import re", ""]
    if "expect(" in code:
        lines += ["from playwright.sync_api import expect", ""]
    if helpers := [name for name in _HELPERS if re.search(rf"(?<![.\w]){name}\(", code)]:
        lines += [f"from .pages import {', '.join(helpers)}", ""]
    for name, playback in tests.items():
        lines += ["", *_test(name, playback), ""]
    return "\n".join(lines)


def _test(name: str, playback: Playback) -> Iterator[str]:
    end, steps = playback.end, playback.scenario.steps
    signs_in = any(line.startswith("sign_in(") for step in end.lines for line in step)
    yield f"def {name}({'page, app' if signs_in else 'page'}):"
    yield f"    {docstring(playback.scenario.title)}"
    for at, (step, lines) in enumerate(zip(steps[: end.steps], end.lines, strict=False)):
        remark = " (as a model read it)" if playback.told.get(at) else ""
        yield f"    # {one_line(str(step))[:200]}{remark}"
        yield from (f"    {line}" for line in lines)
    if end.steps < len(steps):
        yield f"    # The steps from here on could not be tried: {one_line(steps[end.steps].text)[:70]}"


def account(job: Job, name: str, playback: Playback) -> list[str]:
    """Keeps the screenshot and the trace of a scenario that did not pass, and says where."""
    end, title = playback.end, playback.scenario.title
    step = f"step {end.step + 1}, `{playback.scenario.steps[end.step]}`"
    page = end.path + (f" (status {end.http_status})" if end.http_status >= 400 else "")
    if end.status == "passed":
        lines = [f"- Works: {title}."]
    elif end.status == "failed":
        lines = [f"- Fails: {title}. At {step}, the expectation is not met.", f"The page {page} says: {end.text}"]
    else:
        lines = [f"- Not tested: {title}. At {step}: {end.why}."]
        if playback.refusal:
            lines.append(f"The model answered: {playback.refusal}.")
        lines += [f"The page {page} offers: {', '.join(end.offers) or 'no control'}.", f"It says: {end.text}"]
    lines += [f"{note}." for note in end.notes]
    lines += [f"A model read step {at + 1} as: {'; '.join(told)}." for at, told in playback.told.items() if told]
    stem = name.removeprefix("test_")
    kept = [job.keep(f"{stem}-{file}", base64.b64decode(data)) for file, data in end.files.items()]
    return [one_line(lines[0]), *(f"  {one_line(line)}" for line in lines[1:]), *(f"  Kept: {file}" for file in kept)]
