"""The public Python API."""

import subprocess
import sys

import pytest

from redfirst import orchestrator

_FUNCTION = "from redfirst.orchestrator import runs"
_MODULE = "import redfirst.orchestrator.runs.store"
_NAME_IN_MODULE = "from redfirst.orchestrator.runs import ages"
_LAZY_NAME = "from redfirst.orchestrator import RunList"


def test_every_public_name_loads():
    assert all(callable(getattr(orchestrator, name)) for name in orchestrator.__all__)


@pytest.mark.parametrize("other", [_MODULE, _NAME_IN_MODULE, _LAZY_NAME])
@pytest.mark.parametrize("function_first", [True, False])
def test_runs_is_the_function_and_not_the_package_after_any_order_of_imports(other, function_first):
    imports = [_FUNCTION, other] if function_first else [other, _FUNCTION]
    # The first call imports more of the package, so the name is looked up again after it.
    calls = ["print(runs().total)", "import redfirst.orchestrator", "print(redfirst.orchestrator.runs().total)"]
    done = subprocess.run([sys.executable, "-c", "\n".join([*imports, *calls])], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("0\n0\n", "")
