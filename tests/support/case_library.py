"""A small model-written library of manual cases, and a way to run `redfirst cases` without importing PyTorch anew."""

import json
from itertools import product

from typer.testing import CliRunner

from redfirst.agents.cases.library import Library
from redfirst.agents.cases.schema import Case, Step
from redfirst.orchestrator import folders
from redfirst.orchestrator.cli.commands import app

THINGS = ("invoice", "coupon", "supplier", "warehouse", "refund", "playlist", "timesheet", "recipe", "shipment", "quiz")
DEEDS = {
    "Delete": ("Press Delete on the {0} and confirm", "No {0} is left"),
    "Rename": ("Give the {0} another name", "The {0} shows it"),
    "Export": ("Download the {0} as PDF", "A {0} file opens"),
    "Archive": ("Move the {0} to the archive", "The {0} is greyed out"),
    "Share": ("Send the {0} to a colleague", "They can read the {0}"),
}


def case_for(thing, deed):
    action, expected = (text.format(thing) for text in DEEDS[deed])
    return Case(
        id=f"{thing}-{deed}".lower(),
        module=thing.title(),
        summary=f"{deed} {thing}",
        priority="Normal",
        steps=(Step(action=f"Open the {thing} page"), Step(action=action, expected=expected)),
    )


CASES = [case_for(*pair) for pair in product(THINGS, DEEDS)]


def fill(cases=CASES):
    library = Library(folders.library())
    library.add(cases)
    return library


def cases_cli(*words, stdin=None):
    return CliRunner().invoke(app, ["cases", *map(str, words)], input=stdin, catch_exceptions=False)


def cases_json(*words, stdin=None):
    done = cases_cli(*words, "--json", stdin=stdin)
    return done.exit_code, json.loads(done.stdout)
