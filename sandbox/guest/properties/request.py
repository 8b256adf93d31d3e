"""What the host asks, and what it is told. Code carries the search's mark for imports, `__("module:name")`."""

from __future__ import annotations

from typing import Any, Dict, List, TypedDict

SEE = "_redfirst_see"  # (number, code, function, times): what an instrumented test calls
Calls = Dict[str, List[Dict[str, str]]]  # by "path:line" of a function, the code of each argument that has any


class Proving(TypedDict):
    stage: str
    folder: str
    seconds: float
    paths: list[str]
    modules: list[str]
    sources: list[str]
    calls: Calls
    mutants: list[dict[str, Any]]  # that the suite misses
    offered: list[str]  # a model's test functions
