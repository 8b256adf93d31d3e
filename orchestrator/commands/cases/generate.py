"""`cases generate`: the skill's strategy and its gate, with drafts in place of a branch."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ....agents.cases import generate as generating
from ....agents.cases import sources
from ....agents.cases.documents import requirements_in
from ....agents.cases.drafts import Drafts
from ....agents.cases.flags import flags_of
from ....agents.cases.library import Library
from ....agents.cases.requirement import Requirement
from ....agents.executor.measurements.cases import examine
from ....policies.engine import judge
from ....policies.errors import BadInput
from ....policies.events import Acted, Decided, SkillChosen
from ....policies.evidence import Evidence
from ....policies.gates.cases import CaseFiles
from ....policies.wording import counted
from ...runs import inputs
from ...runs.context import Context, Listener
from ...runs.skills import catalogue
from ...settings import resolve
from .logged import logged
from .results import CasesResult

_GATE = "valid-cases"


def gather(sentences: Sequence[str], files: Sequence[str | Path], issue: str | None, module: str) -> list[Requirement]:
    found: list[Requirement] = []
    for sentence in sentences:
        if len(sentence) < 200 and " " not in sentence.strip() and Path(sentence).suffix in sources.SUFFIXES:
            raise BadInput(f"`{sentence}` looks like a file, not a requirement.", f"Give it as `--from {sentence}`.")
        one = "\n" not in sentence.strip() and sentence.strip()
        found += [Requirement(summary=" ".join(sentence.split()))] if one else requirements_in(sentence)
    for file in files:
        found += sources.parse(inputs.read_bytes(file, "from", sources.LARGEST), str(file))
    if issue:
        found += sources.of_issue(inputs.read_issue(issue))
    if not found:
        raise BadInput("No requirement was given.", "Give a sentence, or --from FILE, or --issue FILE|URL.")
    return list(dict.fromkeys(each.model_copy(update={"module": each.module or module}) for each in found))


def generate(
    requirements: Sequence[Requirement],
    library: Library,
    choices: generating.Choices,
    *,
    flags: Mapping[str, object],
    listener: Listener | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> CasesResult:
    settings = resolve(flags).settings
    if generating.choose(library, choices, has_model=bool(settings.model)) != "model":
        settings = settings.model_copy(update={"model": None})
    skill = next((each for each in catalogue().skills.values() if _GATE in each.rules.gates), None)
    if skill is None:
        raise BadInput(f"No skill has the gate `{_GATE}`.", "See `redfirst skills lint`.")
    phase = next(phase for phase in skill.rules.phases if _GATE in phase.gates)

    def work(context: Context) -> CasesResult:
        context.record(SkillChosen(name=skill.name, origin=skill.origin, hash=skill.hash, why="the command's own"))
        made = generating.generate(requirements, library, choices, context.model, on_progress)
        flagged = sum(bool(flags_of(case)) for case in made.cases)
        reason = (
            f"{counted(len(made.cases), 'draft')} for {counted(len(requirements), 'requirement')}; {flagged} flagged."
        )
        context.record(
            Acted(
                agent=phase.agent,
                phase=phase.name,
                strategy=made.backend,
                action="proposed" if made.cases else "gave-up",
                summary=reason,
                detail=made.model_dump(mode="json"),
            )
        )
        if made.cases:
            mark = hashlib.sha256(made.lines).hexdigest()
            facts = CaseFiles(tree=mark, lines=tuple(examine("drafts", made.lines)))
            evidence = Evidence(tree=mark, changes=(), may_edit=(), case_files=facts)
            decision = judge((_GATE,), evidence)
            context.record(Decided.of((_GATE,), evidence, decision, phase.name, phase.agent))
            if not decision.allowed:
                return CasesResult(skill=skill.name, outcome="not-improved", reason=decision.reason, exit_code=1)
            Drafts(library).add(made.cases)
        outcome = "improved" if made.cases else "not-improved"
        own = {"skill": skill.name, "outcome": outcome, "reason": reason, "exit_code": int(bool(made.uncovered))}
        return CasesResult.model_validate({**dict(made), **own})

    asked = "\n".join(each.whole for each in requirements)
    return logged("cases generate", library, work, settings=settings, inputs={"issue": asked}, listener=listener)
