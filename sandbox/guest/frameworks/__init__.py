"""What a framework needs before its projects' code can run. To add one, write a file here and name it in `ALL`."""

from __future__ import annotations

from typing import Any, Protocol

from . import django


class Framework(Protocol):
    NAME: str
    SETUP_FIXTURES: tuple[str, ...]  # pytest fixtures that prepare a whole run, and so are not one test's time

    def in_use(self) -> bool:
        """Whether the project has started the framework in this process."""
        ...

    def base_class(self, *, under_pytest: bool) -> str:
        """The dotted name of the class that a new test must inherit from; empty if any test will do."""
        ...

    def adapt_command(self, argv: list[str], files: list[str] | None, *, apart: str) -> list[str]:
        """Called before the project's test command runs. Returns the command to run in its place.

        `files` are the test files that are wanted: None for all of them, and none to run other code.
        `apart` is a word to tell this process's data by, where another process has set the project up too.
        """
        ...

    def adapt_item(self, item: Any, *, apart: str) -> None:
        """Give a pytest item, in which other code is to run, all that a test can have."""
        ...

    def plain_class(self, case: type) -> type | None:
        """The simplest of the framework's test classes, if the given class is one of them."""
        ...

    def runs_last(self, item: Any) -> bool:
        """Whether a test destroys what other tests rely on."""
        ...

    def module_for_examples(self) -> str:
        """The name of the module in which a report's code is to run, so that the framework takes its classes."""
        ...

    def prepare_examples(self, module: str) -> None:
        """Do for the classes of that module what the framework does for those of a test file."""
        ...

    def after_fork(self) -> None:
        """Let go of what cannot be shared with the parent process."""
        ...


ALL: tuple[Framework, ...] = (django,)


def in_use() -> Framework | None:
    for framework in ALL:
        if framework.in_use():
            return framework
    return None
