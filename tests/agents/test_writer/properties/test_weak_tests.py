"""What the oracles skill reads from tests and docstrings, and how it edits a file."""

import ast
import textwrap

import pytest

from redfirst.agents.code.source import Source
from redfirst.agents.test_writer.properties.answers import Line
from redfirst.agents.test_writer.properties.edits import Pin, code_of, pinned
from redfirst.agents.test_writer.properties.weak import probes_in
from redfirst.sandbox.guest.properties.promises import is_lossy, partners, said


def probes(module):
    function = next(node for node in ast.walk(module) if isinstance(node, ast.FunctionDef))
    return probes_in(function, {})


@pytest.mark.parametrize(
    ("body", "found"),
    [
        ("assert f(1)", ["loose f(1)"]),
        ("x = f()\nassert x is not None and len(x) > 1\nassert isinstance(x, list)", ["loose x"]),
        ("x = f()\nassert x\nx = g()\nassert type(x) is int", ["loose x", "loose x"]),
        ("self.assertEqual(len(box.items), 2)\nself.assertTrue(f(2) > 0)", ["loose box.items", "loose f(2)"]),
        ("x = f()\nassert x\nassert x == 3", []),
        ("x = f()\nassert 'a' in x", []),
        ("assert f(1) < f(2)", []),
        ("a, b = f(1), f(2)\nassert not (a == b)", []),
        ("assert not f(1) == 2", ["loose f(1)"]),
        ("text = 'a'\nassert text", []),
        ("f(1)\nprint(2)", ["dropped f(1)"]),
        ("cart = Cart()\ncart.add(1)\ntotal = f()", ["dropped cart.add(1)", "left cart", "left total"]),
        ("cart = Cart()\ncart.add(1)\nassert cart.total == 1", []),
        ("with pytest.raises(KeyError):\n    f(1)", []),
        ("for n in range(3):\n    assert f(n)", []),
    ],
)
def test_weak_checks_are_told_from_exact_ones(body, found):
    module = ast.parse("def test_it(self):\n" + textwrap.indent(body, "    "))
    assert [f"{probe.how} {ast.unparse(probe.value)}" for probe in probes(module)] == found


@pytest.mark.parametrize(
    ("head", "encoding", "end", "indent"),
    [("", "utf-8", "\n", "    "), ("", "utf-8-sig", "\r\n", "\t"), ("# coding: latin-1\n", "latin-1", "\n", "  ")],
)
def test_an_edit_keeps_the_files_encoding_line_ends_indent_and_quotes(head, encoding, end, indent):
    before = f"{head}import shop\n\ndef test_it():\n{indent}assert shop.price('é')  # é"
    source = Source.from_bytes("t.py", before.replace("\n", end).encode(encoding))
    [probe] = probes(source.module)
    line = Line(code=code_of(source, probe), check="==", expected='__("decimal:Decimal")("1.5")')
    after = before.replace("shop\n", "shop\nfrom decimal import Decimal\n")
    after += f"\n{indent}# Pins today's behaviour.\n{indent}assert shop.price('é') == Decimal('1.5')"
    pin = Pin("t.py::test_it", probe, line)
    edited, lines = pinned(source, [pin])
    assert edited.to_bytes() == after.replace("\n", end).encode(encoding)
    assert lines == {after.count("\n") + 1: pin}


@pytest.mark.parametrize(
    ("doc", "promised"),
    [
        ("Return a score between 0 and 1.", True),
        ("Score it.\n\n:param x: a text\n:returns: a number between 0 and 1", True),
        ("Score it.\n\nArgs:\n    x: a text\n\nReturns:\n    A number between 0 and 1.", True),
        ("Return a score between 0 and 1 if the text is not empty.", False),
        ("Return the colour.\n\n:param x: gives a weight between 0 and 1", False),
        ("Return the colour.\n\nArgs:\n    x: gives a weight between 0 and 1", False),
        ("The weight is between 0 and 1.", False),
    ],
)
def test_only_what_is_said_of_the_result_with_no_condition_is_a_promise(doc, promised):
    assert bool(said(doc, "between 0 and 1")) == promised


def test_only_the_way_there_of_an_unmistakable_pair_is_a_promise():
    assert ("b64decode", True, True) in partners("b64encode")
    assert ("from_roman", True, True) in partners("to_roman")
    assert ("encode_url", False, True) in partners("decode_url")
    assert list(partners("format_size")) == [("parse_size", True, False)]
    assert list(partners("seconds_to_days")) == [("days_to_seconds", True, False)]
    assert is_lossy("Rounded to cents.") and not is_lossy("Good for a round trip.")
