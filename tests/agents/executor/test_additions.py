"""A slow file is not run whole only if its old tests must mean what they did."""

import ast

import pytest

from redfirst.agents.executor.measurements.additions import only_adds_tests

OLD = "from shop import fee\nclass TestFee:\n    def test_old(self):\n        assert fee(1)\n"


@pytest.mark.parametrize(
    ("new", "only_adds"),
    [
        (OLD + "    def test_new(self): ...\n", True),
        (OLD.replace("import fee", "import fee, tax") + "class TestTax:\n    def test_tax(self): ...\n", True),
        (OLD.replace("fee(1)", "True"), False),
        (OLD + "    def test_old(self): ...\n", False),
        (OLD + "    def setup_method(self): ...\n", False),
        (OLD + "from stubs import fee\n", False),
        (OLD + "pytestmark = skip\n", False),
        (OLD + "    def test_new(self): ...\nclass TestGuestFee(TestFee): ...\n", False),
        (OLD.replace("class", "@skip\nclass"), False),
    ],
)
def test_what_counts_as_only_adding(new, only_adds):
    assert only_adds_tests(ast.parse(OLD).body, ast.parse(new).body) == only_adds
