"""Regression runs on a suite that is too large to run whole, with a real runner and a clock of its own."""

import pytest
from runners import SampleRepo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.measurements.regressions import regressions
from redfirst.agents.executor.measurements.selection import selection
from redfirst.agents.executor.project import Project
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.evidence import Evidence
from redfirst.policies.gates.regressions import no_regressions

pytestmark = pytest.mark.slow
COUNT = 24
FILES = {"lib/__init__.py": ""}
for n in range(COUNT):
    FILES[f"lib/part{n}.py"] = f"def value{n}():\n    return {n}\n"
    FILES[f"tests/test_part{n}.py"] = (
        f"from lib.part{n} import value{n}\n\ndef test_it():\n    assert value{n}() == {n}\n"
    )
BROKEN = {"lib/part9.py": b"def value9():\n    return 0\n"}


class Timed(Executor):
    """Says that each test took so long, whatever the machine does."""

    each = 10

    def run_tests(self, *arguments, **options):
        run = super().run_tests(*arguments, **options)
        return run.model_copy(update={"seconds": self.each * max(len(run.results), 1)})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return SampleRepo(tmp_path_factory.mktemp("parts"), FILES)


def site_of(project, each=10, **options):
    executor = Timed(project.runner, Meter(Budget()), lambda event: None)
    executor.each = each
    return Project(
        workspace=project.workspace, executor=executor, codebase=Codebase(project.workspace, ["."]), **options
    )


def judged(site, edits):
    tree = site.workspace.overwrite(site.workspace.base_tree, edits)
    evidence = Evidence(tree=tree, changes=site.workspace.changes(site.workspace.base_tree, tree), may_edit=("source",))
    found = regressions(site, evidence)
    return found, list(no_regressions(evidence.model_copy(update={"regressions": found})))


def chosen(site, edits=BROKEN):
    return selection(site, site.workspace.overwrite(site.workspace.base_tree, edits))


def test_only_the_affected_tests_run_and_a_note_says_so(project):
    found, objections = judged(site_of(project), BROKEN)
    assert (found.passed_before, len(found.unaffected), found.unreached) == (1, COUNT - 1, ())
    assert [(o.severity, o.subject) for o in objections] == [
        ("error", "tests/test_part9.py::test_it"),
        ("note", "unaffected"),
    ]
    assert "23 test files were not run" in objections[1].message


def test_when_time_is_short_the_nearest_run_and_the_rest_are_named(project):
    found, objections = judged(site_of(project, suite_seconds=100), BROKEN | {"lib/table.csv": b"1\n"})
    assert [suspect.id for suspect in found.suspects] == ["tests/test_part9.py::test_it"]
    assert (found.passed_before, len(found.unreached), found.unaffected) == (11, 13, ())
    assert "no time for 13 test files that the change can affect" in objections[-1].message
    assert objections[-1].evidence.split() == list(found.unreached)


@pytest.mark.parametrize("options", [{"all_tests": True}, {"each": 0.1}])
def test_the_flag_or_a_quick_suite_runs_everything(project, options):
    assert chosen(site_of(project, **options)).scope == ()


def test_a_wide_change_runs_the_whole_suite_where_it_fits(project):
    assert chosen(site_of(project), {"lib/table.csv": b"1\n"}).scope == ()


@pytest.mark.parametrize(
    ("settings", "scope"),
    [
        ("addopts = --doctest-modules", ()),
        ("addopts = -p lib.part3", ()),
        ("python_files = check_*", ()),
        ("addopts = -p no:warnings\npython_files =\n  test_*.py\n  check_*.py", ("check_it.py", "tests/test_part9.py")),
    ],
)
def test_tests_that_the_settings_bring_in_are_not_missed(tmp_path, settings, scope):
    more = {"pytest.ini": f"[pytest]\n{settings}\n", "check_it.py": "import lib.part9\n\ndef test_it(): ...\n"}
    assert tuple(sorted(chosen(site_of(SampleRepo(tmp_path, FILES | more))).scope)) == scope


@pytest.mark.parametrize(
    ("command", "whole"),
    [
        ("pytest -m 'not live'", False),
        ("python manage.py test --noinput", False),
        ("cd tests && python runtests.py", False),
        ("pytest -x tests/", True),
        ("pytest tests/test_part3.py::test_it", True),
        ("python manage.py test tests.test_part3", True),
        ("pytest --doctest-modules", True),
    ],
)
def test_a_test_command_runs_whole_only_if_it_chooses_its_own_files(project, command, whole):
    assert chosen(site_of(project, test_command=command)).is_whole == whole


def test_under_django_source_affects_every_test_nearest_first_and_a_test_only_itself(project):
    site = site_of(project, test_command="DJANGO_SETTINGS_MODULE=lib.settings pytest", suite_seconds=200)
    found = chosen(site)
    assert (found.scope[0], found.unaffected) == ("tests/test_part9.py", ())
    assert found.unreached and len(found.batches) <= 4
    assert chosen(site, {"tests/test_part3.py": b"def test_it(): ...\n"}).scope == ("tests/test_part3.py",)
