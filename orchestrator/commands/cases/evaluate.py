"""`cases evaluate`: chooses the arms, and writes the report."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ....agents.cases import backends, places
from ....agents.cases.adapter import CARD, Recipe, read_card
from ....agents.cases.backends import Backend
from ....agents.cases.beam_search import Int8Decoder, Search
from ....agents.cases.evaluation import Arm, Evaluation, OnProgress, evaluate, identity_of
from ....agents.cases.library import Library
from ....agents.cases.report import write_report
from ....agents.meter import Meter
from ....policies.errors import BadInput
from ....skills.schema import BudgetCaps
from ...runs.money import check_price
from ...settings import Settings, resolve


def measure(
    library: Library,
    *,
    adapters: Sequence[Path] = (),
    ablation: bool = False,
    base_model: str | None = None,
    out: Path | None = None,
    limit: int = 200,
    beams: int = 4,
    quick: bool = False,
    flags: Mapping[str, object],
    on_progress: OnProgress = lambda what, done, total: None,
) -> tuple[Evaluation, Path]:
    """A chat model is an arm only if it is named for this command, since each case is a paid call."""
    cases = library.cases()
    own = places.adapter_of(library)
    if not adapters and (own / CARD).exists():
        adapters = [own]
    cards = {folder: read_card(folder, base_model) for folder in adapters}
    recipes = [card.recipe for card in cards.values()]
    if len({recipe.seed for recipe in recipes}) > 1:
        raise BadInput("The adapters were trained on different splits.", "Train them with the same --seed.")
    recipe = recipes[0] if recipes else Recipe(base_model=base_model or Recipe().base_model)
    cache = places.cache_of(library)
    search = Search(beams=beams)
    arms = [Arm("copy", "copy", partial(backends.nearest, retitle=False)), Arm("nearest", "nearest", backends.nearest)]

    def add(name: str, recipe: Recipe, folder: Path | None, examples: int, identity: str = "") -> None:
        def build() -> Backend:
            return backends.seq2seq(Int8Decoder(recipe, folder, cache), examples, search)

        if examples:
            name += "+retrieval"
        if any(arm.name == name for arm in arms):
            name += f"-{len(arms)}"
        arms.append(Arm(name, f"{recipe} {examples} {search}", build, identity))

    if ablation:
        add("base", recipe, None, 0)
        add("base", recipe, None, max(each.examples for each in (recipe, *recipes)) or Recipe().examples)
    for folder, card in cards.items():
        add("lora", card.recipe, folder, card.recipe.examples, identity_of(card))
    if flags.get("model"):
        settings = resolve(flags).settings
        arms.append(Arm("model", str(settings.model_settings), partial(_chat, settings, on_progress), paid=True))
    out = out or places.evaluation_of(library)
    seen = frozenset(name for card in cards.values() for name in card.seen)
    found = evaluate(
        cases,
        arms,
        out=out,
        cache=cache,
        seed=recipe.seed,
        seen=seen,
        limit=limit,
        quick=quick,
        on_progress=on_progress,
    )
    write_report(found, out)
    return found, out


def _chat(settings: Settings, on_progress: OnProgress) -> Backend:
    from ....agents.llm.client import Model

    assert settings.model_settings
    model = Model(settings.model_settings, Meter(settings.budget(BudgetCaps(), frozenset())), lambda event: None)
    if note := check_price(model, limited=settings.limits_dollars):
        on_progress(note, 0, 0)
    return backends.chat(model, Recipe().examples, 1)
