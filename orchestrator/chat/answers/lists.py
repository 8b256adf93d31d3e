"""Lists of a length that can be read."""

from collections.abc import Sequence

from ....policies.wording import counted

MOST_LINES = 40


def cut(lines: Sequence[str], most: int = MOST_LINES) -> list[str]:
    return [*lines[:most], *more(len(lines) - most)]


def more(count: int) -> list[str]:
    return [f"And {count} more."] if count > 0 else []


def in_a_line(names: Sequence[str], most: int = 4) -> str:
    if names[most:]:
        return f"{', '.join(names[:most])} and {len(names) - most} more"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def not_counted(failing: Sequence[str]) -> list[str]:
    if not failing:
        return []
    what = counted(len(failing), "test or file fails, and is", "tests or files fail, and are")
    return [f"{what} not counted: {in_a_line(failing, 3)}."]
