"""From requirements to flagged drafts, by whichever back end fits."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from ...policies.budget import OutOfBudget
from ...policies.errors import BadInput, DependencyFailed
from ...policies.facts import Fact
from ...policies.text import suggestion
from . import backends, places
from .adapter import CARD, read_card
from .backends import Backend, Task, Written
from .beam_search import Int8Decoder, Search, TorchDecoder
from .drafts import Drafts
from .embeddings import Encoder
from .evaluation import identity_of, lost_to_nearest
from .flags import flag
from .library import Library, fingerprint
from .requirement import Requirement
from .retrieval import Neighbour, Retriever, heading
from .schema import Case

if TYPE_CHECKING:
    from ..llm.client import Model

BACKENDS = ("auto", "tuned", "model", "nearest")
_ALIKE = 0.35  # below this, the nearest case is about something else
_EXAMPLES, _BATCH = 3, 32


@dataclass(frozen=True, kw_only=True)
class Choices:
    backend: str = "auto"
    adapter: Path | None = None
    base_model: str | None = None
    most: int = 3  # cases for a requirement, from a chat model
    beams: int = 4
    int8: bool = True


class Uncovered(Fact):
    requirement: str
    reason: str


class Generated(Fact):
    backend: str
    cases: tuple[Case, ...]
    uncovered: tuple[Uncovered, ...]
    notes: tuple[str, ...]

    @property
    def lines(self) -> bytes:
        return "".join(f"{case.model_dump_json()}\n" for case in self.cases).encode()


def choose(library: Library, choices: Choices, *, has_model: bool) -> str:
    if choices.backend not in BACKENDS:
        raise BadInput(f"There is no back end `{choices.backend}`.", suggestion(choices.backend, BACKENDS))
    if choices.backend == "model" and not has_model:
        raise BadInput("The back end `model` needs a model.", "Give one with --model PROVIDER:NAME.")
    if choices.backend != "auto":
        return choices.backend
    if has_model and not choices.adapter:
        return "model"
    if choices.adapter:
        return "tuned"
    own = places.adapter_of(library)
    if not (own / CARD).exists() or lost_to_nearest(places.evaluation_of(library), identity_of(read_card(own))):
        return "nearest"
    return "tuned"


def generate(
    requirements: Sequence[Requirement],
    library: Library,
    choices: Choices,
    model: Model | None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Generated:
    name = choose(library, choices, has_model=model is not None)
    known = library.cases()
    usable = [case for case in known if case.steps]
    if name == "nearest" and not usable:
        remedy = "Fill it with `redfirst cases import FILE`, or give --model PROVIDER:NAME."
        raise BadInput(f"The library {library.path} has no case with steps to draw on.", remedy)
    backend, author, count = _build(name, library, choices, model)
    bare = name == "model" and find_spec("sentence_transformers") is None
    notes: list[str] = []
    if bare:
        notes.append("Without the `cases` extra, the model got no examples, and straying was not checked.")
    encoder = None if bare else Encoder(places.cache_of(library))
    headings = [heading(each.module, each.summary) for each in requirements]
    near = Retriever(usable, encoder).nearest(headings, count) if encoder else [list[Neighbour]() for _ in headings]
    tasks = [Task(_placed(each, found), found) for each, found in zip(requirements, near, strict=True)]
    written = _in_turns(backend, tasks, 1 if name == "model" else _BATCH, on_progress)
    drafts: dict[str, tuple[Case, Requirement]] = {}
    uncovered: list[Uncovered] = []
    accepted = {case.id for case in known}
    rejected = {case.id for case in Drafts(library).rejected()}
    for wanted, answer in zip(requirements, written, strict=True):
        made = [_draft(case, wanted, answer, author) for case in answer.cases if case.has_action]
        cases = [case for case in made if case.id not in rejected]
        drafts |= {case.id: (case, wanted) for case in cases if case.id not in accepted}
        notes += (f"{case.id} came out again, and is in the library already." for case in cases if case.id in accepted)
        if not cases:
            why = "The same draft was rejected before." if made else answer.problem or "The model wrote no step."
            uncovered.append(Uncovered(requirement=wanted.name, reason=why))
    cases = [case for case, _ in drafts.values()]
    flags = flag(cases, [wanted for _, wanted in drafts.values()], known, encoder)
    flagged = (_with(case, flags=[*found]) for case, found in zip(cases, flags, strict=True))
    return Generated(backend=name, cases=tuple(flagged), uncovered=tuple(uncovered), notes=tuple(notes))


def _build(name: str, library: Library, choices: Choices, model: Model | None) -> tuple[Backend, str, int]:
    """The back end, what to call it, and how many examples it takes."""
    if name == "model" and model:
        return backends.chat(model, _EXAMPLES, choices.most), model.name, _EXAMPLES
    if name == "nearest":
        return backends.nearest(least=_ALIKE), name, 1
    folder = choices.adapter or places.adapter_of(library)
    card = read_card(folder, choices.base_model)
    recipe = card.recipe
    decoder = Int8Decoder(recipe, folder, places.cache_of(library)) if choices.int8 else TorchDecoder(recipe, folder)
    author = f"{recipe.base_model}, tuned on {card.data_hash[:12]}"
    return backends.seq2seq(decoder, recipe.examples, Search(beams=choices.beams)), author, max(recipe.examples, 1)


def _placed(wanted: Requirement, near: Sequence[Neighbour]) -> Requirement:
    """A requirement with no module goes where the cases like it are."""
    alike = not wanted.module and near and near[0].similarity >= _ALIKE
    return wanted.model_copy(update={"module": near[0].case.module}) if alike else wanted


def _in_turns(backend: Backend, tasks: Sequence[Task], size: int, told: Callable[[int, int], None]) -> list[Written]:
    """What has been written, and perhaps paid for, is kept if the provider or the budget then gives out."""
    written: list[Written] = []
    while len(written) < len(tasks):
        told(len(written), len(tasks))
        try:
            written += backend(tasks[len(written) : len(written) + size])
        except (OutOfBudget, DependencyFailed) as error:
            if not written:
                raise
            written += [Written((), problem=str(error))] * (len(tasks) - len(written))
    return written


def _draft(case: Case, wanted: Requirement, answer: Written, author: str) -> Case:
    mark = hashlib.sha256(f"{wanted.name}\0{fingerprint(case)}".encode()).hexdigest()[:8]
    case = case.model_copy(update={"id": f"RF-{mark}", "status": "draft", "requirement": wanted.name})
    return _with(case, examples=[example.id for example in answer.examples], written_by=author)


def _with(case: Case, **metadata: JsonValue) -> Case:
    return case.model_copy(update={"metadata": {**case.metadata, **metadata}})
