"""A check reads the same, whether it is written for pytest or for unittest."""

import ast

import pytest

from redfirst.agents.code.assertions import assertion_of, claim_of, expected_error_of
from redfirst.agents.code.shapes import shape_of
from redfirst.agents.code.syntax import functions_of


def statement(code):
    return ast.parse(code).body[0]


@pytest.mark.parametrize(
    ("code", "claim"),
    [
        ("assert a == b, 'why'", "a == b"),
        ("self.assertEqual(a, b, 'why')", "a == b"),
        ("self.assertFalse(a or b)", "not (a or b)"),
        ("self.assertIsNone(a, msg='why')", "a is None"),
        ("self.assertRegex(text, pattern)", "re.search(pattern, text)"),
        ("self.assertAlmostEqual(a, b)", "a == pytest.approx(b, abs=5e-08)"),
        ("self.assertAlmostEqual(a, b, 2, 'why')", "a == pytest.approx(b, abs=0.005)"),
        ("self.assertAlmostEqual(a, b, delta={1: 2}[1])", "a == pytest.approx(b, abs={1: 2}[1])"),
    ],
)
def test_what_a_check_states(code, claim):
    assertion = assertion_of(statement(code))
    assert ast.unparse(assertion.claim) == claim
    assert (assertion.message is not None) == ("why" in code)


@pytest.mark.parametrize(
    "code",
    [
        "f(a)",
        "self.assertEqual(a)",
        "self.assertTrue(*a)",
        "self.assertAlmostEqual(a, b, n)",
        "self.assertXEqual(a, b)",
    ],
)
def test_nothing_is_claimed_where_it_is_not_plain_to_see(code):
    assert claim_of(statement(code)) is None


@pytest.mark.parametrize(
    ("code", "sides"),
    [
        ("assert a == b", ["a", "b"]),
        ("self.assertListEqual(a, b)", ["a", "b"]),
        ("assert a == b == c", []),
        ("self.assertCountEqual(a, b)", []),
    ],
)
def test_the_sides_of_an_equality(code, sides):
    assert [side.id for side in assertion_of(statement(code)).equal_sides or ()] == sides


@pytest.mark.parametrize(
    ("code", "is_warning", "rest"),
    [
        ("with pytest.raises(E, match='why'): pass", False, []),
        ("with self.assertRaisesRegex(E, 'why'): pass", False, []),
        ("self.assertWarnsRegex(E, 'why', f, x)", True, ["f", "x"]),
    ],
)
def test_an_expected_error(code, is_warning, rest):
    expected = expected_error_of(statement(code))
    assert (expected.classes.id, expected.pattern.value, expected.is_warning) == ("E", "why", is_warning)
    assert [node.id for node in expected.rest] == rest


@pytest.mark.parametrize(
    ("check", "ways"),
    [
        ("value", ["assert f() == 1", "self.assertEqual(f(), 1)", "mock.assert_called_with(1)", "helper()"]),
        ("differs", ["assert f() != 1", "self.assertNotEqual(f(), 1)", "self.assertTrue(f() != 1)"]),
        ("raises", ["pytest.raises(E, f)", "self.assertRaises(E, f)"]),
        ("constant", ["assert False", "self.assertEqual(1, 2)", "self.assertRegex('a', 'b')", "pytest.fail('no')"]),
    ],
)
def test_the_gates_see_one_kind_of_check_however_it_is_written(check, ways):
    for code in ways:
        functions = functions_of(ast.parse(f"def helper(): assert f()\ndef test(self): {code}"))
        assert shape_of(functions["test"], functions).checks == (check,), code
