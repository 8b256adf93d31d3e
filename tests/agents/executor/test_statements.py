"""How the change to a Python file is cut into edits."""

import pytest

from redfirst.agents.executor.measurements.accounts.statements import Differ, read

OLD = 'def greet(name):\n    if not name:\n        raise ValueError\n    return "café " + name\n'
NEW = OLD.replace("+ name", "+ name.title()")


def edits(old, new):
    return [(edit.line, edit.old_text, edit.new_text) for edit in Differ(read("a.py", old), read("a.py", new)).edits()]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("(name):", "(name):  # é", 1).encode("latin-1"),
    ],
    ids=["plain", "crlf", "bom", "latin-1"],
)
def test_a_file_gives_the_same_edits_however_it_is_saved(saved):
    data = saved(NEW)
    header = b"# coding: latin-1\n" if b"\xe9" in data else b"# a\n"
    if data.startswith(b"\xef\xbb\xbf"):
        header, data = data[:3] + header, data[3:]
    assert edits(OLD.encode(), header + data) == [(5, 'return "café " + name', 'return "café " + name.title()')]


def test_a_dropped_check_is_an_edit_apart_from_the_statement_beside_it():
    new = NEW.replace("    if not name:\n        raise ValueError\n", "")
    assert [old for _, old, _ in edits(OLD.encode(), new.encode())] == [
        "if not name:\n    raise ValueError",
        'return "café " + name',
    ]


def test_docstrings_and_the_order_of_imports_are_no_edits():
    new = f'"""Greetings."""\nimport sys, os\n{OLD}'
    assert edits(f"import os\nimport sys\n{OLD}".encode(), new.encode()) == []
