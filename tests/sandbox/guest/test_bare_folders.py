"""Folders of data are not searched for tests, unless something could collect them."""

from runners import SampleRepo

WATCH = """
def pytest_collectstart(collector):
    assert collector.name != "assets"
"""
COLLECT = """
import pytest
class Case(pytest.Item):
    def runtest(self): ...
class Cases(pytest.File):
    def collect(self):
        yield Case.from_parent(self, name="case")
def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".json":
        return Cases.from_parent(parent, path=file_path)
"""
FILES = {"assets/a/b.json": "{}", "deep/er/test_a.py": "def test_it(): ...", "notes/test_b.txt": ">>> 1\n1\n"}


def test_only_folders_that_can_hold_a_test_are_entered(tmp_path):
    run = SampleRepo(tmp_path, {**FILES, "conftest.py": WATCH}).run()
    assert {result.id for result in run.results} == {"deep/er/test_a.py::test_it", "notes/test_b.txt::test_b.txt"}
    assert not run.collection_errors


def test_a_collector_of_the_repos_own_sees_every_file(tmp_path):
    assert SampleRepo(tmp_path, {**FILES, "conftest.py": COLLECT}).run().result("assets/a/b.json::case")
