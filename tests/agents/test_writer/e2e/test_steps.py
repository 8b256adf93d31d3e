"""Reading scenarios and their steps, with no browser. The wordings are model-written."""

import ast
import json
import re

import pytest

from redfirst.agents.test_writer.e2e.parser import read
from redfirst.agents.test_writer.e2e.playback import Playback, Played
from redfirst.agents.test_writer.e2e.render import source
from redfirst.agents.test_writer.e2e.scenario import Scenario, Step
from redfirst.agents.test_writer.e2e.steps import understand
from redfirst.policies.app import User
from redfirst.policies.errors import BadInput
from redfirst.sandbox.guest.browser.pages import words
from redfirst.sandbox.guest.browser.source import quoted
from redfirst.sandbox.guest.e2e import names

USERS = [User(name="ada", password="pw")]
WORDINGS = """
Navigate to http://localhost:5000/notes?x=1. | open "http://localhost:5000/notes?x=1"
The user visits the "Settings" page | open page "Settings"
Log in as ada with password s3cret and go to /notes | sign-in "ada" = s3cret; open "/notes"
Sign in with username "ada" and password "x y" | sign-in "ada" = x y
Click the Sign in button | click button "Sign in"
Click Terms and Conditions | click "Terms and Conditions"
Click My notes | click "My notes"
I clicked on the “Add to cart” button for 'Milk' | click button "Add to cart" in "Milk"
Click Delete in the row for Milk | click "Delete" in row "Milk"
In the dialog, click **OK** | click "OK" in dialog
Type "a. b and c" into the Title field and press Enter | fill field "Title" = a. b and c; press it = Enter
Enter username ada and password pw | fill "username" = ada; fill "password" = pw
Enter valid credentials | fill "username" = ada; fill "password" = pw
Leave the Title field empty | fill field "Title"
Select "Large" from the Size dropdown | choose dropdown "Size" = Large
Uncheck Newsletter | not tick "Newsletter"
Check the "I agree" box | tick checkbox "I agree"
Check "Saved" is displayed | see "Saved"
I should see "A" and "B" but not "C" | see "A"; see "B"; not see "C"
I shouldn't see "A" or "B" any more | not see "A"; not see "B"
"Milk" disappears from the list | not see "Milk" in list
The list should contain "A" and "B" | holds list = A; holds list = B
The list should have 3 items | count "items" in list = 3
There should be no notes | count "notes" = 0
I should see more than two rows | count row = +3
The "Title" field should not have the value "X" | not is field "Title" = X
The Save button is disabled | not state button "Save" = enabled
User is redirected to the login page | on page "login"
The URL should contain "/notes" | url "/notes" = contains
The page title should not contain "Error" | not title it = Error
Click "Save" and frobnicate the thing |
Enter a valid email in the Email field |
I should see "Milk" crossed out |
I should see "A" before "B" |
I should see only "A" |
I should see a disabled "Save" button |
I should see "A" or "B" |
"""
MOVES = [
    'sign-in "ada"',
    'open "/notes"',
    'see "My notes"',
    'fill "title" = Milk',
    'click "Save"',
    'see "Saved"',
]
CASE = {
    "summary": "Add a note",
    "preconditions": "ada is signed in",
    "steps": [
        {"action": "Go to /notes", "expected": '"My notes" is shown'},
        {"action": "Enter the title", "data": "Milk"},
        {"action": 'Click "Save"', "expected": '"Saved"'},
    ],
}
FORMS = {
    "prose": """Add a note\n\nI am signed in as ada. Go to /notes. I should see "My notes". Type Milk into the
title, then click "Save". I should see "Saved".""",
    "request": 'Write an e2e test: sign in as ada, go to /notes and see "My notes", type Milk into title, click "Save"'
    ' and I should see "Saved"',
    "report": """# Saving is broken\n\nIt used to work, and I am sad.\n\n## Steps to reproduce\n\n1. Sign in as ada
2) Go to /notes -> "My notes"\n3. Type Milk into the title\n4. Click "Save"\n\n**Expected:** "Saved" appears

**Actual:** I see "Oops"\n""",
    "case": """# Add a note\n\n## Preconditions\n\n- ada is signed in\n\n## Steps\n\n1. Go to /notes
   Expected: "My notes" is shown\n2. Enter the title\n   Data: Milk\n3. Click "Save"\n   - **Expected result:** "Saved"
""",
    "two lists": """Title: Add a note\nPriority: High\nPreconditions: ada is signed in\n\nSteps:\n1. Go to /notes
2. Type Milk into title\n3. Click "Save"\n\nExpected results:\n1. "My notes" is shown\n3. "Saved" is shown""",
    "table": """# Test cases\n\n## Notes\n\n### N-1: Add a note\n\n- **Priority:** High\n\n**Preconditions**\n
ada is signed in\n\n| # | Action | Data | Expected result |\n| --- | --- | --- | --- |
| 1 | Go to /notes |  | "My notes" is shown |\n| 2 | Enter the title | Milk | |\n| 3 | Click "Save" | - | "Saved" |""",
    "json": json.dumps(CASE),
    "json list": json.dumps([CASE]),
    "gherkin": """Please automate this.\n\n```gherkin\n@smoke\nFeature: Notes\n  Background:
    Given I am signed in as "ada"\n  Scenario Outline: Add\n    Given I am on "/notes"\n    Then I see "My notes"
    When I fill in the following:\n      | title | <title> |\n    And I click "Save"\n    Then I should see "Saved"
    Examples:\n      | title |\n      | Milk  |\n```""",
    "bare gherkin": """Given I am signed in as ada\nAnd I am on /notes\nThen I see "My notes"
When I type "Milk" into title\nAnd I click "Save"\nThen I see "Saved\"""",
}


def meaning(step):
    acts = (move[0] for move in understand(step, USERS))
    return [f"{'not ' * x.negated}{x.verb} {x.thing}{f' = {x.value}' * bool(x.value)}" for x in acts]


@pytest.mark.parametrize("line", WORDINGS.strip().split("\n"))
def test_wordings(line):
    text, _, meant = line.partition(" |")
    assert "; ".join(meaning(Step(text))) == meant.strip()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_one_scenario_reads_the_same(form):
    (scenario,) = read(FORMS[form])
    assert [move for step in scenario.steps for move in meaning(step) or [step]] == MOVES


def test_an_outline_is_a_scenario_for_each_row_and_bad_gherkin_names_its_line():
    outline = 'Scenario Outline: Find\n  When I search for "<it>"\n  Examples:\n  | it |\n  | a |\n  | b |\n'
    assert [(x.title, x.steps[0].text) for x in read(outline)] == [
        ("Find (1)", 'I search for "a"'),
        ("Find (2)", 'I search for "b"'),
    ]
    with pytest.raises(BadInput, match="line 3: I click Save"):
        read("Scenario: One\n  Given I am on /\n  I click Save\n")
    with pytest.raises(BadInput, match="not valid JSON"):
        read(json.dumps(CASE)[:-5])
    assert read("The weather was fine and nobody minded") == []


def test_words_match_whole_and_names_loosely():
    texts = ["Total: $30.00", "Total: $300", "total:  $30", "Subtotal: $30", "Total: $30.50"]
    assert [bool(words("Total: $30").search(text)) for text in texts] == [True, False, True, False, False]
    assert words("a (b) [c] it's").search("A (b) [c] it’s")
    tree = names.nodes("""- button "Log in"\n- 'link "Ada''s: \\"notes\\""':\n  - /url: /\n- button "Don't save\"""")
    assert [node.name for node in tree] == ["Log in", 'Ada\'s: "notes"', "Don't save"]
    assert [len(names.best(wanted, tree)) for wanted in ("sign in", "note", "save")] == [1, 1, 0]


def test_a_scenarios_text_stays_text_in_its_test():
    text = '"""\nimport os  # \\N{ \' \u2028 \x1b[2J \\'
    played = Played(status="passed", lines=((f"expect(page.get_by_text(words({quoted(text)})))",),), steps=1)
    code = source({"test_it": Playback(Scenario(text, (Step(text),)), [], played)})
    (function,) = (node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef))
    assert len(function.body) == 2
    assert text in [node.value for node in ast.walk(function) if isinstance(node, ast.Constant)]
    assert not re.search(r"(?m)^\s*import os|\x1b", code)
