"""What the `performance` skill makes of reports, tests, signatures and history, before anything is run."""

import pytest
from repos import commit, git, make_repo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.test_writer.performance.examples import from_tests
from redfirst.agents.test_writer.performance.revisions import remember_revisions, revisions, with_source_of
from redfirst.agents.test_writer.performance.routes import Route, from_route, routes_in
from redfirst.agents.test_writer.performance.scale import scaled
from redfirst.agents.test_writer.performance.snippets import from_report
from redfirst.agents.test_writer.performance.workloads import Workload
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

CODE = """
def unique(items):
    return list(dict.fromkeys(items))


class Box:
    def __init__(self):
        self.things = []

    def add(self, name):
        self.things.append(name)

    def names(self):
        return self.things
"""
WEB = """
from flask import Flask, request

app = Flask(__name__)


@app.route("/things", methods=["POST"])
def add():
    return request.json["name"]
"""
TESTS = """
import unittest

import pytest
from kit.core import Box, unique

FIRST = "pen"


@pytest.fixture
def box(tmp_path):
    with open(tmp_path / "log", "w"):
        yield Box()


def test_names(box):
    box.add(FIRST + "s")
    assert box.names() == ["pens"]


class TestUnique(unittest.TestCase):
    def setUp(self):
        self.rows = [("a", 1), ("a", 1)]

    def test_rows(self):
        self.assertEqual(unique(self.rows), [("a", 1)])
"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    files = {"kit/__init__.py": "", "kit/core.py": CODE, "kit/web.py": WEB}
    repo = make_repo(tmp_path_factory.mktemp("kit") / "repo", files)
    git(repo, "tag", "v1.1.0")
    git(repo, "tag", "update")
    commit(repo, {"kit/core.py": CODE + "A = 1\n"})
    git(repo, "tag", "v1.2.0", commit(repo, {"kit/core.py": CODE + "A = 2\n"}))
    commit(repo, {"tests/test_core.py": TESTS})
    return repo


@pytest.fixture(scope="module")
def workspace(repo):
    return Workspace.create(Repository(repo), git(repo, "rev-parse", "HEAD"), repo.parent / "work")


@pytest.fixture(scope="module")
def codebase(workspace):
    return Codebase(workspace, (".",))


def result_at(workload, n, repo):
    """The samples above are harmless, so they run here."""
    scope = {}
    exec((repo / "kit/core.py").read_text(), scope)
    exec("\n".join(line for line in workload.source.split("\n") if not line.startswith("from kit")), scope)
    with scope["workload"](n) as run:
        return run()


@pytest.mark.parametrize(
    "code",
    [
        "unique(list(range(10_000)))",
        "n = 10**5\nprint(len(set(unique([i for i in range(n)]))) and unique(list(range(n))))",
        ">>> data = list(range(5000))\n>>> %timeit unique(data)\n1.2 s per loop",
        "import timeit\nN = 2 * 10**4\nprint(timeit.timeit(lambda: unique(list(range(N))), number=3))",
        "import timeit\ntimeit.timeit('unique(xs)', setup='from kit.core import unique; xs = list(range(9000))')",
        "for n in (100, 1000):\n    t = time.time()\n    unique(list(range(n)))\n    print(n, time.time() - t)",
        "def timed(k):\n    xs = list(range(k))\n    t = perf_counter()\n    unique(xs)\n"
        "    return perf_counter() - t\nfor k in (1000, 4000):\n    print(timed(k))",
        "def unique(items):\n    pass\n\nunique([1, 2, 3])",
        "box = Box()\nstart = time.time()\nfor i in range(3000):\n    box.add(i)\n"
        "box.names()\nprint(time.time() - start)",
    ],
)
def test_a_reports_example_grows_with_n_and_loses_its_stopwatch(code, codebase, repo):
    script = next(from_report(f"Slow\n\n```python\n{code}\n```", codebase, ["unique"], reported=True))
    workload = next(scaled(script))
    assert "time" not in workload.source
    assert 30 <= len(result_at(workload, 40, repo)) <= 40
    assert 60 <= len(result_at(workload, 80, repo)) <= 80


def test_sizes_keep_their_proportions_and_seeds_stay(codebase):
    code = "random.seed(2024)\nunique([random.randint(0, 1000) for _ in range(5000)])"
    workload = next(scaled(next(from_report(f"```\n{code}\n```", codebase, [], reported=True))))
    assert workload.setup == ("random.seed(2024)", "data = [random.randint(0, max(n // 5, 1)) for _ in range(n)]")
    assert (workload.size, workload.inputs) == (5000, 1)


def test_an_example_that_reaches_outside_is_not_harmless(codebase):
    report = "```\nimport subprocess\nunique(subprocess.check_output(['ls']) * 500)\n```"
    assert [script.is_harmless for script in from_report(report, codebase, [], reported=True)] == [False]


@pytest.mark.parametrize("name", ["names", "unique"])
def test_a_tests_call_is_grown_with_its_fixtures(name, codebase, repo):
    script = next(from_tests(codebase, ["tests/test_core.py"], name, Workload(origin="")))
    assert 30 <= len(set(result_at(next(scaled(script)), 40, repo))) <= 40


def test_routes_are_told_from_paths():
    report = "See /home/me/app.py. `/things?limit=500` and POST http://localhost:8000/items/{id}/copy are slow and/or"
    assert routes_in(report) == [Route("post", "/items/1/copy"), Route("get", "/things?limit=500")]


def test_an_app_with_no_tests_is_filled_through_its_own_routes(codebase):
    script = next(from_route(codebase, Route("get", "/things?limit=500"), reported=True))
    by_query, by_posts = [
        workload for workload in scaled(script) if "i in range(n)" in workload.source or workload.size
    ][:2]
    assert by_query.result == "client.get(f'/things?limit={n}')"
    assert by_posts.setup[-1] == "for i in range(n):\n    client.post('/things', json={'name': f'word{i}'})"


@pytest.mark.parametrize(
    ("report", "names", "named"),
    [
        ("Slow since v1.2.", ["v1.2.0", "v1.1.0", "v1.2.0^"], True),
        ("After upgrading to kit 1.2.0 it crawls", ["v1.2.0", "v1.1.0", "v1.2.0^"], True),
        ("It was fast in `1.1`", ["v1.1.0"], True),
        ("It is slow after update. Version: 1.2.0", [], False),
        ("It takes more than 1.2 seconds", [], False),
        ("Slow since Python 3.12, and since deadbeef", [], False),
    ],
)
def test_revisions_that_a_report_names(report, names, named, repo, workspace):
    remember_revisions(Repository(repo), workspace, against=None, report=report, paths=["kit/core.py"])
    assert [(revision.name, revision.named) for revision in revisions(workspace)] == [(name, named) for name in names]


def test_with_no_revision_named_the_latest_changes_are_guessed(repo, workspace):
    remember_revisions(Repository(repo), workspace, against=None, report="It got slow", paths=["kit/core.py"])
    first, second = revisions(workspace)
    assert not first.named
    tree = with_source_of(workspace, workspace.base_tree, second)
    assert b"A = " not in workspace.read(tree, "kit/core.py")
    assert workspace.read(tree, "tests/test_core.py")
