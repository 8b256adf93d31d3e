"""Builds pytest's command line: the repo's options that define the suite stay, those that hurt a verdict go."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import Any

import pytest
from _pytest.config.findpaths import load_config_dict_from_file

from ..request import Request

_CONFIGS = ("pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_CONFIGS_SINCE_9 = ("pytest.toml", ".pytest.toml")
_FLAGS = re.compile(
    r"--(exitfirst|lf|last-failed|ff|failed-first|nf|new-first|sw(-.*)?|stepwise.*|cache-clear|pdb|trace|full-?trace"
    r"|co|collect-?only|setup-(only|plan|show)|fixtures.*|markers|version|help|verbose|quiet|showlocals|looponfail"
    r"|strict(-config|-markers)?|no-cov.*|cov-(branch|append|reset)|self-contained-html|json-report|random-order"
    r"|randomly-dont-.*|reverse|forked|boxed|testmon.*|instafail|flake8|mypy|black|ruff(-format)?|pylint|isort)"
)
_VALUED = re.compile(
    r"--(cov(-.*)?|maxfail|numprocesses|maxprocesses|dist|tx|max-worker-restart|color|code-highlight|tb|capture|assert"
    r"|junit-?xml|junit-prefix|html|report-log|result-?log|json-report-.*|alluredir|log-file|pastebin|debug|pdbcls"
    r"|durations(-min)?|randomly-.*|random-order-.*|reruns(-delay)?|only-rerun|timeout.*|session-timeout|verbosity"
    r"|lfnf|last-failed-no-failures|cache-show|basetemp|rootdir|confcutdir|config-file)"
)
_SHORT = re.compile(r"-[xsvqlf]*(?P<rest>.*)", re.DOTALL)
BLOCKED = ("randomly", "random_order", "timeout", "faulthandler", "sugar", "pretty")
_SETTINGS = {
    **{"required_plugins": "", "minversion": "0", "log_file": "", "log_cli": "false"},
    **{"strict": "false", "strict_config": "false", "strict_markers": "false"},
}
_HARMLESS = ("PytestConfigWarning", "PytestUnknownMarkWarning", "PytestAssertRewriteWarning")


class Options:
    """Also a plugin, because only pytest can tell which options and plugins exist."""

    def __init__(self, request: Request) -> None:
        stage, folder = Path(request["stage"]), Path(request["folder"])
        self.paths = _paths(stage, request["tests"])
        if request["tests"] and not self.paths:
            (folder / "none").mkdir(exist_ok=True)
            self.paths = [str(folder / "none")]  # or pytest would collect everything
        extra = request["arguments"]
        config, settings = _config(stage, self.paths or [word for word in extra if _is_test_path(word)])
        if config is None:
            (folder / "pytest.ini").write_text("[pytest]\n")  # or pytest would look above the repo
        written = settings.get("addopts", "")
        self._kept = without_harmful([*(shlex.split(written) if isinstance(written, str) else written), *extra])
        overrides = {key: value for key, value in _SETTINGS.items() if key in settings}
        overrides.update(addopts="", cache_dir=str(folder / "cache"))
        self._unconfigured = not settings
        if self._unconfigured:
            overrides["python_files"] = "test_*.py *_test.py tests.py *_tests.py"
        self.arguments = [
            *self._kept,
            *("-c", str(config or folder / "pytest.ini"), f"--rootdir={config.parent if config else stage}"),
            *(f"--confcutdir={stage}", "--color=no", "--tb=short", "--continue-on-collection-errors"),
            *(f"--override-ini={key}={value}" for key, value in overrides.items()),
            *(word for plugin in BLOCKED for word in ("-p", f"no:{plugin}")),
            *(f"-Wignore::pytest.{category}" for category in _HARMLESS),
            *(f"-Wignore:{message}" for message in request["tolerate"]),
            *(["--assert=plain"] if request["sample"] else []),  # rewriting would take most of a sample's time
            *self.paths,
        ]

    def pytest_addoption(self, pluginmanager: Any) -> None:
        load = pluginmanager.import_plugin

        def load_if_installed(name: str, *args: Any, **kwargs: Any) -> None:
            try:
                load(name, *args, **kwargs)
            except Exception as error:
                cause = error.__cause__ or error.__context__ or error
                missing = isinstance(cause, ModuleNotFoundError) and f"{name}.".startswith(f"{cause.name}.")
                if not (missing and (name in self._kept or f"-p{name}" in self._kept)):
                    raise

        pluginmanager.import_plugin = load_if_installed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, parser: Any, args: list[str]) -> Any:
        yield  # conftests add options too
        unknown = {word for word in parser.parse_known_and_unknown_args(args)[1] if word.startswith("-")}
        for index in reversed(range(len(args))):
            if args[index] in unknown:
                value = args[index + 1]  # there is one, since redfirst's own options follow the repo's
                takes_value = "=" not in args[index] and not value.startswith("-") and not _is_test_path(value)
                del args[index : index + 1 + takes_value]

    def pytest_collect_file(self, file_path: Path, parent: Any) -> Any:
        """A repo without pytest settings also has the files that unittest would discover."""
        only_unittest = re.fullmatch(r"test(?!_|s\.py)\w*(?<!_test)(?<!_tests)\.py", file_path.name)
        wanted = self._unconfigured and only_unittest and not parent.session.isinitpath(file_path)
        if wanted and b"TestCase" in file_path.read_bytes():
            return parent.session.gethookproxy(file_path).pytest_pycollect_makemodule(
                module_path=file_path, parent=parent
            )
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self.paths:
            session.config.args[:] = self.paths  # without those that addopts names


def without_harmful(words: list[str]) -> list[str]:
    kept: list[str] = []
    drop_value = False
    for word in words:
        is_value, drop_value = drop_value and not word.startswith("-"), False
        name = word.partition("=")[0]
        short = None if word.startswith("--") else _SHORT.fullmatch(word)
        if is_value or word == "--" or _FLAGS.fullmatch(name):
            continue
        if _VALUED.fullmatch(name):
            drop_value = "=" not in word
        elif short is None:
            kept.append(word)
        elif short["rest"][:1] in ("n", "r", "c"):
            drop_value = len(short["rest"]) == 1
        elif short["rest"]:
            kept.append(f"-{short['rest']}")
    return kept


def _is_test_path(word: str) -> bool:
    return os.path.isdir(word) or (word.endswith(".py") and os.path.isfile(word))  # noqa: PTH112, PTH113


def _paths(stage: Path, tests: list[str]) -> list[str]:
    """What to collect. Ids are matched afterwards, because one unknown id makes pytest run nothing."""
    paths: dict[str, None] = {}
    for name in dict.fromkeys(test.partition("::")[0] for test in tests):
        path = os.path.normpath(stage / name)
        if os.path.exists(path) and f"{path}/".startswith(f"{stage}/"):  # noqa: PTH110 (Path.exists can raise)
            relative = Path(path).relative_to(stage)
            while "[" in str(relative):  # pytest would read it as a parameter
                relative = relative.parent
            paths[f"./{os.path.relpath(stage / relative)}"] = None
    return list(paths)


def _config(stage: Path, paths: list[str]) -> tuple[Path | None, dict[str, Any]]:
    """The file that pytest would choose for these paths, if it is within the repo."""
    names = (_CONFIGS_SINCE_9 if int(pytest.__version__.split(".")[0]) >= 9 else ()) + _CONFIGS
    start = Path(os.path.commonpath([os.path.abspath(path) for path in paths or ["."]]))  # noqa: PTH100
    for folder in (start, *start.parents) if stage in start.parents else (stage,):
        for file in (folder / name for name in names):
            settings = load_config_dict_from_file(file) if file.is_file() else None
            if settings is not None:
                return file, {key: getattr(value, "value", value) for key, value in settings.items()}
        if folder == stage:
            break
    return None, {}
