"""Command lines: what a click command or an argparse parser accepts, and words to give it."""

# Values of any type pass through here.
# pyright: reportUnknownVariableType=false, reportUnknownArgumentType=false, reportUnknownMemberType=false

from __future__ import annotations

import sys
from contextlib import contextmanager
from dataclasses import replace
from random import Random
from types import ModuleType
from typing import Any, Callable, Generator, NamedTuple

from . import kinds
from .cases import Api, Param


class Argument(NamedTuple):
    name: str
    flag: str  # empty for a positional one
    values: int
    required: bool
    choices: tuple[str, ...]


class Usage(NamedTuple):
    arguments: tuple[Argument, ...] = ()
    commands: tuple[tuple[str, Usage], ...] = ()


def callbacks(thing: Any) -> list[Any]:
    """The functions behind a click command and its subcommands. Empty for anything else."""
    click = sys.modules.get("click")
    if not click or not issubclass(type(thing), click.Command):
        return []
    found = [thing.callback] if thing.callback else []
    for command in getattr(thing, "commands", {}).values():
        found += callbacks(command)
    return found


def is_outermost(command: Any, module: ModuleType) -> bool:
    groups = [each for each in vars(module).values() if callbacks(each)]
    return not any(command in getattr(group, "commands", {}).values() for group in groups)


def of_click(label: str, head: str, command: Any) -> Api:
    return Api(label, "command", head, (Param("args", kinds=(("argv", _click_usage(command)),)),))


def _click_usage(command: Any) -> Usage:
    arguments: list[Argument] = []
    for param in command.params:
        choices = tuple(map(str, getattr(param.type, "choices", ())))
        if param.param_type_name == "argument":
            arguments.append(Argument(param.name, "", max(param.nargs, 1), param.required, choices))
            continue
        values = 0 if param.is_flag or param.count else param.nargs
        arguments.append(Argument(param.name, max(param.opts, key=len), values, param.required, choices))
        arguments += [Argument(param.name, flag, 0, False, ()) for flag in param.secondary_opts]
    inner = getattr(command, "commands", {})
    return Usage(tuple(arguments), tuple((name, _click_usage(each)) for name, each in inner.items()))


def with_argv(api: Api) -> Api:
    """For a function that reads a command line: from its first parameter, or else from `sys.argv`."""
    words = (("argv", Usage()),)
    if not api.params:
        return replace(api, params=(Param("argv", "argv", kinds=words),))
    first, *rest = api.params
    if "*" in first.style or not (first.guessed or kinds.fits(kinds.LIST, first.kinds)):
        return api
    return replace(api, params=(replace(first, kinds=words, required=True, guessed=False), *rest))


@contextmanager
def parsers_used() -> Generator[list[Usage], None, None]:
    """What each argparse parser accepts that is asked to parse meanwhile."""
    import argparse

    found: list[Usage] = []
    parser: Any = argparse.ArgumentParser
    real = parser.parse_known_args

    def noting(self: Any, *given: Any, **options: Any) -> Any:
        found.append(_argparse_usage(self))
        return real(self, *given, **options)

    parser.parse_known_args = noting
    try:
        yield found
    finally:
        parser.parse_known_args = real


def _argparse_usage(parser: Any) -> Usage:
    arguments: list[Argument] = []
    inner: dict[str, Any] = {}
    for action in parser._actions:
        if isinstance(action.choices, dict) and action.nargs == "A...":
            inner = action.choices
        elif action.dest != "help":
            flag = max(action.option_strings, key=len, default="")
            values = action.nargs if type(action.nargs) is int else 1
            choices = tuple(map(str, action.choices or ()))[:20]
            arguments.append(Argument(action.dest, flag, values, action.required, choices))
    return Usage(tuple(arguments), tuple((name, _argparse_usage(each)) for name, each in inner.items()))


def command_line(usage: Usage, random: Random, value: Callable[[str], Any]) -> list[Any]:
    if usage == Usage():  # it is read by hand
        return [value("") for _ in range(random.choice((0, 1, 1, 2, 3)))]
    words: list[Any] = []
    for argument in usage.arguments:
        if argument.required or random.random() < (0.3 if argument.flag else 0.7):
            words += filter(None, [argument.flag])
            for _ in range(argument.values):
                words.append(random.choice(argument.choices) if argument.choices else value(argument.name))
    if usage.commands and random.random() < 0.95:
        name, inner = random.choice(usage.commands)
        words += [name, *(command_line(inner, random, value) if inner != Usage() else ())]
    return words
