"""The editor changes what it is asked to, and leaves the rest of a file as it was saved."""

import ast
import subprocess
import sys
from textwrap import indent

import pytest

from redfirst.agents.code import editor
from redfirst.agents.code.editor import Change
from redfirst.agents.code.new_tests import add_tests
from redfirst.agents.code.source import Source
from redfirst.agents.code.text import EditError

FILE = '''"""Café."""

import os  # for paths


# About the price.
def test_price():
    assert price("é") == 1  # é
    # More to come.


class TestCart:
    def test_empty(self):
        assert not cart()

    # At the end.
'''


def function(source, name="test_price"):
    return source.function(f"t.py::{name}")


def the_number(source):
    return function(source).body[0].test.comparators[0]


# Each edit, with the text that it replaces and the text that it leaves.
EDITS = {
    "replace a node": (lambda s: editor.replace(s, (the_number(s), "2")), "== 1", "== 2"),
    "rename": (lambda s: editor.replace(s, (s.name_span(function(s)), "test_é")), "test_price", "test_é"),
    "replace a statement": (
        lambda s: editor.change(s, Change("instead", function(s).body[0], "x = 'à'\nassert x")),
        'assert price("é") == 1',
        "x = 'à'\n    assert x",
    ),
    "add a test": (
        lambda s: add_tests(s, "import re\n\ndef test_new():\n    if re:\n        assert 'à'\n")[0],
        FILE,
        FILE.replace("paths\n", "paths\nimport re\n") + "\n\ndef test_new():\n    if re:\n        assert 'à'\n",
    ),
    "add a method": (
        lambda s: add_tests(s, "def test_new(self):\n    pass", inside="TestCart")[0],
        "end.\n",
        "end.\n\n    def test_new(self):\n        pass\n",
    ),
    "remove a test": (
        lambda s: editor.remove(s, [function(s)]),
        FILE[FILE.index("# About") : FILE.index("class")],
        "",
    ),
    "add an import": (lambda s: editor.add_imports(s, "import json"), "import os", "import json\nimport os"),
    "remove an import": (lambda s: editor.remove_unused_imports(s, ["os"]), "\nimport os  # for paths\n", ""),
    "add a parameter": (lambda s: editor.add_parameters(s, function(s), ["tmp_path"]), "price()", "price(tmp_path)"),
    "add a decorator": (lambda s: editor.add_decorators(s, function(s), "slow"), "price.\n", "price.\n@slow\n"),
    "add at the start": (
        lambda s: editor.add_at_start(s, function(s), "seed()"),
        "price():\n",
        "price():\n    seed()\n",
    ),
}
SAVED_AS = {
    "UTF-8": lambda text: text.encode(),
    "Latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "one odd line end": lambda text: text.replace("cart()\n", "cart()\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "two spaces": lambda text: text.replace("    ", "  ").encode(),
    "a form feed on a line of its own": lambda text: f"\f\n{text}".encode(),
    "a form feed before a statement": lambda text: text.replace("class", "\fclass").encode(),
    "a line separator in a string": lambda text: text.replace("Café", "Ca\u2028fé").encode(),
    "no final newline": lambda text: text.removesuffix("\n").encode(),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_keeps_the_file_as_it_was_saved(name, saved_as):
    edit, old, new = EDITS[name]
    save = SAVED_AS[saved_as]
    assert edit(Source.from_bytes("t.py", save(FILE))).to_bytes() == save(FILE.replace(old, new))


@pytest.mark.parametrize("name", ["add a test", "add an import"])
@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"x = 1\ndef f(:\n", "(line 2)"),
        (b"\n\nx = '\xe9'\n", "can't decode"),
        (b"# coding: none\n", "unknown encoding"),
    ],
)
def test_a_file_that_does_not_parse_is_refused_with_the_reason(name, data, says):
    source = Source.from_bytes("t.py", data)
    with pytest.raises(EditError, match=r"^t\.py does not parse as Python") as error:
        EDITS[name][0](source)
    assert says in str(error.value)
    assert source.to_bytes() == data


def test_an_edit_that_would_break_the_file_is_refused():
    source = Source("t.py", FILE)
    with pytest.raises(EditError, match=r"After the edit, t\.py does not parse"):
        editor.replace(source, (the_number(source), "(1"))
    with pytest.raises(EditError, match="not valid Python"):
        editor.add_at_start(source, function(source), "(1")
    with pytest.raises(EditError, match="overlap"):
        editor.replace(source, (the_number(source), "2"), (function(source).body[0], "pass"))


def test_what_the_encoding_lacks_is_escaped_only_where_that_means_the_same():
    source = Source.from_bytes("t.py", SAVED_AS["Latin-1"](FILE))
    assert b"== '\\u20ac'" in editor.replace(source, (the_number(source), "'€'")).to_bytes()
    with pytest.raises(EditError, match="lacks a character"):
        editor.replace(source, (the_number(source), "r'€'"))


def test_spacing_that_libcst_drops_is_kept():
    text = "try:\n    import a\nexcept ImportError :\n    pass\n"
    assert editor.add_imports(Source("t.py", text), "import os").text == f"import os\n\n\n{text}"


@pytest.mark.parametrize("margin", ["", "    ", "\t"])
def test_a_string_keeps_its_value_when_its_code_is_indented(margin):
    code = f'import math\n\n{margin}def test_new(self):\n{margin}    return """a\n b"""\n'
    edited, names = add_tests(Source("t.py", FILE), code, inside="TestCart")
    assert names == ["TestCart::test_new"]
    assert function(edited, names[0]).body[0].value.value == "a\n b"
    assert "math" in edited.imports


@pytest.mark.parametrize("margin", ["", "    ", "        "])
def test_a_docstring_moves_with_its_test_and_blank_lines_stay_empty(margin):
    code = (
        'def test_one(self):\n    """One.\n\n    More.\n    """\n    assert f(\n\n        1\n    )\n\n'
        'def test_two(self):\n    assert dedent("""\n        a\n          b\n    """)\n'
    )
    old = "class TestCart:\n    def test_old(self):\n        pass\n"
    edited, _ = add_tests(Source("t.py", old), indent(code, margin), inside="TestCart")
    assert edited.text == f"{old}\n{indent(code, '    ')}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "NEW"),
        ("# Empty so far.\n", "# Empty so far.\n\n\nNEW"),
        ("x = 1\n\n\nif __name__ == '__main__':\n    f()\n", "x = 1\n\n\nNEW\n\nif __name__ == '__main__':\n    f()\n"),
    ],
)
def test_a_test_goes_last_but_before_the_main_block(before, after):
    new = "# Why.\ndef test_new():\n    pass\n"
    assert add_tests(Source("t.py", before), new)[0].text == after.replace("NEW", new)


@pytest.mark.parametrize(
    ("code", "inside", "says"),
    [
        ("def test_price(): pass", "", "test_price is already there"),
        ("def test_new(self): pass", "", "one of the file's classes: TestCart"),
        ("def test_new(): pass", "TestOther", "one of the file's classes: TestCart"),
        ("import os\nassert os", "", "at least one whole function"),
        ("def test_new(:", "", "must be valid Python"),
    ],
)
def test_a_test_that_does_not_fit_is_refused(code, inside, says):
    with pytest.raises(EditError, match=says):
        add_tests(Source("t.py", FILE), code, inside)


@pytest.mark.parametrize(
    ("before", "statement", "after"),
    [
        ("import os\n", "import os", "import os\n"),
        ("import os\nimport sys\n", "import re", "import os\nimport re\nimport sys\n"),
        ("import os\n\nimport shop\n", "import pytest", "import os\n\nimport pytest\n\nimport shop\n"),
        ("# Licence.\nimport shop\n", "import os", "# Licence.\nimport os\n\nimport shop\n"),
        ("from __future__ import annotations\n", "import os", "from __future__ import annotations\n\nimport os\n"),
        ('"""Doc."""\n', "import os", '"""Doc."""\n\nimport os\n'),
        ("# coding: utf-8\n# About x.\nx = 1\n", "import os", "# coding: utf-8\nimport os\n\n\n# About x.\nx = 1\n"),
    ],
)
def test_an_import_goes_where_isort_would_put_it(before, statement, after):
    assert editor.add_imports(Source("t.py", before), statement).text == after


LONG = ", ".join(f"name_{letter * 8}" for letter in "abcd")


@pytest.mark.parametrize(
    ("before", "statement", "after"),
    [
        ("from a import B, d  # noqa", "from a import c, B, CC", "from a import CC, B, c, d  # noqa"),
        ("from a import z, b", "from a import c", "from a import z, b, c"),
        (
            "from a import (\n    b,  # why\n)",
            "from a import c, A",
            "from a import (\n    A,\n    b,  # why\n    c,\n)",
        ),
        ("from a import b\nfrom a import c", "from a import d", "from a import b\nfrom a import c\nfrom a import d"),
        ("from a import *", "from a import b", "from a import *\nfrom a import b"),
        ("from a.b import c", "from a import c", "from a.b import c"),
        ("import zoo\n\nfrom a import b", "import a.c", "import zoo\n\nimport a.c\nfrom a import b"),
        (
            "from a import b\n\nfrom .m import M",
            "from z import y",
            "from a import b\nfrom z import y\n\nfrom .m import M",
        ),
        ("import sys\nprepare()\nimport shop", "import cart", "import sys\nprepare()\nimport shop\nimport cart"),
        (
            f"from a import (\n    {LONG},\n)",
            "from a import other_long_name_here",
            f"from a import (\n    {LONG},\n    other_long_name_here,\n)",
        ),
        (
            f"from a import ({LONG},\n    z)",
            "from a import other",
            f"from a import ({LONG},\n    other, z)",
        ),
        (
            f"from a import {LONG}",
            "from a import other_long_name_here",
            "from a import (\n    " + LONG.replace(" ", "\n    ") + ",\n    other_long_name_here,\n)",
        ),
    ],
)
def test_a_new_tests_imports_are_merged_in_the_files_own_style(before, statement, after):
    test = "def test_new():\n    pass\n"
    edited, _ = add_tests(Source("t.py", f"{before}\n"), f"{statement}\n{test}")
    assert edited.text == f"{after}\n\n\n{test}"


@pytest.mark.parametrize("top", ["from forms import Field", "Field = 1"])
def test_an_import_that_would_change_a_name_for_old_tests_goes_inside_the_new_one(top):
    edited, _ = add_tests(Source("t.py", f"{top}\n"), "from db import Field\ndef test_new():\n    Field()")
    assert edited.text == f"{top}\n\n\ndef test_new():\n    from db import Field\n    Field()\n"


def test_an_appended_import_comes_after_what_prepares_the_path():
    text = "import sys\nsys.path.append('..')\nimport shop\n"
    assert editor.append_imports(Source("t.py", text), "import cart", "import sys").text == f"{text}import cart\n"


@pytest.mark.parametrize(
    ("text", "dotted", "name"),
    [
        ("import numpy as np\n", "numpy", "np"),
        ("import datetime as dt\n", "datetime.date", "dt.date"),
        ("x = 1\n", "unittest.mock", "mock"),
        ("def test(time): pass\n", "time", "time_"),
    ],
)
def test_a_module_gets_a_name_that_is_free(text, dotted, name):
    edited, found = editor.import_name(Source("t.py", text), dotted)
    first, *rest = found.split(".")
    assert found == name
    assert ".".join([edited.imports[first], *rest]) == dotted


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("from m import a, b\nb\n", "from m import b\nb\n"),
        ("from m import b, a  # why\n", "from m import b  # why\n"),
        ("from m import (\n    b,  # why\n    a,\n)\n", "from m import (\n    b,  # why\n)\n"),
        ("from m import (\n    a,\n    b,  # why\n)\n", "from m import (\n    b,  # why\n)\n"),
        ("# Licence.\nimport a\n\nx = 1\n", "# Licence.\n\nx = 1\n"),
        ("import a\n\n\nx = 1\n", "x = 1\n"),
        ("import a; x = 1\n", "x = 1\n"),
        ("from m import a\ndef test(a): pass\n", "from m import a\ndef test(a): pass\n"),
    ],
)
def test_only_an_unused_name_leaves_an_import(before, after):
    assert editor.remove_unused_imports(Source("t.py", before), ["a"]).text == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(a, b=1)", "(a, new, b=1)"),
        ("(b=1)", "(new, b=1)"),
        ("(*, b)", "(new, *, b)"),
        ("(a, /)", "(a, /, new)"),
        ("(*, new)", "(*, new)"),
        ("(\n    a,  # why\n)", "(\n    a, new,  # why\n)"),
    ],
)
def test_a_parameter_goes_after_the_required_ones(before, after):
    source = Source("t.py", f"def test{before}: pass\n")
    assert editor.add_parameters(source, function(source, "test"), ["new"]).text == f"def test{after}: pass\n"


def test_statements_that_share_a_line_get_one_each():
    source = Source("t.py", "def test(): a(); b()  # why\n")
    edited = editor.change(source, Change("after", function(source, "test").body[0], "new()"))
    assert edited.text == "def test():\n    a()\n    new()\n    b()  # why\n"


def test_every_kind_of_block_can_be_edited():
    text = (
        "if a:\n    old\nelif b:\n    old\nelse:\n    if c:\n        old\n"
        "try:\n    old\nexcept* E:\n    old\nelse:\n    old\nfinally:\n    old\n"
        "match a:\n    case 1:\n        old\n"
        "@mark\nasync def f():\n    async with a:\n        old\n    while a:\n        old\n    else:\n        old\n"
    )
    source = Source("t.py", text)
    statements = [node for node in ast.walk(source.module) if isinstance(node, ast.Expr)]
    edited = editor.change(source, *(Change("instead", node, f"line{node.lineno}") for node in statements))
    lines = [line.replace("old", f"line{number}") for number, line in enumerate(text.split("\n"), start=1)]
    assert edited.text == "\n".join(lines)


def test_removing_keeps_a_heading_and_leaves_no_block_empty():
    source = Source("t.py", "x = 1\n\n\n# Heading\n\n\n# About a.\ndef a():\n    pass\n\n\ndef b():\n    gone()\n")
    edited = editor.remove(source, [function(source, "a"), function(source, "b").body[0]])
    assert edited.text == "x = 1\n\n\n# Heading\n\n\ndef b():\n    pass\n"


def test_a_definition_is_added_once_under_a_free_name():
    source = Source("t.py", "def clock():\n    pass\n")
    code = "def NAME():\n    yield"
    once, name = editor.define(source, "clock", code, above=source.module.body[0])
    assert (once.text, name) == (f"def clock_2():\n    yield\n\n\n{source.text}", "clock_2")
    assert editor.define(once, "clock", code, above=once.module.body[0]) == (once, name)


def test_libcst_is_not_imported_until_it_is_needed():
    code = "import sys, redfirst.agents.code.editor; sys.exit('libcst' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_python_that_is_too_deep_for_libcst_is_refused_plainly():
    source = Source("t.py", "x = " + " + ".join(["1"] * 900))
    with pytest.raises(EditError, match=r"^t\.py cannot be edited"):
        editor.add_imports(source, "import os")
