"""Refused tests leave a file, and all else in it stays."""

import pytest
from labs import lab_of

from redfirst.agents.test_writer.prune import without

OLD = "# coding: latin-1\r\nimport os\r\n\r\n\r\ndef test_old():\r\n    assert 'é'  # as it was\r\n"
TABLE = """

@pytest.mark.parametrize("n", [
    1,  # one
    2,  # two
])
def test_table(n):
    assert n
"""
CLASS = "\n\n# New.\nclass TestNew:\n    def test_it(self):\n        assert json\n"


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return lab_of(tmp_path_factory.mktemp("prune"), {"test_a.py": OLD.encode("latin-1")}).workspace


def saved(text):
    return text.replace("\r\n", "\n").replace("\n", "\r\n").encode("latin-1")


def pruned(workspace, path, text, tests):
    tree = workspace.overwrite(workspace.base_tree, {path: saved(text)})
    return workspace.read(without(workspace, workspace.base_tree, tree, path, tests), path)


def test_a_new_test_goes_with_its_class_and_its_import_and_an_old_one_is_put_back(workspace):
    text = OLD.replace("import os", "import json\nimport os").replace("as it was", "edited\n    assert 2") + CLASS
    assert pruned(workspace, "test_a.py", text, {"TestNew::test_it": (), "test_old": ()}) == saved(OLD)


def test_one_case_goes_from_a_table(workspace):
    left = pruned(workspace, "test_a.py", OLD + TABLE, {"test_table": [True, False]})
    assert left == saved(OLD + TABLE.replace("    1,  # one\n", ""))


def test_a_new_file_goes_with_its_last_test(workspace):
    assert pruned(workspace, "test_b.py", f"import json\n{CLASS}", {"TestNew::test_it": ()}) is None


def test_a_file_that_does_not_parse_is_put_back(workspace):
    assert pruned(workspace, "test_a.py", OLD + "def test_new(:\n", {"test_new": ()}) == saved(OLD)
