"""What files of manual test cases hold."""

from .facts import Fact


class CaseLine(Fact):
    path: str
    line: int
    problem: str = ""  # why it is not a case
    id: str = ""
    steps: int = 0  # that have an action
    traced: bool = False  # it names its requirement
    status: str = ""
    flags: tuple[str, ...] = ()


class CaseFiles(Fact):
    tree: str
    lines: tuple[CaseLine, ...]
