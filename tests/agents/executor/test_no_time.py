"""A test that there was no time for is called that. It is no regression, no loss and no pass."""

import pytest
from runners import SampleRepo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.executor.executor import Executor
from redfirst.agents.executor.measure import measure
from redfirst.agents.executor.measurements.regressions import regressions
from redfirst.agents.executor.project import Project
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget
from redfirst.policies.engine import judge
from redfirst.policies.evidence import Evidence

pytestmark = pytest.mark.slow
OLD = "import lib\ndef test_one(): assert lib.one() == 1\ndef test_slow(): assert lib.one() > 0\n"
FILES = {"lib.py": "def one():\n    return 1\n", "tests/test_a.py": OLD, "tests/helper.py": ""}
FIX = {"lib.py": FILES["lib.py"] + "def two():\n    return 2\n"}
NEW = OLD + "def test_two(): assert lib.two() == 2\n"
GATES = ("new-tests-pass", "red-first", "tests-kept", "no-regressions")


class Hurried(Executor):
    """Ends each run as the runner does at its time limit, before some tests."""

    def run_tests(self, tree, tests, **options):
        run = super().run_tests(tree, tests, **options)
        late = tuple(result.id for result in run.results if self.is_late(tree, result.id, options["purpose"]))
        results = tuple(result for result in run.results if result.id not in late)
        return run.model_copy(update={"results": results, "unreported": late, "out_of_time": True}) if late else run


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return SampleRepo(tmp_path_factory.mktemp("hurried"), FILES)


def findings(project, edits, is_late):
    workspace = project.workspace
    executor = Hurried(project.runner, Meter(Budget()), lambda event: None)
    executor.is_late = is_late
    site = Project(workspace=workspace, executor=executor, codebase=Codebase(workspace, ["."]))
    tree = workspace.overwrite(project.tree, {path: text.encode() for path, text in edits.items()})
    evidence = Evidence(tree=tree, whole=True, changes=workspace.changes(project.tree, tree), may_edit=())
    return judge(GATES, measure(site, GATES, evidence)).blocking


@pytest.mark.parametrize(
    ("name", "when", "rules"),
    [
        ("test_slow", "head", {"tests-kept", "no-regressions"}),
        ("test_slow", "baseline", {"no-regressions"}),
        ("test_two", "head", {"new-tests-pass", "red-first"}),
        ("test_two", "repeat", {"new-tests-pass", "red-first"}),
        ("test_two", "old source", {"red-first"}),
    ],
)
def test_every_finding_says_that_there_was_no_time(project, name, when, rules):
    def is_late(tree, test, purpose):
        return test.endswith(name) and (tree != project.tree if when == "head" else purpose == when)

    found = findings(project, {**FIX, "tests/test_a.py": NEW, "tests/helper.py": "x = 1"}, is_late)
    assert {finding.rule for finding in found} == rules
    for finding in found:
        assert "no time" in finding.message and "missing" not in finding.evidence
        assert finding.review == (name == "test_slow")


def test_a_late_test_gets_a_run_of_its_own(project):
    seen = set()

    def is_late(tree, test, purpose):
        first = (tree, test) not in seen
        seen.add((tree, test))
        return first and tree != project.tree and test.endswith("test_slow")

    assert not findings(project, {**FIX, "tests/test_a.py": NEW}, is_late)


def test_a_late_run_does_not_hide_a_deselected_test(project):
    edits = {"tests/test_a.py": OLD + "del test_one\n"}
    found = findings(project, edits, lambda tree, test, _: tree != project.tree and test.endswith("test_slow"))
    assert "tests/test_a.py::test_one no longer runs, and what it tested is lost." in [each.message for each in found]


def test_what_the_limit_cut_off_gets_a_run_of_its_own_nearest_first(tmp_path):
    files = {
        **FILES,
        "tests/test_0.py": "import subprocess\ndef test_far(): ...\n",
        "tests/test_1.py": "def test_x(): ...",
    }
    project = SampleRepo(tmp_path, {**files, "tests/test_00.py": "import subprocess\ndef test_far(): ...\n"})

    class OneTestARun(Executor):
        def run_tests(self, tree, tests, **options):
            run = super().run_tests(tree, tests, **options)
            late = tuple(result.id for result in run.results[1:])
            return run.model_copy(update={"results": run.results[:1], "unreported": late, "out_of_time": bool(late)})

    workspace = project.workspace
    executor = OneTestARun(project.runner, Meter(Budget()), lambda event: None)
    site = Project(workspace=workspace, executor=executor, codebase=Codebase(workspace, ["."]))
    tree = workspace.overwrite(project.tree, {"lib.py": b"def one():\n    return 2\n"})
    found = regressions(site, Evidence(tree=tree, changes=workspace.changes(project.tree, tree), may_edit=()))
    assert [suspect.id for suspect in found.suspects] == ["tests/test_a.py::test_one"]
    assert (found.left_out, found.unaffected) == (2, ("tests/test_1.py",))
