"""An outside agent that starts runs, and the skills that it may choose for itself."""

from dataclasses import dataclass

from ...policies.errors import BadInput
from ...policies.gates.gate import Trait
from ...policies.gates.registry import has_trait
from ...policies.paths import PATH_CLASSES
from ...skills.schema import Skill


@dataclass(frozen=True, kw_only=True)
class Client:
    name: str  # as it gives it
    writes: bool = False  # it plays the test-writer and the implementer
    allowed_skills: tuple[str, ...] = ()  # by the user

    def may_use(self, skill: Skill) -> bool:
        return skill.name in self.allowed_skills or not _opens_source_without_red(skill)

    def require(self, skill: Skill) -> None:
        if not self.may_use(skill):
            cause = f"The skill `{skill.name}` can change source with no failing test, so only the user can allow it."
            remedy = f"Use another, or ask the user to start the server with `--allow-skill {skill.name}`."
            raise BadInput(cause, remedy)


def _opens_source_without_red(skill: Skill) -> bool:
    for phase in skill.rules.phases:
        if has_trait(phase.gates, Trait.RED):
            return False
        globs = skill.origin != "bundled" and set(phase.may_edit) - set(PATH_CLASSES)  # they may match source
        if globs or "source" in phase.may_edit:
            return True
    return False
