"""A Python in which the repo's code and tests can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .shipment import Shipment


@dataclass(frozen=True, kw_only=True)
class Environment:
    python: Path
    readable: tuple[Path, ...]  # what the sandbox must see for that Python to start, pytest included
    # Folders of the repo that go first on sys.path, so that the tree under test wins over any installed copy.
    import_roots: tuple[str, ...] = (".",)
    modules: tuple[str, ...] = ()  # the project's top-level names
    release: str = ""  # the project's `name==version`, if it is a package
    variables: Mapping[str, str] = field(default_factory=dict[str, str])  # a PYTHONPATH here goes after the roots
    built: Path | None = None  # files that the build made in the tree (extensions, version files), by repo path
    notes: tuple[str, ...] = ()  # what the user should know, such as a test dependency that would not install
    folder: str = "."  # the project's folder in the repo: where its suite is, and where its tests expect to start
    command: str = "pytest"  # the test command, as a person would type it
    command_source: str = ""  # where it was learned
    command_is_given: bool = False  # by the user, and so it alone says what the suite is
    before: tuple[str, ...] = ()  # its shell commands that come first in each run
    pytest_arguments: tuple[str, ...] = ()  # from that command; they count as more `addopts`, run from `folder`
    program: tuple[str, ...] = ()  # that command after `python`, if it is not pytest
    paths: tuple[str, ...] = ()  # more folders of the repo that the command puts on sys.path
    framework: str = ""  # the one that the tests were seen to start, such as "django"
    base_class: str = ""  # the dotted name of what a new test must inherit from, if anything
    set_up_seconds: float = 0  # enough for the framework to get ready, as measured
    services: tuple[str, ...] = ()
    as_of: str = ""  # the day as of which dependencies were chosen, if they are not the newest
    python_version: str = ""  # such as "3.12", if it is not the first that fits the project
    passed: bool = False  # some test was seen to pass in it
    fault: str = ""  # why the suite has tests and none can pass, with the root cause first
    rebuild: Callable[[str], Path | None] | None = field(default=None, compare=False, repr=False)
    project_folder: str = "."  # where its packaging is, which in a monorepo may not be where its suite is
    ship: Callable[[str], Shipment] | None = field(default=None, compare=False, repr=False)  # builds a tree's wheel

    def built_for(self, tree: str) -> Path | None:
        """`built`, with extensions and generated files made from this tree. The first call for an edit makes them."""
        return self.rebuild(tree) if self.rebuild else self.built
