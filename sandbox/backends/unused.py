"""The sandbox of a run that runs no code. It needs nothing of the machine, and refuses every command."""

from ...policies.errors import BadInput
from .protocol import Command, Completed


class Unused:
    name = "unused"

    def run(self, command: Command) -> Completed:
        raise BadInput("This skill runs no code.", "Take `runs_code: false` out of its skill.yaml to let it.")

    def close(self) -> None:
        """Nothing was started."""
