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
_HOLDER = "test_redfirst_set_up.py"


_in_force: list[Prepared] = []  # the set-up that this process has, if any


def new_interpreter(module: str, request: dict[str, Any], name: str) -> list[str]:
    """The command that calls a module's `main` in a process of its own, which is set up as this one is."""
    folder = Path(request["folder"], name)
    folder.mkdir(exist_ok=True)
    whole: object = request
    if _in_force:
        whole = {**_in_force[0], "folder": str(folder), "module": module, "request": request, "apart": name}
    file = folder / "request.json"
    file.write_text(json.dumps(whole))
    launch = Path(__file__).with_name("launch.py")
    return [sys.executable, str(launch), "prepared" if _in_force else module, str(file)]


def main(request: Prepared) -> None:
    _in_force.append(request)
    streams = _Streams()

    def work() -> NoReturn:
        streams.restore()
        if framework := frameworks.in_use():
            os.register_at_fork(after_in_child=framework.after_fork)
        if request["hide_runner"]:
            _hide_pytest()
        _finish(lambda: _carry_out(request))

    try:
        if request["program"]:
            _under_own_command(request, work)
        else:
            _under_pytest(request, work)
    except BaseException as error:
        sys.stderr.write(without_our_frames(error))
    said = streams.restore()
    sys.stderr.write(f"The project could not be set up as it is for its tests.\n{said}")
    _finish(lambda: sys.exit(1))


def _carry_out(request: Prepared) -> None:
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
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code if isinstance(code, int) else 1)


def _under_own_command(request: Prepared, work: Callable[[], object]) -> None:
    from .plugin import own_command
    from .plugin.discovery import Discovery

    discovery = Discovery(Path(request["stage"]), [], [])

    def in_place_of(_suite: object) -> None:
        discovery.stop()
        work()

    discovery.start()
    own_command.run(request["program"], [], in_place_of, apart=request["apart"])


def _under_pytest(request: Prepared, work: Callable[[], object]) -> None:
    """As the body of a test among the project's own, so that their conftests and automatic fixtures apply."""
    import pytest

    from .plugin.options import Options

    class Holder:
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Any:
            ours = [item for item in items if item.path.name == _HOLDER]
            for item in ours:
                for framework in frameworks.ALL:
                    framework.adapt_item(item, apart=request["apart"])
            yield
            items[:] = ours  # whatever the project deselects

        def pytest_pyfunc_call(self) -> None:
            work()

    holder = Path(request["stage"], request["test_folder"], _HOLDER)
    holder.parent.mkdir(parents=True, exist_ok=True)
    if not holder.exists():
        holder.write_text("def test_set_up():\n    pass\n")
    options = Options(cast(Request, {**request, "tests": [str(holder)], "tolerate": [], "sample": None}))
    sys.argv[:] = ["pytest"]
    pytest.main([*options.arguments, "--capture=no", "-o", "python_functions=test"], plugins=[options, Holder()])


def _hide_pytest() -> None:
    """For code that is to find no test runner."""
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
        self._aside = tempfile.TemporaryFile()  # noqa: SIM115
        for number in (1, 2):
            os.dup2(self._aside.fileno(), number)

    def restore(self) -> str:
        """Returns the end of what was printed."""
        for stream in (sys.stdout, sys.stderr, *self._objects):
            stream.flush()
        sys.stdout, sys.stderr = self._objects
        for number, descriptor in enumerate(self._descriptors, start=1):
            os.dup2(descriptor, number)
        self._aside.seek(0)
        return self._aside.read()[-3000:].decode(errors="replace")
