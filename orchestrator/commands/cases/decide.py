"""A person's decisions on drafts, on the record."""

from collections.abc import Sequence

from ....agents.cases.drafts import Drafts
from ....agents.cases.generate import Uncovered
from ....agents.cases.library import Library
from ....policies.events import Answered
from ....policies.wording import counted
from ...hooked import refuse_agent
from ...runs.context import Context
from ...runs.waivers import observe
from ...settings import Settings
from .logged import logged
from .results import CasesResult


def decide(library: Library, names: Sequence[str], *, accept: bool, by: str | None, reason: str = "") -> CasesResult:
    if accept:
        refuse_agent("accept a draft")
    drafts = Drafts(library)
    cases = drafts.named(names)
    known = observe("command-line")
    name = by or known.user or ""

    def work(context: Context) -> CasesResult:
        joined: dict[str, str] = {}
        if accept:
            joined = drafts.accept(names)
        else:
            drafts.reject(names)
        for case in cases:
            what = "the edited case" if case.metadata.get("edited") else "the case"
            subject = f"{what} {case.id}: {case.summary}"
            context.record(Answered(approved=accept, subject=subject, by=name, known=known, reason=reason))
        return CasesResult(
            outcome="answered",
            reason=f"{counted(len(cases), 'case')} {'joined the library' if accept else 'rejected'}.",
            uncovered=uncovered(drafts),
            notes=tuple(f"The library had {old} already, as {new}." for old, new in joined.items() if old != new),
            exit_code=0,
        )

    command = "cases accept" if accept else "cases reject"
    return logged(command, library, work, settings=Settings(), inputs={"issue": " ".join(names)})


def uncovered(drafts: Drafts) -> tuple[Uncovered, ...]:
    return tuple(Uncovered(requirement=name, reason="Its cases were rejected.") for name in drafts.uncovered())
