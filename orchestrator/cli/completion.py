"""What the shell offers after a Tab. Typer keeps those that begin with what was typed."""

from collections.abc import Callable


def run_ids() -> list[str]:
    from ..runs.store import RunFolder

    return [run.id for run in reversed(RunFolder.every())]


def skill_names() -> list[str]:
    from ..runs.skills import catalogue

    return list(catalogue().skills)


def among(choices: str) -> Callable[[], list[str]]:
    return lambda: choices.split("|")
