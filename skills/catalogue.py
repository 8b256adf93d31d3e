"""Every skill that a run can use: bundled, the user's, and the repo's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from ..policies.errors import BadInput
from ..policies.text import suggestion
from .lint import Strategies
from .loader import Origin, SkillSource, load
from .schema import Skill

BUNDLED = Path(__file__).parent
REPO_FOLDER = ".redfirst/skills"


def in_folder(folder: Path, origin: Origin) -> Iterator[SkillSource]:
    for child in sorted(folder.iterdir()) if folder.is_dir() else ():
        if (child / "skill.yaml").exists() or (child / "SKILL.md").exists():
            yield SkillSource.on_disk(child, origin)


@dataclass
class Catalogue:
    skills: dict[str, Skill] = field(default_factory=dict[str, Skill])
    broken: dict[str, BadInput] = field(default_factory=dict[str, BadInput])
    notes: list[str] = field(default_factory=list[str])

    @classmethod
    def gather(cls, sources: Iterable[SkillSource], strategies: Strategies, *, trust_repo: bool) -> Self:
        """A later source replaces an earlier one of the same name; a repo's does so only if the user trusts it."""
        found = cls()
        for source in [*in_folder(BUNDLED, "bundled"), *sources]:
            if source.origin == "repo" and not trust_repo and source.name in (*found.skills, *found.broken):
                found.notes.append(f"The repo's own `{source.name}` skill is ignored; --trust-repo-skills uses it.")
                continue
            found.skills.pop(source.name, None)
            found.broken.pop(source.name, None)
            try:
                found.skills[source.name] = load(source, strategies)
            except BadInput as error:
                found.broken[source.name] = error
        return found

    def get(self, name: str) -> Skill:
        if name in self.broken:
            raise self.broken[name]
        if name not in self.skills:
            raise BadInput(f"There is no skill `{name}`.", suggestion(name, self.skills))
        return self.skills[name]
