"""The few records that say what a run was, gathered while its log is checked."""

from dataclasses import dataclass, field

from ..events import Answered, Decided, Delivered, Event, Sealed, SkillChosen, Started
from .records import Record


@dataclass
class Outline:
    """A watcher."""

    started: Started | None = None
    began: str = ""
    ended: str = ""
    skill: SkillChosen | None = None
    last_judged: int | None = None  # the record of the last decision on a tree
    answers: list[Answered] = field(default_factory=list[Answered])
    deliveries: list[Delivered] = field(default_factory=list[Delivered])
    seal: Sealed | None = None

    def __call__(self, record: Record, event: Event) -> None:
        match event:
            case Started() if self.started is None:
                self.started, self.began = event, record.time
            case SkillChosen():
                self.skill = event
            case Decided() if event.tree:
                self.last_judged = record.seq
            case Answered():
                self.answers.append(event)
            case Delivered():
                self.deliveries.append(event)
            case Sealed():
                self.seal, self.ended = event, record.time
            case _:
                pass
