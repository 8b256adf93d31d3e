"""The files that start the app for its tests, and running a module beside the app in the sandbox."""

import json
import posixpath
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ...policies.app import FOLDER, IN_BROWSER, App, support_folder
from ...policies.errors import BadInput, DependencyFailed
from ...sandbox import GUEST
from ...sandbox.git.workspace import Workspace
from ..code.codebase import Codebase
from .executor import Executor

_DELIVERED = {"conftest.py": "fixtures.py", "harness.py": "harness.py", "client.py": "client.py"}
_PACKAGE = b'"""Tests of the running app. They need only pytest, and start and stop the app themselves."""\n'
_BROWSER_PACKAGE = (
    b'"""Tests that drive a browser. They need Playwright and a Chromium; REDFIRST_BROWSER can name it."""\n'
)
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
            files |= {f"{IN_BROWSER}/{name}": data for name, data in _browser_files().items()}
        return {f"{self.folder}/{name}": data for name, data in files.items()}

    def laid_over(self, workspace: Workspace, tree: str) -> str:
        return workspace.overwrite(tree, self.files())


def code_files() -> dict[str, bytes]:
    files = {name: (GUEST / "app" / source).read_bytes() for name, source in _DELIVERED.items()}
    return {"__init__.py": _PACKAGE, **files}


def browser_helper(name: str) -> bytes:
    """A file that is delivered as it is, so that the tests look at a page exactly as the search did."""
    return (GUEST / "browser" / name).read_bytes()


def _browser_files() -> dict[str, bytes]:
    return {
        "__init__.py": _BROWSER_PACKAGE,
        "conftest.py": browser_helper("fixtures.py"),
        "pages.py": browser_helper("pages.py"),
    }


def folders_in(paths: Iterable[str]) -> list[str]:
    """The packages of an app's tests among these files."""
    folders: list[str] = []
    for path in paths:
        folder = support_folder(path)
        if folder and path == f"{folder}/app.json":
            folders.append(folder)
    return folders


def folder_for(codebase: Codebase, project: str) -> str:
    """The one that the repo has, or a new one in the folder that holds most of its tests."""
    inside = "" if project == "." else f"{project}/"
    for folder in folders_in(path for path in codebase.files if path.startswith(inside)):
        return folder
    homes = Counter[str]()
    for path in codebase.test_files:
        if not path.startswith(inside):
            continue
        parts = path.split("/")
        for index, part in enumerate(parts):
            if part in ("tests", "test"):
                homes["/".join(parts[: index + 1])] += 1
                break
    home = homes.most_common(1)[0][0] if homes else f"{inside}tests"
    return f"{home}/{FOLDER}"


def require_start(executor: Executor, support: Support, tree: str) -> None:
    """An app that does not start is the user's to mend, before any agent spends anything on it."""
    run_with_app(executor, support, tree, "app.explore", {}, "start the app", 30)


def run_with_app(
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
        error = DependencyFailed if answer.get("dependency") else BadInput
        raise error(answer["cause"], answer["remedy"])
    how = "ran out of time" if done.timed_out else f"ended with exit code {done.exit_code}"
    said = (done.stderr or done.stdout).strip()[-2000:]
    remedy = "Raise `suite_seconds`, or list slow paths in `avoid`." if done.timed_out else "Run `redfirst doctor`."
    raise DependencyFailed(f"The step that was to {purpose} {how}.\n{said}\n", remedy)
