"""The files that start the app for its tests, and a strategy's way of exploring it in the sandbox."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

from ....policies.app import FOLDER, IN_BROWSER, App, support_folder
from ....policies.errors import BadInput, DependencyFailed
from ....sandbox import GUEST
from ....sandbox.git.workspace import Workspace
from ...code.codebase import Codebase
from ...executor.executor import Executor
from ...job import Job

_DELIVERED = {"conftest.py": "fixtures.py", "harness.py": "harness.py", "client.py": "client.py"}
_PACKAGE = b'"""Tests of the running app. They need only pytest, and start and stop the app themselves."""\n'
_MEND = "Mend the app, or [app] in redfirst.toml, and commit that; see docs/reference/apps.md."


@dataclass(frozen=True, kw_only=True)
class Support:
    """What stands beside the app's tests. No agent writes it, since the gates believe what it reports."""

    app: App
    folder: str
    project: str = "."  # where the app's commands start
    browser: bool = False

    def settings(self, start: str) -> dict[str, Any]:
        """With the project's folder as seen from `start`."""
        root = posixpath.relpath(f"/{self.project}", f"/{start}")
        return {"version": 1, "root": root, **self.app.model_dump(mode="json", by_alias=True)}

    def files(self) -> dict[str, bytes]:
        files = code_files()
        files["app.json"] = f"{json.dumps(self.settings(self.folder), indent=2, ensure_ascii=False)}\n".encode()
        if self.browser:
            from .browser import support_files

            files |= {f"{IN_BROWSER}/{name}": data for name, data in support_files().items()}
        return {f"{self.folder}/{name}": data for name, data in files.items()}

    def laid_over(self, workspace: Workspace, tree: str) -> str:
        return workspace.overwrite(tree, self.files())


def code_files() -> dict[str, bytes]:
    files = {name: (GUEST / "app" / source).read_bytes() for name, source in _DELIVERED.items()}
    return {"__init__.py": _PACKAGE, **files}


def folders_in(paths: Iterable[str]) -> list[str]:
    """The packages of an app's tests among these files."""
    return [folder for path in paths if (folder := support_folder(path)) and path == f"{folder}/app.json"]


def folder_for(codebase: Codebase, project: str) -> str:
    """The one that the repo has, or a new one in the folder that holds most of its tests."""
    inside = "" if project == "." else f"{project}/"
    for folder in folders_in(path for path in codebase.files if path.startswith(inside)):
        return folder
    homes = Counter[str]()
    for parts in (path.split("/") for path in codebase.test_files if path.startswith(inside)):
        homes.update(["/".join(parts[: at + 1]) for at, part in enumerate(parts) if part in ("tests", "test")][:1])
    return f"{homes.most_common(1)[0][0] if homes else f'{inside}tests'}/{FOLDER}"


def fresh_path(job: Job, stem: str, *, sub: str = "") -> str:
    """A path for a new test file, which the phase's first tree does not have."""
    folder, taken = posixpath.join(job.app_folder, sub), set(job.workspace.files(job.start_tree))
    paths = (posixpath.join(folder, f"{stem}{f'_{number}' * (number > 1)}.py") for number in count(1))
    return next(path for path in paths if path not in taken)


def explore(
    job: Job, module: str, request: Mapping[str, object], *, purpose: str, seconds: float, tree: str | None = None
) -> dict[str, Any]:
    """Run a module of `sandbox.guest` that calls `with_app`, and return what it found."""
    if job.support is None:
        raise BadInput("This strategy tests a running app.", "Give its skill `needs: [app]`, and the repo an [app].")
    return _ask(job.executor, job.support, tree or job.start_tree, module, request, purpose, seconds)


def require_start(executor: Executor, support: Support, tree: str) -> None:
    """An app that does not start is the user's to mend, before any agent spends anything on it."""
    _ask(executor, support, tree, "app.explore", {}, "start the app", 30)


def _ask(
    executor: Executor,
    support: Support,
    tree: str,
    module: str,
    request: Mapping[str, object],
    purpose: str,
    seconds: float,
) -> dict[str, Any]:
    seconds += support.app.ready_seconds * (2 if support.app.seed else 1)
    whole = {**request, "app": support.settings(".")}
    done, data = executor.call(tree, module, whole, purpose=purpose, seconds=seconds, start="cold")
    try:
        answer: dict[str, Any] = dict(json.loads(data))
    except (ValueError, TypeError):
        answer = {}
    if "found" in answer:
        return answer["found"]
    if "failed" in answer:
        raise BadInput(f"{answer['failed']}\n", _MEND)
    if "cause" in answer:
        raise (DependencyFailed if answer.get("dependency") else BadInput)(answer["cause"], answer["remedy"])
    how = "ran out of time" if done.timed_out else f"ended with exit code {done.exit_code}"
    said = (done.stderr or done.stdout).strip()[-2000:]
    remedy = "Raise `suite_seconds`, or list slow paths in `avoid`." if done.timed_out else "Run `redfirst doctor`."
    raise DependencyFailed(f"The step that was to {purpose} {how}.\n{said}\n", remedy)
