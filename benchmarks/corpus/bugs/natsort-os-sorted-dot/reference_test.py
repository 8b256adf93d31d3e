from pathlib import Path

from natsort import os_sorted


def test_example():
    assert sorted(os_sorted(["docs", "."])) == [".", "docs"]


def test_trailing_slash_and_natural_order():
    result = os_sorted(["run10", "./", "run2"])
    assert "./" in result
    assert [p for p in result if p != "./"] == ["run2", "run10"]


def test_path_object():
    assert os_sorted([Path()]) == [Path()]
