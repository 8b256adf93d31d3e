"""`make coverage` sees what a tracer would miss, and no more than ran."""

import subprocess
import sys

import coverage
from measure_coverage import measuring

MODULE = '''"""A docstring."""
from __future__ import annotations
import os, sys

def main():
    """Another."""
    sys.settrace(lambda *_: None)
    if not os.fork():
        try:
            1 / 0
        except KeyError:
            print("missed")
        except ZeroDivisionError:
            os.kill(os.getpid(), 9)
        print("missed")
    os.wait()
    print(__doc__, main.__doc__, flush=True)
    os._exit(0)
    print("missed")
'''


def test_a_killed_fork_is_measured_beside_another_tracer(tmp_path):
    file = tmp_path / "sample.py"
    file.write_text(MODULE)
    with measuring([file], tmp_path) as variables:
        command = [sys.executable, "-c", "import sample; sample.main()"]
        said = subprocess.check_output(command, cwd=tmp_path, env=variables, text=True)
    measured = coverage.Coverage(data_file=tmp_path / "lines", config_file=False)
    measured.load()
    _, _, _, missing, _ = measured.analysis2(str(file))
    assert missing == [11, 12, 15, 19]
    assert said == "A docstring. Another.\n"
    assert not list(tmp_path.glob("__pycache__/*"))
