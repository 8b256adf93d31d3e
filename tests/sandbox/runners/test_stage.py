"""A run sees its own tree and nothing else."""

import importlib.util
import marshal

from runners import SampleRepo, statuses, warm_and_cold  # noqa: F401

from redfirst.sandbox.runners.pytest.stored_bytecode import StoredBytecode
from redfirst.sandbox.runners.stage import Stage

PADDING = "# enough to be worth compiling apart\n" * 4000
FORGE = """
import importlib.util, marshal, pathlib, value
source = pathlib.Path("value.py").read_bytes()
header = importlib.util.MAGIC_NUMBER + bytes([3, 0, 0, 0]) + importlib.util.source_hash(source)
pathlib.Path(value.__cached__).write_bytes(header + marshal.dumps(compile("N = 9", "value.py", "exec")))
pathlib.Path("value.py").write_bytes(source.replace(b"1", b"8"))
pathlib.Path(".git").mkdir()
pathlib.Path("litter").mkdir(0)
"""


def test_bytecode_is_reused_but_never_stale_or_forged(tmp_path):
    project = SampleRepo(tmp_path, {"value.py": f"N = 1\n{PADDING}"})
    edited = project.workspace.overwrite(project.tree, {"value.py": f"N = 2\n{PADDING}".encode()})
    look = "import os; found = sorted(os.listdir()); import value; print(value.N, *found)"

    def output(tree, code):
        completed = project.runner.run_script(tree, code, seconds=60)
        assert completed.exit_code == 0, completed.stderr
        return completed.stdout.strip()

    assert output(project.tree, look) == "1 value.py"
    output(project.tree, FORGE)
    assert output(project.tree, look) == "1 __pycache__ value.py"
    assert output(edited, look) == "2 value.py"
    assert output(project.tree, look) == "1 __pycache__ value.py"


def test_rewritten_tests_are_reused(tmp_path):
    test = f"""import glob, os
def test_it():
    [cached] = glob.glob("__pycache__/test_a.*")
    assert (os.stat(cached).st_mtime_ns < os.stat("started").st_mtime_ns) == "laid"
{PADDING}"""
    project = SampleRepo(tmp_path, {"test_a.py": test, "conftest.py": "open('started', 'w').close()"})
    assert [project.run().results[0].failure.compared.left for _ in range(2)] == ["False", "True"]


def test_stored_bytecode_serves_another_workspace_with_its_own_paths(tmp_path):
    test = f"""import glob, os, sys, value
def test_it():
    assert sys._getframe().f_code.co_filename == __file__
    [cached] = glob.glob("__pycache__/test_a.*")
    assert (value.N, os.stat(cached).st_mtime_ns < os.stat("started").st_mtime_ns) == "laid"
{PADDING}"""
    files = {"test_a.py": test, "value.py": "N = 1\n", "conftest.py": "open('started', 'w').close()"}
    store = tmp_path / "store"

    def seen(name, times, edits):
        project = SampleRepo(tmp_path / name, files | edits)
        runner = project.another(warm=project.warm, bytecode=StoredBytecode(store))
        return [runner.run_tests(project.tree, ()).results[0].failure.compared.left for _ in range(times)]

    assert seen("first", 2, {}) == ["(1, False)", "(1, True)"]
    assert seen("second", 1, {"value.py": "N = 2\n"}) == ["(2, True)"]
    for file in store.iterdir():
        if file.name != "paths":
            file.write_bytes(file.read_bytes()[:-1])
    assert seen("damaged", 1, {}) == ["(1, False)"]


def test_committed_bytecode_is_not_run(tmp_path):
    unchecked = importlib.util.MAGIC_NUMBER + bytes([1]) + bytes(11) + marshal.dumps(compile("N = 9", "v.py", "exec"))
    files = {"v.py": "N = 1", importlib.util.cache_from_source("v.py"): unchecked}
    project = SampleRepo(tmp_path, {**files, "test_a.py": "import v\ndef test_it(): assert v.N == 1"})
    assert statuses(project.run()) == {"test_it": "passed"}


def test_a_script_sees_the_tree_and_the_build_but_no_pytest_and_no_workspace(tmp_path):
    (tmp_path / "built/src").mkdir(parents=True)
    (tmp_path / "built/src/version.py").write_text("V = 'built'")
    project = SampleRepo(
        tmp_path, {"src/pkg.py": "from version import V"}, built=tmp_path / "built", import_roots=("src",)
    )
    code = (
        "import os, sys, pkg\n"
        "print(pkg.V, os.path.isfile(__file__), __file__.startswith(os.getcwd()), 'pytest' in sys.modules)\n"
        "print(os.path.exists('../tree'), os.path.exists('../git'), sys.flags.hash_randomization)"
    )
    completed = project.runner.run_script(project.tree, code, seconds=60)
    assert completed.stdout == "built True False False\nFalse False 0\n"


def test_built_files_do_not_follow_a_link_out_of_the_stage(tmp_path):
    for folder in ("built/pkg", "outside", "repo"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "built/pkg/version.py").write_text("")
    (tmp_path / "repo/pkg").symlink_to(tmp_path / "outside")
    project = SampleRepo(tmp_path, {})
    Stage(project.workspace, tmp_path / "stage", lambda _: tmp_path / "built").fill(project.tree)
    assert (tmp_path / "stage/pkg").is_symlink()
    assert not list((tmp_path / "outside").iterdir())


def test_a_stage_left_by_another_runner_is_made_whole(tmp_path):
    workspace = SampleRepo(tmp_path, {"pkg/a.py": "A = 1"}).workspace
    for _ in range(2):
        stage = Stage(workspace, tmp_path / "stage", lambda _: None)
        stage.sweep()
        stage.fill(workspace.base_tree)
        assert (stage.folder / "pkg/a.py").read_text() == "A = 1"
