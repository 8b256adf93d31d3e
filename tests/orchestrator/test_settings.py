import pytest
from repos import write

from redfirst.orchestrator.settings import own_limits, resolve
from redfirst.policies.errors import BadInput
from redfirst.skills.schema import BudgetCaps


def in_repo(**files):
    return {f"{name}.toml": text.encode() for name, text in files.items()}.get


def test_flags_beat_variables_beat_the_repo_beats_the_user(home, monkeypatch):
    write(home, {"config.toml": "max_attempts = 9\nmax_steps = 9\nmax_tokens = 9\nmax_dollars = 9\n"})
    monkeypatch.setenv("REDFIRST_MAX_TOKENS", "7")
    monkeypatch.setenv("REDFIRST_MAX_DOLLARS", "7")
    repo = in_repo(pyproject="[tool.redfirst]\nmax-steps = 8\nmax_tokens = 8\nmax_dollars = 8\n")
    settings = resolve({"max_dollars": 6, "seed": None}, repo).settings
    assert (settings.max_attempts, settings.max_steps, settings.max_tokens, settings.max_dollars) == (9, 8, 7, 6)


def test_a_repo_cannot_loosen_anything():
    table = """
        model = "openai:theirs"
        base_url = "http://theirs.invalid"
        sandbox = "none"
        python = "./evil"
        trust_repo_skills = true
        max_dollars = 500
    """
    found = resolve({}, in_repo(redfirst=table))
    assert found.settings == resolve({}).settings
    assert len(found.notes) == 6


def test_a_skill_lowers_a_limit_unless_the_user_set_it_for_the_run():
    found = resolve({"max_attempts": 9})
    budget = found.settings.budget(BudgetCaps(attempts=2, steps=3, dollars=1000), found.explicit)
    assert (budget.attempts, budget.steps, budget.dollars) == (9, 3, 5)


@pytest.mark.parametrize(
    ("text", "told"),
    [("max_token = 1", "Did you mean `max_tokens`"), ("seed = ", "not valid TOML"), ("version = 2", "`version`")],
)
def test_a_wrong_setting_names_its_file_and_key(text, told):
    with pytest.raises(BadInput, match=told) as caught:
        resolve({}, in_repo(redfirst=text))
    assert "redfirst.toml" in caught.value.cause


def test_limits_on_spending_that_are_sent_elsewhere_come_from_every_source(home, monkeypatch):
    assert own_limits({}) == {}
    write(home, {"config.toml": "max_tokens = 9\n"})
    monkeypatch.setenv("REDFIRST_MAX_DOLLARS", "0.1")
    assert own_limits({"max_dollars": None}) == {"max_tokens": 9, "max_dollars": 0.1}
