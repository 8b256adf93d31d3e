"""Changes to the automatic recipe for an environment. Format version 1.

It holds no command and no file's content, so whoever writes one cannot fake the code under test.
"""

import re
from datetime import date
from typing import Literal

from packaging.requirements import Requirement
from pydantic import Field, field_validator

from ...policies.facts import Fact

# These choose what code is loaded, or where packages come from.
_RESERVED = re.compile(
    r"(PYTHON|PYTEST|LD_|DYLD_|UV_|PIP_|SSL_|GIT_|BASH|COV).*|.*(PATH|PROXY|CA_BUNDLE)|HOME|TMPDIR|ENV|VIRTUAL_ENV",
    re.I,
)


def is_plain_variable(name: str, value: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)) and not _RESERVED.fullmatch(name) and "\0" not in value


class Amendment(Fact):
    version: Literal[1] = 1
    why: str = Field(default="", max_length=1000)
    add: tuple[str, ...] = Field(default=(), max_length=20)  # each replaces a declared requirement of its name
    drop: tuple[str, ...] = Field(default=(), max_length=20)
    build_constraints: tuple[str, ...] = Field(default=(), max_length=20)
    python: str | None = Field(default=None, pattern=r"^3\.\d+$")
    as_of: date | None = None
    variables: dict[str, str] = {}

    @field_validator("add", "drop", "build_constraints")
    @classmethod
    def _from_the_index(cls, lines: tuple[str, ...]) -> tuple[str, ...]:
        requirements = [Requirement(line) for line in lines]
        if any(each.url or each.name.endswith((".whl", ".zip", ".tar", ".gz", ".tgz")) for each in requirements):
            raise ValueError("a requirement names a package of the index, never an address or a file")
        return tuple(map(str, requirements))

    @field_validator("variables")
    @classmethod
    def _plain(cls, variables: dict[str, str]) -> dict[str, str]:
        for name, value in variables.items():
            if not is_plain_variable(name, value):
                raise ValueError(f"{name!r} cannot be set")
        return variables

    def changes(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_defaults=True, exclude={"why"})
