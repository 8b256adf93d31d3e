"""A fork must behave as a new interpreter would, whatever ran before it."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import psutil
import pytest
from repos import write
from runners import READABLE, SampleRepo, statuses

from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.runners.protocol import Conditions

pytestmark = pytest.mark.slow
# The sandbox's first process, by the time at which it started, and whether that is a server.
WHO = "open('/proc/1/stat').read().split()[21], b'serving.json' in open('/proc/1/cmdline', 'rb').read()"
WARM = "assert b'serving.json' in open('/proc/1/cmdline', 'rb').read()"


def output(project, code, tree=None):
    done = project.runner.run_script(tree or project.tree, dedent(code), seconds=120)
    assert done.exit_code == 0, done.stderr
    return done.stdout.strip()


def edit(project, files):
    return project.workspace.overwrite(project.tree, {path: dedent(text).encode() for path, text in files.items()})


def with_packages(folder, packages, files=None, **variables):
    write(folder / "packages", packages)
    variables["PYTHONPATH"] = str(folder / "packages")
    return SampleRepo(folder, files or {"app.py": ""}, variables=variables, readable=(*READABLE, folder / "packages"))


def servers(folder):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if str(folder / "work/scratch/serving.json") in (each.info["cmdline"] or ())]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = SampleRepo(tmp_path_factory.mktemp("warm"), {"app.py": "N = 1"}, memory_mb=400)
    yield project
    project.runner.close()


def test_edits_are_seen_by_one_server_and_a_cold_run_has_none(project):
    test = f"import app\ndef test_it(): assert (app.N, {WHO}) == ()"
    trees = [edit(project, {"app.py": f"N = {number}", "test_a.py": test}) for number in (1, 2)]
    runs = [project.run(tree=trees[0]), project.run(tree=trees[1]), project.run(tree=trees[1], cold=True)]
    first, second, cold = (eval(run.results[0].failure.compared.left) for run in runs)
    assert (first[0], first[2], second) == (1, True, (2, *first[1:]))
    assert (cold[0], cold[2]) == (2, False)


@pytest.mark.parametrize(
    "code",
    [
        "def f(): 1 / 0\nf()",
        "def (",
        "raise SystemExit('bye')",
        "raise KeyboardInterrupt",
        "import os; os.kill(os.getpid(), 9)",
        "import atexit, threading; atexit.register(print, 'last'); threading.Timer(0.1, print, ['late']).start()",
        "import os, sys; print(sys.argv, sys.path, sorted(os.environ.items()), sorted(globals()), sys.stdin.read())",
        "import gc, os, signal; print(os.listdir('/proc/self/fd'), signal.getsignal(2), gc.isenabled(), os.getcwd())",
        "import multiprocessing as m\ndef f(x): return -x\nif __name__ == '__main__': print(m.Pool(1).map(f, [1]))",
        "import missing",
        "print('x' * 3_000_000)",
    ],
)
def test_a_script_ends_as_it_does_cold(project, code):
    cold = project.another(warm=False).run_script(project.tree, code, seconds=120)
    warm = project.runner.run_script(project.tree, code, seconds=120)
    assert output(project, f"print({WHO})").endswith("True")
    assert {**vars(warm), "seconds": 0} == {**vars(cold), "seconds": 0}


LOOK = """
    import ctypes, os, resource, socket
    print([os.listdir(f) for f in ('/tmp', os.environ['HOME'], '/dev/shm', '/dev/mqueue')], sorted(os.listdir()))
    print(os.listdir('../scratch'), os.stat('/tmp').st_mode, open('app.py').read())
    print(sum(name.isdigit() for name in os.listdir('/proc')), len(open('/proc/sysvipc/shm').readlines()))
    print(resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0), os.get_blocking(1), len(os.sched_getaffinity(0)))
    socket.socket().bind(('127.0.0.1', 8123))
"""
LEFTOVERS = {
    "files": """
        for folder in ('/tmp', os.environ['HOME'], '/dev/shm', '.', '../scratch'):
            os.makedirs(f'{folder}/a/b'); os.symlink('/usr', f'{folder}/link'); os.chmod(f'{folder}/a', 0)
        open('app.py', 'w').write('N = 2')
    """,
    "daemon": "if not os.fork(): os.setsid(); os.fork(); time.sleep(600)",
    "signals": "for number in (2, 9, 15, 19): os.kill(1, number)",
    "streams": "os.set_blocking(1, False)",
    "queue": "assert ctypes.CDLL('librt.so.1').mq_open(b'/q', os.O_CREAT, 0o600, None) >= 0",
    "mode": "os.chmod('/tmp', 0o500)",
    "limit": "resource.prlimit(1, resource.RLIMIT_NOFILE, (40, 40))",
    "priority": "os.setpriority(os.PRIO_PROCESS, 1, 19)",
    "shared memory": "assert ctypes.CDLL(None).shmget(7, 4096, 0o1600) >= 0",
    "port": """
        server = socket.create_server(('127.0.0.1', 8123))
        client = socket.create_connection(('127.0.0.1', 8123))
        server.accept()[0].close(); client.recv(1)
    """,
}


@pytest.mark.parametrize("name", LEFTOVERS)
def test_a_run_leaves_nothing_for_the_next(project, name):
    before = output(project, LOOK)
    output(project, f"import ctypes, os, resource, socket, time\n{WARM}\n{dedent(LEFTOVERS[name])}")
    assert output(project, LOOK) == before


def test_the_server_is_closed_to_its_forks(project):
    code = f"""
        import os
        {WARM}
        for path in ('/proc/1/mem', '/proc/1/fd/0'):
            try: os.open(path, os.O_RDWR)
            except PermissionError: print('denied')
    """
    assert output(project, code).split() == ["denied", "denied"]


@pytest.mark.parametrize(
    ("code", "seconds", "limit"),
    [
        ("pass", 2, "2 seconds"),
        ("threading.stack_size(65536)\nfor _ in range(300): threading.Timer(600, print).start()", 120, "256 processes"),
        ("os.fork(); kept = b'x' * 250_000_000", 120, "400 MB"),
    ],
)
def test_limits_hold(project, code, seconds, limit):
    output(project, WARM)
    code = f"import os, threading, time\n{WARM}\n{code}\ntime.sleep(600)"
    done = project.runner.run_script(project.tree, code, seconds=seconds)
    assert f"stopped at the limit of {limit}" in done.stderr
    assert (done.exit_code, done.timed_out) == (137, seconds == 2)
    output(project, WARM)


def test_a_dead_server_gives_a_cold_run_and_then_a_new_server(tmp_path):
    project = SampleRepo(tmp_path, {"app.py": ""})
    output(project, WARM)
    for server in servers(tmp_path):
        server.kill()
    assert [output(project, f"print({WHO})").split()[1] for _ in range(2)] == ["False", "True"]
    project.runner.close()
    assert not servers(tmp_path)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_redfirst(tmp_path, number):
    script = f"import os, time; {WARM}; os.fork(); open('started', 'w'); time.sleep(600)"
    code = (
        "import pathlib, runners, signal, sys; signal.signal(2, signal.default_int_handler);"
        "project = runners.SampleRepo(pathlib.Path(sys.argv[1]), {'app.py': ''}); project.run();"
        "project.runner.run_script(project.tree, sys.argv[2], seconds=200)"
    )
    support = Path(__file__).parents[2] / "support"
    with subprocess.Popen([sys.executable, "-c", code, tmp_path, script], cwd=support, stderr=subprocess.PIPE) as owner:
        while not (tmp_path / "work/stage/started").exists():
            assert owner.poll() is None, owner.stderr.read()
            time.sleep(0.05)
        assert len(servers(tmp_path)) >= 6
        owner.send_signal(number)
    deadline = time.monotonic() + 30
    while servers(tmp_path) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not servers(tmp_path)


STAMP = "import os\nPID = os.getpid()\n"


def test_packages_are_loaded_once_and_seen_only_when_imported(tmp_path):
    packages = {"lib/__init__.py": f"{STAMP}import dep\nSTATE = []", "lib/more.py": STAMP, "dep.py": STAMP}
    project = with_packages(tmp_path, packages)
    code = """
        import sys
        print('lib' in sys.modules, 'dep' in sys.modules)
        import lib
        lib.STATE.append(1)
        print(lib.PID == 1, sys.modules['dep'] is lib.dep, lib.STATE)
    """
    assert [output(project, code) for _ in range(3)] == [f"False False\n{x} True [1]" for x in (False, True, True)]
    more = "import lib.more; print(lib.PID == 1, lib.more.PID == 1)"
    assert [output(project, more) for _ in range(2)] == ["True False", "True True"]


UNFIT = {
    "thread": "import threading, time; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
    "descriptor": "KEPT = os.pipe()",
    "warns": "import warnings; warnings.warn('old', DeprecationWarning)",
    "patches": "import json; json.JSONEncoder.default = lambda *_: None",
    "reads": "open('app.py').close()",
    "looks": "os.path.exists('settings.cfg')",
    "writes": "open(os.path.expanduser('~/cache'), 'w').close()",
    "sets": "os.environ['SET'] = '1'",
    "project": "import app",
    "dependent": "import uses_thread",
}


def test_packages_that_a_fork_would_change_are_imported_by_each_run(tmp_path):
    packages = {f"uses_{name}.py": STAMP + code for name, code in {**UNFIT, "nothing": ""}.items()}
    project = with_packages(tmp_path, packages)
    code = f"{WARM}; print([name for name in {[*UNFIT, 'nothing']} if __import__('uses_' + name).PID == 1])"
    assert [output(project, code) for _ in range(2)] == ["[]", "['nothing']"]


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"dep.py": "VALUE = 'new'"}, ""),
        ({"optional.py": "VALUE = 'new'"}, ""),
        ({"lib.py": "VALUE = 'new'"}, ""),
        ({"tests/dep.py": "VALUE = 'new'"}, "sys.path.insert(0, 'tests')"),
        ({}, "os.environ['CHOICE'] = 'new'"),
        ({}, "sys.modules['dep'] = type('Stub', (), {'VALUE': 'new'})"),
    ],
)
def test_a_loaded_package_is_not_used_where_a_new_import_would_differ(tmp_path, files, first):
    lib = f"{STAMP}try: from optional import VALUE\nexcept ImportError: from dep import VALUE"
    project = with_packages(tmp_path, {"lib.py": lib, "dep.py": "import os; VALUE = os.getenv('CHOICE', 'old')"})
    assert [output(project, "import lib; print(lib.PID == 1)") for _ in range(2)] == ["False", "True"]
    code = f"import os, sys\nopen('once', 'x')\n{first}\nimport lib; print(lib.VALUE)"
    assert output(project, code, edit(project, files)) == "new"
    output(project, WARM)


def test_a_project_that_pytest_itself_imports_is_fresh(tmp_path):
    folder = Path(__import__("iniconfig").__file__).parent
    files = {f"iniconfig/{file.name}": file.read_text() for file in folder.glob("*.py")}
    project = SampleRepo(tmp_path, {**files, "test_a.py": "import iniconfig\ndef test_it(): assert iniconfig.N == 2"})
    source = files["iniconfig/__init__.py"]
    runs = [project.run(tree=edit(project, {"iniconfig/__init__.py": f"{source}\nN = {n}"})) for n in (1, 2)]
    assert [statuses(run)["test_it"] for run in runs] == ["failed", "passed"]


def test_a_plugin_is_loaded_once_with_its_asserts_rewritten(tmp_path):
    plugin = f"{STAMP}def check(): assert (PID == 1) == 7"
    files = {
        "test_a.py": "import plugin\ndef test_it(): plugin.check()",
        "pytest.ini": "[pytest]\nfilterwarnings = error",
    }
    project = with_packages(tmp_path, {"plugin.py": plugin}, files, PYTEST_PLUGINS="plugin")
    assert [project.run().results[0].failure.compared.left for _ in range(2)] == ["False", "True"]


def test_a_repo_can_turn_off_one_of_pytests_own_plugins(project):
    test = f"def test_it(request): {WARM}; assert not request.config.pluginmanager.has_plugin('doctest')"
    trees = [
        edit(project, {"test_a.py": test, "pytest.ini": f"[pytest]\naddopts = {x}"}) for x in ("-p no:doctest", "")
    ]
    assert [statuses(project.run(tree=tree))["test_it"] for tree in trees] == ["passed", "failed"]


def test_two_runners_share_a_workspace(tmp_path):
    project = SampleRepo(tmp_path, {"app.py": "N = 1"})
    larger, other = edit(project, {"more/extra.py": "X = 1"}), project.another(warm=True)
    output(project, WARM, larger)
    litter = f"{WARM}; import os; os.mkdir('more'); open('more/extra.py', 'x'); open('app.py', 'w')"
    assert other.run_script(project.tree, litter, seconds=120).exit_code == 0
    assert output(project, f"{WARM}; import os; print(os.listdir(), open('app.py').read())") == "['app.py'] N = 1"


def test_a_sandbox_that_cannot_keep_a_server_runs_cold(tmp_path):
    project = SampleRepo(tmp_path, {"app.py": "N = 1"})
    runner = project.another(warm=True, sandbox=open_sandbox("none"))
    assert runner.run_script(project.tree, "import app; print(app.N)", seconds=120).stdout == "1\n"
    assert not servers(tmp_path)


@pytest.mark.parametrize("start", ["cold", "bare", "pytest"])
def test_a_called_module_answers_at_length_even_when_it_is_stopped(project, start):
    app = """
        import json, os
        request = json.load(open("../scratch/request.json"))
        with open(request["folder"] + "/answer", "w") as answer:
            json.dump([request["seconds"], request["stage"] == os.getcwd(), "x" * 2_000_000], answer)
        os.kill(os.getpid(), 9)
    """
    request = {"calls": [{"roots": [], "module": "app"}], "under_runner": False, "seconds": 900}
    done, answer = project.runner.call(
        edit(project, {"app.py": app}), "probes.replay", request, seconds=100, start=start
    )
    assert (done.exit_code, json.loads(answer)) == (137, [98, True, "x" * 2_000_000])


def test_conditions(project):
    test = """
        import datetime, random, time
        def test_it():
            years = {datetime.date.today().year, datetime.datetime.now().year, time.gmtime().tm_year}
            assert (hash("a"), time.strftime("%z"), min(years), random.random()) == ()
    """
    tree = edit(project, {"test_a.py": test})

    def seen(**conditions):
        return eval(project.run(tree=tree, conditions=Conditions(**conditions)).results[0].failure.compared.left)

    usual, again, seeded = seen(), seen(), seen(random_seed=5)
    other = seen(hash_seed=1, time_zone="EAST-5", clock_offset=3653 * 86400, random_seed=5)
    assert (usual[:3], usual[1]) == (again[:3], "+0000")
    assert usual[3] != again[3]
    assert other[0] != usual[0]
    assert other[1:] in [("+0500", usual[2] + years, seeded[3]) for years in (10, 11)]


def test_a_seed_shuffles_tests_but_keeps_files_together(project):
    tests = "import pytest\n@pytest.mark.parametrize('n', range(8))\ndef test_it(n): pass"
    tree = edit(project, {"test_a.py": tests, "test_b.py": tests})
    runs = [project.run(tree=tree, conditions=Conditions(order_seed=seed)) for seed in (None, 1, 1, 2)]
    usual, one, again, two = ([result.id for result in run.results] for run in runs)
    assert usual != one == again != two
    assert sorted(one) == usual
    assert len({test.partition("::")[0] for test in one[:8]}) == 1
    assert all(run.canary_failed for run in runs)
