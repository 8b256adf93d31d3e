"""A Python in which the repo's code and tests can run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Environment:
    python: Path
    readable: tuple[Path, ...]  # what the sandbox must see for that Python to start, pytest included
    # Folders of the repo that go first on sys.path, so that the tree under test wins over any installed copy.
    import_roots: tuple[str, ...] = (".",)
    variables: Mapping[str, str] = field(default_factory=dict[str, str])  # a PYTHONPATH here goes after the roots
    built: Path | None = None  # files that the build made in the tree (extensions, version files), by repo path
    notes: tuple[str, ...] = ()  # what the user should know, such as a test dependency that would not install
    folder: str = "."  # the project's folder in the repo: where its suite is, and where its tests expect to start
    pytest_arguments: tuple[str, ...] = ()  # from `test_command`; they count as more `addopts`, run from `folder`
    fault: str = ""  # why no test of the suite can be collected, though the project imports
    rebuild: Callable[[str], Path | None] | None = field(default=None, compare=False, repr=False)

    def built_for(self, tree: str) -> Path | None:
        """`built`, with extensions compiled from this tree's own C source. The first call for an edit compiles."""
        return self.rebuild(tree) if self.rebuild else self.built
