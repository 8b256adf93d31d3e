"""Today's code has all that the docs of 51518d1 show. `tests/test_docs.py` runs the commands of today's docs."""

import inspect
import json
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from redfirst import orchestrator
from redfirst.orchestrator.cli.commands import app
from redfirst.orchestrator.settings import Settings

DOCUMENTED = json.loads((Path(__file__).parent / "51518d1/documented.json").read_text())


@pytest.fixture(scope="module")
def cli():
    return get_command(app)


def subcommand(cli, line):
    """The command that a line names, and the words that are left for it."""
    command, words = cli, shlex.split(line)[1:]
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    return command, words


@pytest.mark.parametrize("line", DOCUMENTED["command_lines"])
def test_a_command_line_parses(cli, line):
    command, words = subcommand(cli, line)
    assert not hasattr(command, "commands"), "a group would take an unknown command for an argument"
    with command.make_context("redfirst", words) as context:
        assert context.args == []


@pytest.mark.parametrize(("name", "options"), DOCUMENTED["options"].items(), ids=DOCUMENTED["options"])
def test_a_command_has_its_options(cli, name, options):
    command, unknown = subcommand(cli, name)
    assert unknown == []
    offered = set()
    for parameter in command.params:
        offered.update(parameter.opts, parameter.secondary_opts)
    assert set(options.split()) <= offered


def test_each_setting_has_its_default():
    defaults = Settings().model_dump(mode="json")
    assert {name: defaults[name] for name in DOCUMENTED["settings"]} == DOCUMENTED["settings"]


@pytest.mark.parametrize(("name", "parameters"), DOCUMENTED["api"].items(), ids=DOCUMENTED["api"])
def test_the_api_has_a_name_with_its_parameters(name, parameters):
    assert name in orchestrator.__all__
    found = getattr(orchestrator, name)
    assert callable(found)
    if parameters:
        assert set(parameters.split()) <= set(inspect.signature(found).parameters)
