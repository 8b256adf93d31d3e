"""Lets a strategy's code look at the running app, and carries its answer out of the sandbox."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Callable

from .harness import AppFailed, NoAnswer, RunningApp


class Refused(Exception):
    """What the user gave cannot be used; or with `dependency`, something that redfirst needs has failed."""

    def __init__(self, cause: str, remedy: str, *, dependency: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.remedy, self.dependency = cause, remedy, dependency


def with_app(request: Any, look: Callable[[RunningApp, Any], Any]) -> None:
    answer: dict[str, Any]
    try:
        with RunningApp(request["app"], Path(request["stage"], request["app"]["root"]).resolve()) as app:
            try:
                answer = {"found": look(app, request)}
            except Exception:
                app.check(patience=0.5)  # a dead app is the cause of whatever else went wrong
                raise
            app.check()
    except (AppFailed, NoAnswer) as error:
        answer = {"failed": str(error)}
    except Refused as error:
        answer = {"cause": error.cause, "remedy": error.remedy, "dependency": error.dependency}
    Path(request["folder"], "answer").write_text(json.dumps(answer), encoding="utf-8")


def main(request: Any) -> None:
    """Only start it."""
    with_app(request, lambda _app, _request: {})
