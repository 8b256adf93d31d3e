"""What must be true of every gate."""

import runpy
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import get_args

import pytest
from gate_rows import NO_EVIDENCE

from redfirst.agents.executor.measure import MEASUREMENTS
from redfirst.policies import gates
from redfirst.policies.gates.gate import ByReading, ByRunning, Gate
from redfirst.policies.gates.registry import GATES


@pytest.fixture(scope="module")
def rows():
    """The `ROWS` of every test file in this folder."""
    found = []
    for file in Path(__file__).parent.glob("test_*.py"):
        found += runpy.run_path(str(file)).get("ROWS", [])
    return found


@pytest.mark.parametrize("name", GATES)
def test_every_gate_has_rows(name, rows):
    own = [row for row in rows if row.gate == name]
    refusals = {row.name for row in own if not row.allowed}
    assert any(row.allowed for row in own), f"Add a row that {name} allows, in tests/policies/gates/."
    assert refusals - {NO_EVIDENCE}, f"Add a row that {name} refuses."
    if GATES[name].needs != "diff":
        assert NO_EVIDENCE in refusals, f"Add a row in which {name} lacks its evidence."


def test_every_declared_gate_is_registered():
    for file in iter_modules(gates.__path__):
        module = import_module(f"{gates.__name__}.{file.name}")
        for value in vars(module).values():
            if isinstance(value, Gate):
                assert GATES.get(value.name) is value, f"Add {value.name} to policies/gates/registry.py."


def test_the_executor_can_measure_every_need():
    assert set(MEASUREMENTS) == {*get_args(ByReading), *get_args(ByRunning)}
