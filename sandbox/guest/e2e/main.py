"""Plays scenarios step by step, and returns the lines of each one's test and how it ended."""

from __future__ import annotations

import base64
import tempfile
import time
from pathlib import Path
from typing import Any, Sequence

from playwright.sync_api import Browser, Error

from ..app.explore import with_app
from ..app.harness import RunningApp
from ..browser.pages import keep, open_page, record
from ..browser.session import brief, chromium
from .actions import ACTIONS
from .acts import UNKNOWN, Act, Missing, Unclear, act_from
from .expectations import CHECKS
from .navigation import begin
from .stage import CLICKED, FIELDS, PAGE, Stage
from .verdicts import judge

_APPEAR_SECONDS = 3
_MOST_BYTES = 40_000_000  # of all the files that are kept; the answer has a limit
_MOST_OFFERED = 25


def main(request: Any) -> None:
    with_app(request, _look)


def _look(app: RunningApp, request: Any) -> dict[str, Any]:
    played: list[dict[str, Any]] = []
    with chromium() as browser:
        for steps in request["scenarios"]:
            if played:
                app.reset()
            played.append(play(app, browser, steps))
    room = _MOST_BYTES
    for each in played:
        files = each.get("files", {})
        for name in list(files):
            if len(files[name]) > room:
                del files[name]
            else:
                room -= len(files[name])
    return {"played": played}


def play(app: RunningApp, browser: Browser, steps: Sequence[Any]) -> dict[str, Any]:
    """A step is a list of moves, and a move a list of readings, the likeliest first.

    The steps after an unmet expectation are still played, as far as they go, so that a fix must meet them all.
    """
    stage = Stage(open_page(browser, app), app)
    record(stage.page)
    moves: list[tuple[int, list[Act]]] = []
    for at, step in enumerate(steps):
        for move in step:
            moves.append((at, [act_from(act) for act in move]))
    lines: list[list[str]] = [[] for _ in steps]
    ending: dict[str, Any] = {"status": "passed", "steps": len(steps)}
    for number, (at, readings) in enumerate(moves):
        stage.lines = lines[at]
        later = [acts[0] for _, acts in moves[number + 1 :] if acts[0].verb not in CHECKS][:1]
        stage.dismissing = any(act.verb == "answer" and act.negated for act in later)
        where = {"step": at, "move": sum(step == at for step, _ in moves[:number])}
        try:
            if not _move(stage, readings) and ending["status"] == "passed":
                ending.update(status="failed", **where, **_page_state(stage))
        except (Missing, Unclear, Error) as error:
            app.check()
            if ending["status"] == "passed":
                why = _blocked(error) if isinstance(error, Error) else str(error)
                ending.update(
                    status="stuck", why=why, may_ask=isinstance(error, Missing), **where, **_page_state(stage)
                )
            includes_this_step = ending["status"] == "stuck" or ending["step"] == at
            ending["steps"] = at + 1 if includes_this_step else at
            break
    stage.page.context.close()
    return {**ending, "lines": lines, "notes": list(dict.fromkeys(stage.notes))}


def _move(stage: Stage, readings: list[Act]) -> bool:
    if readings[0].verb not in ("open", "sign-in", "user", "nothing"):
        begin(stage)
    if readings[0].verb == UNKNOWN:
        raise Missing("its wording was not understood")
    deadline = time.monotonic() + _APPEAR_SECONDS
    while True:
        reasons: list[Missing] = []
        for act in readings:
            try:
                return _try(stage, act)
            except Missing as reason:
                reasons.append(reason)
        if time.monotonic() > deadline:
            raise reasons[0]
        stage.page.wait_for_timeout(1000)  # the test needs no such wait: its locator is known, and waits by itself


def _try(stage: Stage, act: Act) -> bool:
    if act.verb in CHECKS:
        return judge(stage, act, CHECKS[act.verb](stage, act))
    ACTIONS[act.verb](stage, act)
    if act.verb not in ("open", "sign-in") and stage.requests:
        stage.acted = True
        stage.doubt = ""
    return True


def _blocked(error: Error) -> str:
    for reason in ("is not enabled", "is not editable", "is not visible"):
        if reason in error.message:
            return f"its target {reason}"
    if "intercepts pointer events" in error.message:
        return "something else covers its target"
    return f"the browser could not do it: {brief(error)}"


def _page_state(stage: Stage) -> dict[str, Any]:
    """What the page is like now, for the user and for a model."""
    state: dict[str, Any] = {"path": stage.path, "http_status": stage.status}
    try:
        offered = dict.fromkeys(str(x) for x in stage.tree() if x.role in (*CLICKED, *FIELDS) and x.role != "option")
        state["offers"] = list(offered)[:_MOST_OFFERED]
        state["tree"] = stage.at(PAGE).aria_snapshot()[:40_000]
        main = stage.page.get_by_role("main")
        content = main if main.count() == 1 else stage.at(PAGE)
        state["text"] = " ".join(content.inner_text().split())[:300]
        with tempfile.TemporaryDirectory() as folder:
            keep(stage.page, Path(folder))
            kept = sorted(Path(folder).iterdir())
            state["files"] = {file.name: base64.b64encode(file.read_bytes()).decode() for file in kept}
    except Error:  # the page has crashed, or closed itself
        pass
    return state
