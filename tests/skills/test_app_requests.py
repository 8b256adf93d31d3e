"""Which requests reach the skills for a whole system, from `run` and from chat. Nothing here runs the repo's code."""

import pytest
from repos import make_repo

from redfirst.orchestrator.chat.runs import require_example
from redfirst.orchestrator.chat.session import Session
from redfirst.orchestrator.runs.skills import catalogue
from redfirst.skills.router import Request, route

FILES = {
    "zoo/__init__.py": "",
    "zoo/api.py": "def list_animals(page): ...\n",
    "zoo/security.py": "def check_password(word): ...\n",
    "zoo/feeding.py": "def portion(kg): ...\n",
    "tests/test_api.py": "def test_listing(): ...\n",
    "docs/tickets.md": "# Tickets\n",
    "features/buy.feature": "Feature: Buy\n",
    "redfirst.toml": '[app]\nstart = "python -m zoo {port}"\n',
}
GHERKIN = 'Feature: Tickets\n  Scenario: Buy one\n    Given I am on "/"\n    Then I should see "Zoo"'
ASKED = {
    "api-tests": [
        "test the API",
        "fuzz our REST endpoints please",
        "check that the app conforms to its OpenAPI document",
        "write API tests",
        "can you check the api against the swagger spec",
    ],
    "e2e-tests": [
        "write an e2e test: go to /login, press Sign in, I should see Welcome",
        "test buying a ticket in a real browser",
        "automate features/buy.feature",
        "playwrigth test for the checkout",
        GHERKIN,
    ],
    "accessibility": ["check the accesibility of the pages", "make sure my site is accessible", "run an a11y audit"],
    "security-tests": [
        "look for SQL injection",
        "write security tests",
        "check that users cannot read each other's tickets",
        "test the app for XSS",
    ],
    "performance": ["portion got slow", "GET /animals takes forever since last week", "list_animals is 10x slower"],
    "test-cases": ["write manual test cases for buying a ticket", "test cases from the requirements in tickets.md"],
    "fix-bug": [
        "the API returns 500 when list_animals(0) is called",
        "check_password('') should be False but gives True, a security bug",
        "portion crashes when I open the page in the browser",
    ],
    "unit-tests": ["write tests for the api module", "add test cases for portion", "test security.py", "test api.py"],
    "fix-flaky": ["the api tests are flaky"],
    "add-feature": ["add an endpoint that lists keepers to zoo/api.py"],
}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(tmp_path_factory.mktemp("zoo"), FILES)


def test_chat_takes_a_kind_of_testing_only_when_it_is_asked_for(repo):
    with Session.open(str(repo), {}) as session:
        chat = session.context()
        parser = session.parser(chat)
        intents = {text: parser.read(text) for texts in ASKED.values() for text in texts}
        wanted = {text: skill for skill, texts in ASKED.items() for text in texts}
        assert {text: intent.skill and intent.skill.name for text, intent in intents.items()} == wanted
        searches = [text for texts in list(ASKED.values())[:6] for text in texts]
        assert [text for text in searches if require_example(chat, intents[text]).question] == []
    places = {text: str(intents[text].place) for text in searches if intents[text].place}
    assert places["automate features/buy.feature"] == "features/buy.feature"
    assert places["test cases from the requirements in tickets.md"] == "docs/tickets.md"
    assert places["portion got slow"] == "zoo/feeding.py::portion"
    assert "test the API" not in places


def test_a_report_that_mentions_a_kind_of_testing_is_still_a_report():
    skills = list(catalogue().skills.values())

    def routed(title, text="", labels=(), among=skills):
        return route(among, Request(title=title, text=f"{title}\n{text}", labels=labels)).skill.name

    assert routed("portion(0) is 1", "I saw it in an e2e run. It should be 0.") == "fix-bug"
    assert routed("portion(0) is 1", "Scenario: no animals.") == "fix-bug"
    assert routed("Accessibility of the ticket pages") == "accessibility"
    assert routed("Buy a ticket", labels=("test case",)) == "e2e-tests"
    without_app = [skill for skill in skills if "app" not in skill.rules.needs]
    assert routed("Buy a ticket", labels=("test case",), among=without_app) == "automate-case"


def test_a_feature_file_goes_to_the_browser_whatever_its_steps_speak_of():
    steps = 'When I press "Report a bug"\nAnd I fill in "Error" with "wrong total"\nThen I should see "It crashes"'
    request = Request(title="Feature: Errors", text=f"Feature: Errors\n\nScenario: A crash\n{steps}")
    assert route(catalogue(None, None).skills.values(), request).skill.name == "e2e-tests"
