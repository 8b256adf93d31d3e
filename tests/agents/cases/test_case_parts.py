"""The text that the tuned model reads and writes, the split, retrieval, and the statistics."""

import pytest
from case_library import CASES
from hypothesis import given
from hypothesis import strategies as st

from redfirst.agents.cases import linear, statistics
from redfirst.agents.cases.embeddings import Encoder
from redfirst.agents.cases.retrieval import Retriever
from redfirst.agents.cases.schema import Case, Step
from redfirst.agents.cases.split import digest, split

AWKWARD = Case(
    module="API",
    summary="Post",
    description="Two\nlines",
    preconditions="<name> is signed in",
    priority="High",
    steps=(Step(action="Run `a\\b`", data='{"a": 1}'), Step(action="Look", expected="- one\n- two")),
)


@pytest.mark.slow
def test_a_case_survives_the_real_tokenizer():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("google/flan-t5-small")
    line = tokenizer.decode(tokenizer(linear.target(AWKWARD)).input_ids, skip_special_tokens=True)
    assert linear.parse(line, "API", "Post") == (AWKWARD, True)


@given(
    st.lists(st.sampled_from(["» step", "» expect", "» data", "» given", "»", "•", "[[", " "]) | st.text(max_size=5))
)
def test_whatever_the_model_writes_is_a_valid_case(pieces):
    case, well_formed = linear.parse(" ".join(pieces), "M", "S")
    assert Case.model_validate_json(case.model_dump_json()) == case
    assert any(step.action for step in case.steps) or not well_formed


def with_twins():
    more = [case.model_copy(update={"id": f"{case.id}-2", "preconditions": "Again"}) for case in CASES[::2]]
    return [*CASES, *more]


def test_near_duplicates_stay_on_one_side_whatever_the_order():
    parts = split(with_twins(), 42)
    sides = [{case.id.removesuffix("-2") for case in part} for part in (parts.train, parts.validation, parts.test)]
    assert sum(map(len, sides)) == len(CASES)
    assert [len(part) / 75 for part in (parts.train, parts.test)] == pytest.approx([0.7, 0.15], abs=0.03)
    assert split(with_twins()[::-1], 42).test == parts.test != split(with_twins(), 7).test


@pytest.mark.slow
def test_a_case_retrieves_neither_itself_nor_its_twin(tmp_path):
    cases = with_twins()
    retriever = Retriever(cases, Encoder(tmp_path))
    [near] = retriever.nearest(["Invoice: Remove a bill"], 2)
    assert {each.case.id for each in near} == {"invoice-delete", "invoice-delete-2"}
    for case, found in zip(cases, retriever.strangers(cases, 3, split(cases, 42).family), strict=True):
        assert len(found) == 3
        assert case.summary not in {each.case.summary for each in found}
    (tmp_path / "embeddings-1.sqlite").write_bytes(b"damaged" * 100)
    assert digest(Retriever(cases, Encoder(tmp_path)).nearest(["Share quiz"], 1)[0][0].case) == digest(CASES[-1])


def test_paired_tests_give_the_textbook_values():
    """Student's sleep data (1908), for which t is 4.06 on 9 degrees of freedom."""
    first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
    second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]
    found = statistics.compare(second, first)
    assert (found.difference.mean, found.t_test) == pytest.approx((1.58, 0.002833), rel=1e-3)
    assert 0.8 < found.difference.low < 1.58 < found.difference.high < 2.6
    assert found.wilcoxon < 0.01
    assert statistics.compare(first, first).t_test is None
    assert statistics.latency(range(1, 12)).p90 == 10


def test_brackets_and_braces_come_back_apart():
    case = Case(summary="Post", steps=(Step(action='Send [{"a": [[1]]}]'),))
    back, _ = linear.parse(linear.target(case), "", "Post")
    assert back.steps[0].action.replace(" ", "") == 'Send[{"a":[[1]]}]'
