"""The `redfirst` command."""

import sys

from ..interrupts import keep_interrupts


def main() -> None:
    keep_interrupts()
    words = sys.argv[1:]
    given = dict(zip(words[1::2], words[2::2], strict=False))
    seconds = given.pop("--seconds", "")
    # The hook runs before each of an agent's edits, and Typer alone would take longer than its decision.
    if words[:1] == ["hook"] and len(words) % 2 and given.keys() <= {"--skill"} and _is_short_number(seconds):
        from ..hook import entry

        sys.exit(entry.main(given.get("--skill"), int(seconds or entry.SECONDS)))
    from ..acting import acting
    from . import commands

    name = words[0] if words else ""
    with acting(name if name in ("chat", "mcp") else "command-line"):
        commands.main()


def _is_short_number(text: str) -> bool:
    return not text or (text.isdecimal() and 0 < int(text[:9]) <= 86_400)
