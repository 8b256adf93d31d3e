"""The list of commands in `--help`."""

from typing import Any

from typer.core import TyperGroup

_SECTIONS = {
    "Start here": ("init", "demo", "doctor"),
    "Write and judge tests": ("run", "check", "strengthen", "mutate", "cases", "chat"),
    "Follow runs": ("runs", "approve", "reject", "resume", "audit", "prune"),
    "Work as a team": ("submit", "worker", "cancel", "fetch", "serve", "tokens"),
}


class Commands(TyperGroup):
    """Gives each command's first sentence whole, where Typer would cut it at the edge."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in self.sections().items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])

    def sections(self) -> dict[str, tuple[str, ...]]:
        return {"Commands": tuple(name for name, command in self.commands.items() if not command.hidden)}


class Overview(Commands):
    def sections(self) -> dict[str, tuple[str, ...]]:
        placed = {name for names in _SECTIONS.values() for name in names}
        return {**_SECTIONS, "Extend and connect": tuple(name for name in self.commands if name not in placed)}
