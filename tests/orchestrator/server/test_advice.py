import pytest
from typer.main import get_command

from redfirst.orchestrator.cli.commands import app
from redfirst.orchestrator.server import advice


@pytest.mark.parametrize(
    ("message", "reported", "for_terminal"),
    [
        ("It fails. To fix it too, give --patch FILE.", "It fails.", ["To fix it too, give --patch FILE."]),
        ("It is spent; raise it with --max-seconds. So far.", "It is spent. So far.", ["Raise it with --max-seconds."]),
        ("It has ended. See `redfirst runs`.", "It has ended.", ["See `redfirst runs`."]),
        ("--patch is unused.", "--patch is unused.", []),
        ("It broke.\n  pytest: unknown --cov\n", "It broke.\n  pytest: unknown --cov\n", []),
        ("It fails. `main(['--json'])` gives 1.", "It fails. `main(['--json'])` gives 1.", []),
    ],
)
def test_advice_for_a_terminal_is_set_apart_and_nothing_else(message, reported, for_terminal):
    assert (advice.reported(message), advice.for_terminal([message])) == (reported, for_terminal)


def test_every_option_of_a_run_is_known_as_one():
    commands = get_command(app).commands
    words = {word for name in ("run", "strengthen", "chat") for option in commands[name].params for word in option.opts}
    assert [word for word in words if word.startswith("--") and advice.in_browser(f"Give {word}.")] == []
