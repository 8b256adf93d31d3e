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
    "required_plugins": "",
    "minversion": "0",
    "log_file": "",
    "log_cli": "false",
    "strict": "false",
    "strict_config": "false",
    "strict_markers": "false",
}
_HARMLESS = ("PytestConfigWarning", "PytestUnknownMarkWarning", "PytestAssertRewriteWarning")


class Options:
    """Also a plugin, because only pytest can tell which options and plugins exist."""

    def __init__(self, request: Request) -> None:
        stage = Path(request["stage"])
        folder = Path(request["folder"])
        self.paths = _paths(stage, request["tests"])
        if request["tests"] and not self.paths:
            (folder / "none").mkdir(exist_ok=True)
            self.paths = [str(folder / "none")]  # or pytest would collect everything
        extra = request["arguments"]
        paths = self.paths or [word for word in extra if _is_test_path(word)]
        config, settings = _find_config(stage, paths)
        if config is None:
            config = folder / "pytest.ini"
            config.write_text("[pytest]\n")  # or pytest would look above the repo
            root = stage
        else:
            root = config.parent
        addopts = settings.get("addopts", "")
        if isinstance(addopts, str):
            addopts = shlex.split(addopts)
        self._kept = without_harmful([*addopts, *extra])
        overrides = {key: value for key, value in _SETTINGS.items() if key in settings}
        overrides.update(addopts="", cache_dir=str(folder / "cache"))
        self._unconfigured = not settings
        if self._unconfigured:
            overrides["python_files"] = "test_*.py *_test.py tests.py *_tests.py"
        self.arguments = [*self._kept, "-c", str(config), f"--rootdir={root}", f"--confcutdir={stage}"]
        self.arguments += ["--color=no", "--tb=short", "--continue-on-collection-errors"]
        self.arguments += [f"--override-ini={key}={value}" for key, value in overrides.items()]
        self.arguments += blocking_options(*BLOCKED)
        self.arguments += [f"-Wignore::pytest.{category}" for category in _HARMLESS]
        self.arguments += [f"-Wignore:{message}" for message in request["tolerate"]]
        if request["sample"]:
            self.arguments.append("--assert=plain")  # rewriting would take most of a sample's time
        self.arguments += self.paths

    def pytest_addoption(self, pluginmanager: Any) -> None:
        load = pluginmanager.import_plugin

        def load_if_installed(name: str, *args: Any, **kwargs: Any) -> None:
            try:
                load(name, *args, **kwargs)
            except Exception as error:
                cause = error.__cause__ or error.__context__ or error
                missing = isinstance(cause, ModuleNotFoundError) and f"{name}.".startswith(f"{cause.name}.")
                named_in_options = name in self._kept or f"-p{name}" in self._kept
                if not (missing and named_in_options):
                    raise

        pluginmanager.import_plugin = load_if_installed

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, parser: Any, args: list[str]) -> Any:
        yield  # conftests add options too
        _, unparsed = parser.parse_known_and_unknown_args(args)
        unknown = {word for word in unparsed if word.startswith("-")}
        for index in reversed(range(len(args))):
            if args[index] in unknown:
                value = args[index + 1]  # there is one, since redfirst's own options follow the repo's
                takes_value = "=" not in args[index] and not value.startswith("-") and not _is_test_path(value)
                if takes_value:
                    del args[index + 1]
                del args[index]

    def pytest_collect_file(self, file_path: Path, parent: Any) -> Any:
        """A repo without pytest settings also has the files that unittest would discover."""
        only_unittest = re.fullmatch(r"test(?!_|s\.py)\w*(?<!_test)(?<!_tests)\.py", file_path.name)
        wanted = self._unconfigured and only_unittest and not parent.session.isinitpath(file_path)
        if wanted and b"TestCase" in file_path.read_bytes():
            hooks = parent.session.gethookproxy(file_path)
            return hooks.pytest_pycollect_makemodule(module_path=file_path, parent=parent)
        return None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self, session: pytest.Session) -> None:
        if self.paths:
            session.config.args[:] = self.paths  # without those that addopts names


def blocking_options(*plugins: str) -> list[str]:
    """The options that keep pytest from loading these plugins."""
    words: list[str] = []
    for plugin in plugins:
        words += ["-p", f"no:{plugin}"]
    return words


def without_harmful(words: list[str]) -> list[str]:
    kept: list[str] = []
    drop_value = False
    for word in words:
        is_value = drop_value and not word.startswith("-")
        drop_value = False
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


def _find_config(stage: Path, paths: list[str]) -> tuple[Path | None, dict[str, Any]]:
    """The file that pytest would choose for these paths, if it is within the repo, and its settings."""
    names = list(_CONFIGS)
    if int(pytest.__version__.split(".")[0]) >= 9:
        names = [*_CONFIGS_SINCE_9, *_CONFIGS]
    absolute = [os.path.abspath(path) for path in paths or ["."]]  # noqa: PTH100
    start = Path(os.path.commonpath(absolute))
    if stage not in start.parents:
        start = stage
    for folder in (start, *start.parents):
        for name in names:
            file = folder / name
            if not file.is_file():
                continue
            settings = load_config_dict_from_file(file)
            if settings is not None:
                return file, {key: getattr(value, "value", value) for key, value in settings.items()}
        if folder == stage:
            break
    return None, {}
