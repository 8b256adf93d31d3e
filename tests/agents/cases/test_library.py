"""The library never loses a case, and near-duplicates are found exactly."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redfirst.agents.cases.duplicates import echoes, groups, likeness
from redfirst.agents.cases.library import Library
from redfirst.agents.cases.schema import Case, Step
from redfirst.policies.errors import BadInput

PAY = Case(id="S-1", summary="Pay by card", steps=(Step(action="Pay", data="abc"),), metadata={"Owner": "Ann"})


def changed(**fields):
    return PAY.model_copy(update=fields)


@pytest.fixture
def library(tmp_path):
    library = Library(tmp_path / "cases")
    assert library.cases() == []
    library.add([PAY])
    return library


def test_cases_get_ids_and_duplicates_are_told(library):
    new = Case(summary="Line\u2028break")
    added = library.add([new, changed(id="S-2", summary="PAY  by card"), new, PAY])
    name = added.added[0]
    assert (added.ids, added.duplicates) == ((name, "S-1", name, "S-1"), {1: "S-1", 2: name, 3: "S-1"})
    assert library.cases() == [PAY, new.model_copy(update={"id": name})]


def test_another_module_or_other_data_is_another_case(library):
    others = [changed(id="", module="Mobile"), changed(id="", steps=(Step(action="Pay", data="ABC"),))]
    assert len(library.add(others).added) == 2


def test_a_revision_replaces_its_case_and_the_earlier_one_is_kept(library):
    assert library.add([changed(description="New", metadata={"Team": "Web"})]).updated == ("S-1",)
    assert library.cases() == [changed(description="New", metadata={"Owner": "Ann", "Team": "Web"})]
    assert Case.model_validate_json((library.path / "replaced.jsonl").read_text()) == PAY


def test_an_export_that_leaves_fields_out_erases_none(library):
    assert library.add([Case(id="S-1", summary="Pay by card", status="Retired")]).updated == ("S-1",)
    assert library.add([changed(id="", priority="High")]).updated == ("S-1",)
    assert library.cases() == [changed(status="Retired", priority="High")]


def test_sheets_that_each_count_from_one_keep_their_cases(library):
    login = Case(id="TC-1", module="Login", summary="It loads", steps=(Step(action="Open the form and sign in"),))
    library.add([login])
    cart = Case(id="TC-1", module="Cart", summary="It loads", steps=(Step(action="Put two books into a basket"),))
    assert library.add([cart]).renamed == {"TC-1~2": "TC-1"}


def test_an_equal_id_alone_replaces_nothing(library):
    given = [
        Case(id="S-1", summary="Something else"),
        Case(id="1", summary="One"),
        Case(id="1", summary="One", description="b"),
    ]
    assert library.add(given).renamed == {"S-1~2": "S-1", "1~2": "1"}
    assert len(library.add(given).duplicates) == 3
    assert [case.id for case in library.cases()] == ["S-1", "S-1~2", "1", "1~2"]


def test_a_write_that_fails_leaves_the_library_as_it_was(library, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before = {file.name: file.read_bytes() for file in library.path.iterdir()}
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        library.add([Case(summary="New")])
    assert {file.name: file.read_bytes() for file in library.path.iterdir()} == before


def test_writers_at_once_lose_nothing(library):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: Library(library.path).add([Case(summary=f"Case {number}")]), range(18)))
    assert len(library.cases()) == 19


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("library.json", '{"version": 2}', "format 2"),
        ("library.json", "{", "does not describe"),
        ("cases.jsonl", '\n{"a', "Line 2"),
    ],
)
def test_a_newer_or_damaged_library_is_refused_and_left_alone(library, name, content, cause):
    (library.path / name).write_text(content)
    with pytest.raises(BadInput, match=cause):
        library.add([Case(summary="New")])
    assert (library.path / name).read_text() == content


def test_likeness():
    assert likeness("a b c d", "A, b c e") == pytest.approx(1 / 3)
    assert (likeness("Log in", "log in."), likeness("Log in", "Log out"), likeness("", "")) == (1, 0, 1)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.text("ab", max_size=9).map(" ".join), max_size=10), st.sampled_from([0.2, 0.5, 0.6, 0.8, 1.0]))
def test_the_index_finds_what_comparing_all_pairs_finds(texts, threshold):
    expected, twins = list(range(len(texts))), {}
    for a, b in itertools.combinations(range(len(texts)), 2):
        if likeness(texts[a], texts[b]) >= threshold:
            expected = [expected[a] if group == expected[b] else group for group in expected]
            if a not in twins:
                twins.setdefault(b, a)
    assert groups(texts, threshold) == [list(dict.fromkeys(expected)).index(group) for group in expected]
    assert dict(echoes(texts, threshold)) == twins
