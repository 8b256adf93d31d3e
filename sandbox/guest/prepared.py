"""Runs a script, or a module of this package, with the project set up as it is for its tests."""

from __future__ import annotations

import json
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Any, Callable, NoReturn, cast

from . import frameworks
from .location import load
from .request import Prepared, Request
from .scripts import run_script
from .tracebacks import without_our_frames

_PYTEST = ("pytest", "_pytest", "pluggy")
_SET_UP_FILE = "test_redfirst_set_up.py"

_current_set_up: list[Prepared] = []  # empty if this process has none


def new_interpreter(module: str, request: dict[str, Any], name: str) -> list[str]:
    """The command that calls a module's `main` in a process of its own, which is set up as this one is."""
    folder = Path(request["folder"], name)
    folder.mkdir(exist_ok=True)
    message: object = request
    entry_module = module
    if _current_set_up:
        message = {**_current_set_up[0], "folder": str(folder), "module": module, "request": request, "apart": name}
        entry_module = "prepared"
    file = folder / "request.json"
    file.write_text(json.dumps(message))
    launch = Path(__file__).with_name("launch.py")
    return [sys.executable, str(launch), entry_module, str(file)]


def main(request: Prepared) -> None:
    _current_set_up.append(request)
    streams = _Streams()

    def work() -> NoReturn:
        streams.restore()
        framework = frameworks.in_use()
        if framework:
            os.register_at_fork(after_in_child=framework.after_fork)
        if request["hide_runner"]:
            _hide_pytest()
        _finish(lambda: _run(request))

    try:
        if request["program"]:
            _under_own_command(request, work)
        else:
            _under_pytest(request, work)
    except BaseException as error:
        sys.stderr.write(without_our_frames(error))
    output = streams.restore()
    sys.stderr.write(f"The project could not be set up as it is for its tests.\n{output}")
    _finish(lambda: sys.exit(1))


def _run(request: Prepared) -> None:
    if request["module"]:
        load(request["module"]).main(request["request"])
    else:
        run_script(request["script"])


def _finish(work: Callable[[], object]) -> NoReturn:
    """Ends the process, since nothing needs tearing down and the runner would add its own report."""
    code: object = 0
    try:
        work()
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
        code = 1
    if not isinstance(code, int):
        print(code, file=sys.stderr)
        code = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


def _under_own_command(request: Prepared, work: Callable[[], object]) -> None:
    from .plugin import own_command
    from .plugin.discovery import Discovery

    discovery = Discovery(Path(request["stage"]), [], [])

    def replace_suite(_suite: object) -> None:
        discovery.stop()
        work()

    discovery.start()
    own_command.run(request["program"], [], replace_suite, apart=request["apart"])


def _under_pytest(request: Prepared, work: Callable[[], object]) -> None:
    """Runs `work` as the body of a test, so that the project's conftests and automatic fixtures apply."""
    import pytest

    from .plugin.options import Options

    class RunAsTest:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Any:
            ours = [item for item in items if item.path.name == _SET_UP_FILE]
            for item in ours:
                for framework in frameworks.ALL:
                    framework.adapt_item(item, apart=request["apart"])
            yield
            items[:] = ours  # whatever the project deselects

        def pytest_pyfunc_call(self) -> None:
            work()

    test_file = Path(request["stage"], request["test_folder"], _SET_UP_FILE)
    test_file.parent.mkdir(parents=True, exist_ok=True)
    if not test_file.exists():
        test_file.write_text("def test_set_up():\n    pass\n")
    one_test = cast(Request, {**request, "tests": [str(test_file)], "tolerate": [], "sample": None})
    options = Options(one_test)
    arguments = [*options.arguments, "--capture=no", "-o", "python_functions=test"]
    sys.argv[:] = ["pytest"]
    pytest.main(arguments, plugins=[options, RunAsTest()])


def _hide_pytest() -> None:
    """Hides pytest from code that must not find a test runner."""
    for name in list(sys.modules):
        if name.partition(".")[0] in _PYTEST or name.startswith("pytest_"):
            del sys.modules[name]
    for name in list(os.environ):
        if name.startswith("PYTEST_"):
            del os.environ[name]


class _Streams:
    """Keeps what the set-up prints out of the work's output."""

    def __init__(self) -> None:
        self._objects = sys.stdout, sys.stderr
        self._descriptors = os.dup(1), os.dup(2)
        self._captured = tempfile.TemporaryFile()  # noqa: SIM115
        for number in (1, 2):
            os.dup2(self._captured.fileno(), number)

    def restore(self) -> str:
        """Returns the end of what was printed."""
        for stream in (sys.stdout, sys.stderr, *self._objects):
            stream.flush()
        sys.stdout, sys.stderr = self._objects
        for number, descriptor in enumerate(self._descriptors, start=1):
            os.dup2(descriptor, number)
        self._captured.seek(0)
        return self._captured.read()[-3000:].decode(errors="replace")
