"""A verdict that is kept from an earlier run must be the one that a run with an empty cache gives."""

from dataclasses import replace
from textwrap import dedent

import pytest
from labs import lab_of
from repos import git

from redfirst.agents.executor.mutation import mutants_of
from redfirst.agents.executor.mutation.cache import Cache
from redfirst.agents.executor.mutation.run import _TRIALS, trial_of, try_mutants
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.stored_verdicts import StoredVerdicts

pytestmark = pytest.mark.slow

FILES = {
    "lib.py": """
        import helpers

        def plain():
            return 10

        def helped():
            return helpers.clip(20)

        def detour():
            return helpers.other() if 40 > ord("(") else 0

        def unchecked():
            return 50

        def by_data():
            return 60

        def by_constant():
            return min(70, helpers.MOST)

        def by_cache(wanted):
            return 80 if wanted else 90

        def by_thread():
            return helpers.threaded(100)

        def by_process():
            return 110

        def by_text():
            return 120

        @helpers.decorator
        def by_wrapper():
            return 130
    """,
    "helpers.py": """
        import functools

        MOST = 1000

        def clip(n):
            return n

        def other():
            return 1

        def threaded(n):
            return n

        def far(n):
            return n

        def setting():
            return True

        @functools.cache
        def cached():
            return setting()

        def decorator(function):
            @functools.wraps(function)
            def wrapper():
                return function()
            return wrapper

        def quoted():
            return "yes"
    """,
    "test_lib.py": """
        import concurrent.futures, inspect, os, subprocess, sys
        import helpers, lib

        def test_plain():
            assert lib.plain() == 10

        def test_helped():
            assert lib.helped() == 20

        def test_detour():
            assert lib.detour() == 0

        def test_unchecked():
            assert lib.unchecked()

        def test_data():
            assert lib.by_data() <= int(open("most.txt").read())

        def test_constant():
            assert lib.by_constant() == 70

        def test_fills_the_cache():
            helpers.cached()

        def test_cache():
            assert lib.by_cache(helpers.cached()) in (80, 90)

        def test_fills_it_backwards():
            helpers.cached()

        def test_thread():
            assert concurrent.futures.ThreadPoolExecutor().submit(lib.by_thread).result() == 100

        def test_process():
            code = f"import helpers; print(helpers.far({lib.by_process()}))"
            assert subprocess.check_output([sys.executable, "-S", "-c", code]) == b"110\\n"

        def test_wrapper():
            assert lib.by_wrapper() == 130

        def test_text():
            assert lib.by_text() == 120 or "yes" not in inspect.getsource(helpers.quoted)
    """,
    "most.txt": "60",
    "NEWS.md": "Nothing.",
}
ALL = {"10", "20", "40", "50", "60", "70", "80", "90", "100", "110", "120", "130"}
NEW_TEST = "def test_new():\n    assert lib.unchecked() == 50\n\ndef test_detour"

# Each edit follows the one before. With it are the mutants whose status changes, and others that may be tried again.
EDITS = [
    ("lib.py", "import helpers\n", "# Lines move.\n\nimport helpers\n", set(), set()),
    ("NEWS.md", "Nothing", "Something", set(), set()),
    ("helpers.py", "clip(n):\n    return n", "clip(n):\n    n = min(n, 20)\n    return n", {"20"}, {"120"}),
    ("helpers.py", "return 1\n", "return 0\n", {"40"}, {"120"}),  # only the mutant calls it
    ("helpers.py", "threaded(n):\n    return n", "threaded(n):\n    return 100", {"100"}, {"120"}),
    ("helpers.py", "far(n):\n    return n", "far(n):\n    return 110", {"110"}, {"120"}),
    ("helpers.py", "return function()", "return min(function(), 130)", {"130"}, {"120"}),
    ("helpers.py", '"yes"', '"no"', {"120"}, set()),
    ("test_lib.py", "lib.plain() == 10", "lib.plain()", {"10"}, set()),
    ("test_lib.py", "def test_detour", NEW_TEST, {"50"}, set()),
    ("test_lib.py", "def test_new():\n    assert lib.unchecked() == 50\n", "", {"50"}, set()),
    ("helpers.py", "return True", "return False", {"80", "90"}, ALL),
    ("helpers.py", "return wrapper", "return function", {"130"}, ALL),
    ("most.txt", "60", "61", {"60"}, ALL),
    ("helpers.py", "1000", "70", {"70"}, ALL),
]


def lab_with_cache(folder, files):
    lab = lab_of(folder, files)
    lab.verdicts = StoredVerdicts(folder / "cache", str(folder / "repo"), list)
    return lab


def run(project, tree, **options):
    """As in a new process. Each mutant's status, and those for which tests ran."""
    _TRIALS.clear()
    mutants = [mutant for mutant in mutants_of(project, tree, ["lib.py"]) if mutant.old in ALL]
    mutants = [mutant for mutant in mutants if mutant.operator == "number"]
    fates = try_mutants(project, tree, mutants, seconds=200, **options)
    covered = [mutant for mutant in mutants if fates[mutant.id].status != "uncovered"]
    tried = {mutant.old for mutant in covered if mutant.id not in trial_of(project, tree).kept}
    return {mutant.old: fates[mutant.id].status for mutant in mutants}, tried


def test_after_each_kind_of_change_only_what_it_can_affect_is_tried_and_the_verdicts_are_fresh_ones(tmp_path):
    lab = lab_with_cache(tmp_path, FILES)
    tree = lab.tree
    before, _ = run(lab, tree)
    for path, old, new, changing, others in EDITS:
        text = lab.workspace.read(tree, path).decode()
        assert text.count(old) == 1, old
        tree = lab.workspace.overwrite(tree, {path: text.replace(old, new).encode()})
        statuses, tried = run(lab, tree, working_tree=True)
        assert statuses == run(replace(lab, verdicts=None), tree)[0], new
        assert {name for name in statuses if statuses[name] != before[name]} == changing, new
        assert tried <= changing | others | {"110"}, new  # what a process runs is never known
        before = statuses


def test_a_fixture_that_is_named_like_a_test_outdates_every_verdict(tmp_path):
    files = {"lib.py": "def one():\n    return 10\n", "test_lib.py": "import lib, pytest\n"}
    files["test_lib.py"] += "def test_one():\n    assert lib.one() == 10\n"
    lab = lab_with_cache(tmp_path, files)
    assert run(lab, lab.tree)[0] == {"10": "killed"}
    fixture = """
        @pytest.fixture(autouse=True)
        def test_stand_in(monkeypatch):
            monkeypatch.setattr(lib, "one", lambda: 10)
    """
    tree = lab.workspace.overwrite(lab.tree, {"test_lib.py": (files["test_lib.py"] + dedent(fixture)).encode()})
    assert run(lab, tree, working_tree=True)[0] == {"10": "uncovered"}


def test_verdicts_pass_only_to_later_commits_of_the_same_repo_in_the_same_conditions(tmp_path):
    files = {"lib.py": "def one():\n    return 10\n", "test_lib.py": "import lib\ndef test_it(): lib.one()"}
    lab = lab_with_cache(tmp_path, files)
    repo = tmp_path / "repo"
    first = git(repo, "rev-parse", "HEAD")

    def finds(commit, store=lab.verdicts, *, working_tree=False):
        folder = tmp_path / f"work{len(list(tmp_path.iterdir()))}"
        workspace = Workspace.create(Repository(repo), commit, folder)
        cache = Cache(store, workspace, workspace.base_tree, ["lib.py"], (), working_tree=working_tree)
        return bool(cache.load().records)

    edited = lab.workspace.overwrite(lab.tree, {"lib.py": b"\ndef one():\n    return 10\n"})
    run(lab, edited)
    assert not finds(first, working_tree=True)  # an agent's proposal leaves nothing
    run(lab, edited, working_tree=True)
    assert (finds(first, working_tree=True), finds(first)) == (True, False)
    run(lab, lab.tree)
    later = git(repo, "commit-tree", "-p", first, "-m", "Later", lab.tree)
    unrelated = git(repo, "commit-tree", "-m", "Unrelated", lab.tree)
    assert [finds(commit) for commit in (first, later, unrelated)] == [True, True, False]
    assert not finds(first, StoredVerdicts(tmp_path / "cache", str(tmp_path / "another"), list))
    assert not finds(first, StoredVerdicts(tmp_path / "cache", str(repo), lambda: "other packages"))
    for entry in (tmp_path / "cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    assert not finds(first)
