"""Replays recorded calls with no test runner in sight, or within a bare pytest test. Each job has its own fork."""

from __future__ import annotations

import importlib
import json
import os
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Callable

from .. import forks
from ..request import Call, Replay
from .constants import constants
from .trial import Trial

_JOB_SECONDS = 4.0


class _Replayer:
    def __init__(self, request: Replay) -> None:
        self._request = request
        self._deadline = time.monotonic() + request["seconds"]
        self._answers = os.fdopen(os.dup(1), "w")
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)

    def load(self) -> None:
        for call in self._request["calls"]:
            sys.path += [root for root in call["roots"] if root not in sys.path]
            with suppress(BaseException):
                importlib.import_module(call["module"])

    def work(self) -> None:
        request = self._request
        tested = set(request["tested"])
        for index, call in enumerate(request["calls"]):
            first = self._job(index, "first", partial(self._first, call))
            if not first:
                continue
            self._job(index, "second", partial(self._first, call))
            differs = first["digest"] != call["result"]
            if differs if request["vary"] is None else index in request["vary"]:
                self._job(index, "repeated", lambda call=call: Trial(call).repeated())
                self._job(index, "nearby", lambda call=call: Trial(call).nearby(tested))
        for index, (path, lines) in enumerate(request["evaluate"].items()):
            self._job(index, "constants", partial(constants, path, lines))

    def _first(self, call: Call) -> dict[str, Any]:
        if self._request["under_runner"]:
            os.environ["PYTEST_CURRENT_TEST"] = f"{call['test']} (call)"
        return Trial(call, as_test=self._request["under_runner"]).first()

    def _job(self, index: int, name: str, work: Callable[[], dict[str, Any]]) -> dict[str, Any] | None:
        seconds = min(_JOB_SECONDS, self._deadline - time.monotonic())
        if seconds <= 0:
            return None
        answer = forks.call(partial(_answer_of, work), seconds)
        if answer is None:
            return None
        message = {"index": index, name: json.loads(answer)}
        self._answers.write(json.dumps(message, separators=(",", ":")) + "\n")
        self._answers.flush()
        return json.loads(answer)

    def pytest_collection_finish(self) -> None:
        self.load()

    def pytest_pyfunc_call(self) -> None:
        self.work()


def _answer_of(work: Callable[[], dict[str, Any]]) -> str:
    """As JSON, since the parent must not load objects of the project's classes."""
    warnings.simplefilter("ignore")
    return json.dumps(work())


def _under_pytest(replayer: _Replayer) -> None:
    """No conftest, plugin or setting of the repo takes part, so only the runner itself can make a difference."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    import pytest

    folder = Path(tempfile.mkdtemp())
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "test_replay.py").write_text("def test_replay():\n    pass\n")
    sys.argv[:] = ["pytest"]
    pytest.main([str(folder), "-c", str(folder / "pytest.ini"), "-p", "no:cacheprovider"], plugins=[replayer])


def main(request: Replay) -> None:
    replayer = _Replayer(request)
    if request["under_runner"]:
        _under_pytest(replayer)
    else:
        sys.argv[:] = ["main.py"]
        replayer.load()
        replayer.work()
    os._exit(0)  # the project may have left threads
