"""Django. The project's own command or pytest plugin gives the settings, and Django makes the test database."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import Any

NAME: str = "django"
SETUP_FIXTURES: tuple[str, ...] = ("django_db_setup",)
_FLUSHING_FIXTURES = {"transactional_db", "live_server"}
_runners: list[object] = []  # Django's test runners that have built a suite
_inherited: list[object] = []  # closing a connection, even by dropping it, would end the parent's session


def in_use() -> bool:
    apps: Any = getattr(sys.modules.get("django.apps"), "apps", None)
    return bool(apps and apps.ready)


def base_class(*, under_pytest: bool) -> str:
    if under_pytest:
        makes_the_database = "pytest_django.plugin" in sys.modules
    else:
        makes_the_database = bool(_runners)
    if not makes_the_database:  # the project only has a few tests with Django, which set it up themselves
        return ""
    if _has_database():
        return "django.test.TestCase"
    return "django.test.SimpleTestCase"


def adapt_command(argv: list[str], files: list[str] | None, *, apart: str) -> list[str]:
    try:
        runner: Any = importlib.import_module("django.test.runner").DiscoverRunner
    except ImportError:
        return argv
    _adapt_runner(runner, apart=apart)
    return [*argv, *_labels_in_djangos_repo(Path(argv[0]).resolve(), files)]


def _adapt_runner(runner: Any, *, apart: str) -> None:
    build_suite = runner.build_suite
    setup_databases = runner.setup_databases

    def build_one_suite(self: Any, *args: Any, **kwargs: Any) -> Any:
        _runners.append(self)
        if self.parallel > 1:
            self.parallel = 1
        self.shuffle = False
        self.interactive = False
        suite = build_suite(self, *args, **kwargs)
        # Other code is to run in the suite's place, and Django makes only the databases that the suite asks for.
        if not suite.countTestCases() and _has_database():
            suite.addTest(_test_module().TestCase())
        return suite

    def setup_own_databases(self: Any, *args: Any, **kwargs: Any) -> Any:
        _rename_test_databases(apart)
        return setup_databases(self, *args, **kwargs)

    runner.build_suite = build_one_suite
    runner.setup_databases = setup_own_databases


def _rename_test_databases(suffix: str) -> None:
    if not suffix:
        return
    for connection in _shared_connections():
        name = connection.creation._get_test_db_name()
        connection.settings_dict["TEST"]["NAME"] = f"{name}_{suffix}"


def _labels_in_djangos_repo(script: Path, files: list[str] | None) -> list[str]:
    """Django's own script installs an app for each folder of tests, unless it is told which are wanted."""
    package = Path(str(sys.modules["django"].__file__)).parent
    tests = package.with_name("tests")
    if files is None or script != tests / "runtests.py":
        return []
    if any(f"{tests}/".startswith(f"{file}/") for file in files):  # all of them are wanted
        return []
    apps = sorted(path.parent for path in tests.glob("*/__init__.py"))
    labels: list[str] = []
    for app in apps:
        if app.name == "gis_tests":  # these make the script give up on any database but a spatial one
            continue
        if any(f"{file}/".startswith(f"{app}/") for file in files):
            labels.append(app.name)
    if labels:
        return labels
    smallest = min(apps, key=lambda app: len(os.listdir(app)))  # noqa: PTH208
    return [smallest.name]


def adapt_item(item: Any, *, apart: str) -> None:
    if "pytest_django.plugin" in sys.modules and in_use() and _has_database():
        _rename_test_databases(apart)
        pytest: Any = sys.modules["pytest"]
        item.add_marker(pytest.mark.django_db(transaction=True))  # an open transaction cannot follow a fork


def plain_class(case: type) -> type | None:
    simple: Any = getattr(sys.modules.get("django.test"), "SimpleTestCase", None)
    if simple and issubclass(case, simple):
        return simple
    return None


def runs_last(item: Any) -> bool:
    """Such a test empties the database, and with it the rows that migrations made."""
    case = getattr(item, "cls", None)
    test = _test_module()
    if case and issubclass(case, test.TransactionTestCase):
        return not issubclass(case, test.TestCase)
    mark = item.get_closest_marker("django_db")
    if mark and (mark.kwargs.get("transaction") or mark.args[:1] == (True,)):
        return True
    return not _FLUSHING_FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))


def module_for_examples() -> str:
    """A model must belong to an installed app."""
    configs = list(_apps().get_app_configs())
    if not configs:
        return "__main__"
    return f"{configs[-1].name}.reported_example"


def prepare_examples(module: str) -> None:
    connection = _connections()["default"]
    for model in _apps().get_models():
        if model.__module__ == module and model._meta.db_table not in connection.introspection.table_names():
            with connection.schema_editor() as editor:
                editor.create_model(model)


def _apps() -> Any:
    return importlib.import_module("django.apps").apps


def after_fork() -> None:
    for connection in _shared_connections():
        _inherited.append(connection.connection)
        connection.connection = None


def _shared_connections() -> list[Any]:
    """The connections to a server or a file. A fork has its own copy of a database that is in memory."""
    if not _has_database():
        return []
    shared: list[Any] = []
    for connection in _connections().all():
        creation = connection.creation
        if connection.vendor != "sqlite" or not creation.is_in_memory_db(creation._get_test_db_name()):
            shared.append(connection)
    return shared


def _has_database() -> bool:
    return _connections().databases["default"]["ENGINE"] != "django.db.backends.dummy"


def _connections() -> Any:
    return importlib.import_module("django.db").connections


def _test_module() -> Any:
    return importlib.import_module("django.test")
