"""How the cases that the search found are named, grouped and written."""

from redfirst.agents.test_writer.unit.render import functions, render
from redfirst.sandbox.guest.unit.request import slot

CODE = """def label(count, unit):
    if count > 12:
        return f"many {unit}"
    index = len(unit)
    if index == 3:
        return unit
    return f"{count} {unit}"
"""


def case(count, unit, expected, *ways, **more):
    code = f'__("stock:label")({slot("count", repr(count))}, {slot("unit", repr(unit))})'
    return {
        "lines": [{"code": code, "check": "==", "expected": slot("expected", repr(expected))}],
        "subject": "label",
        "given": ["count", "unit"],
        "returns": "str",
        "before": [],
        "options": {},
        "variables": {},
        "documented": False,
        "reaches": [("stock.py", *way) for way in ways],
        "kills": [],
        **more,
    }


def named(*tests, taken=()):
    return {function.name: len(function.tests) for function in functions(tests, lambda path: CODE, taken)}


def test_a_name_says_the_condition_on_the_arguments_and_never_one_on_a_local_variable():
    many = case(20, "kg", "many kg", (2, 3))
    short = case(2, "box", "BOX", (2, 4), (5, 6))
    plain = case(2, "kg", "2 kg", (2, 4), (5, 7))
    assert named(many, short, plain) == {
        "test_label_when_count_is_above_12": 1,
        "test_label_when_count_is_at_most_12": 2,
    }


def test_a_case_that_nothing_names_is_left_out_and_never_numbered():
    assert named(case(2, "kg", "2 kg"), taken=["test_label"]) == {}
    assert named(case(2, "kg", "2 kg", kills=["m1"], aims=[("stock.py", 7)])) == {}


def test_text_that_looks_like_the_searchs_own_code_stays_text():
    text = 'await v0 in tmp_path / "a" __("os:sep")'
    source = render(functions([case(2, text, "2")], lambda path: CODE), heading="", packages=["stock"])
    assert source == f"from stock import label\n\n\ndef test_label():\n    assert label(2, {text!r}) == '2'\n"


def test_a_file_that_goes_through_the_module_gets_tests_that_do():
    found = functions([case(2, "kg", "2 kg")], lambda path: CODE)
    source = render(found, heading="", packages=["stock"], modules={"stock.label": "stock"})
    assert source.startswith("import stock\n")
    assert "assert stock.label(2, 'kg')" in source
