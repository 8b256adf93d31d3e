"""A scripted model amends real builds."""

import json
from dataclasses import replace

import pytest
from fake_provider import FakeProvider, forever
from sites import Site

from redfirst.agents.executor.repair import MOST_CALLS, Repairer
from redfirst.agents.llm.client import Model
from redfirst.agents.meter import Meter
from redfirst.policies.budget import Budget, OutOfBudget
from redfirst.policies.errors import DependencyFailed
from redfirst.sandbox.environments.recipes import Trouble
from redfirst.sandbox.files import remove

TROUBLE = Trouble(error="No module named 'a'", files={}, pythons=[], tried=[])


def repairer(provider, events=None, **budget):
    return Repairer(
        Model(provider.settings(), Meter(Budget(**budget)), (events if events is not None else []).append), 6
    )


@pytest.mark.slow
def test_a_repair_is_made_from_the_error_and_saved(tmp_path, monkeypatch):
    site, events = Site(tmp_path, monkeypatch), []
    site.release("rfundeclared", "1.0", 2020, "")
    files = {"thing.py": "import os, rfundeclared\nos.environ['MODE']", "test_a.py": "def test_it(): import thing"}
    answers = ['{"add": ["rfundeclared"]}', 'So:\n```json\n{"add": ["rfundeclared"], "variables": {"MODE": "x"}}\n```']
    with FakeProvider(other=answers) as provider:
        environment = site.prepare(files, repair=repairer(provider, events))
    first, second = (request.text for request in provider.requests)
    assert "No module named 'rfundeclared'" in first and "KeyError: 'MODE'" in second
    assert [event.agent for event in events] == ["executor", "executor"]
    assert site.tests(environment) == {"test_it": "passed"} and "model's recipe" in environment.notes[-1]
    [saved] = (tmp_path / "cache/recipes").iterdir()
    assert json.loads(saved.read_text())["version"] == 1

    remove(tmp_path / "cache/environments")
    again = site.prepare({"thing.py": files["thing.py"] + "\nlater = 1"})  # with no model
    assert site.tests(again) == {"test_it": "passed"} and again.notes == environment.notes

    with FakeProvider() as provider, pytest.raises(DependencyFailed, match="rfforgotten"):
        base = replace(environment, notes=())  # one that needed no repair
        site.prepare({"other.py": "import rfforgotten", "thing.py": None}, repair=repairer(provider), base=base)
    assert not provider.requests

    saved.write_text('{"version": 99}')
    with (
        FakeProvider(other=['{"give_up": "No."}']) as provider,
        pytest.raises(DependencyFailed, match=r"(?s)rfundeclared.*found no repair"),
    ):
        site.prepare({**files, "other.py": None}, repair=repairer(provider))
    assert "passed over" in site.said[0] and saved.read_text() == '{"version": 99}'


@pytest.mark.parametrize(
    "answer",
    [
        "Try harder.",
        '{"add": ["a"',
        '{"add": ["--index-url=https://x.invalid"]}',
        '{"add": ["a @ https://x.invalid/a.whl"]}',
        '{"add": ["a-1-py3-none-any.whl"]}',
        '{"setup": ["touch sitecustomize.py"]}',
        '{"variables": {"PYTEST_ADDOPTS": "-p evil"}}',
        '{"variables": {"LD_PRELOAD": "x"}}',
        '{"python": "/bin/sh"}',
    ],
)
def test_an_answer_that_is_no_recipe_is_sent_back_a_few_times(answer):
    with FakeProvider(other=[forever(answer)]) as provider:
        assert repairer(provider)(TROUBLE) is None
    assert len(provider.requests) == MOST_CALLS and "was refused" in provider.requests[-1].text


def test_the_runs_budget_holds():
    with FakeProvider() as provider, pytest.raises(OutOfBudget):
        repairer(provider, tokens=100)(TROUBLE)
    assert not provider.requests
