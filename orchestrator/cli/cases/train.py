"""`cases train` and `evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from ....policies.errors import BadInput, Interrupted
from .. import options
from .exchange import LibraryOption, library_at
from .output import progress_bar

app = Typer()
BaseModel = Annotated[str | None, Option(metavar="NAME|FOLDER", help="A FLAN-T5 model; the adapter must be for it.")]
Beams = Annotated[int, Option(min=1, max=16, help="The width of the tuned model's beam search.")]


@app.command()
def train(
    context: Context,
    adapter: Annotated[Path | None, Option(metavar="FOLDER", help="By default, `adapter` in the library.")] = None,
    base_model: Annotated[str, Option(metavar="NAME|FOLDER", help="A FLAN-T5 model.")] = "google/flan-t5-base",
    rank: Annotated[int, Option(help="LoRA's rank.")] = 16,
    learning_rate: Annotated[float, Option(help="AdamW's, at its peak.")] = 2e-4,
    batch: Annotated[int, Option(help="Cases at once.")] = 4,
    accumulation: Annotated[int, Option(help="Batches in a step.")] = 4,
    weight_decay: Annotated[float, Option(help="AdamW's.")] = 0.01,
    epochs: Annotated[int, Option(help="At most.")] = 8,
    patience: Annotated[int, Option(help="Stop after so many epochs with no gain in validation.")] = 2,
    max_steps: Annotated[int | None, Option(help="Train for so many steps, in place of --epochs.")] = None,
    seed: Annotated[int, Option(help="For the split, the order and the first weights.")] = 42,
    examples: Annotated[int, Option(help="Retrieved cases in each prompt; 0 for none.")] = 3,
    input_tokens: Annotated[int, Option(help="A longer prompt is cut.")] = 512,
    output_tokens: Annotated[int, Option(help="A longer case is cut.")] = 256,
    validation_cases: Annotated[int, Option(help="Validate on at most so many.")] = 500,
    restart: Annotated[bool, Option("--restart", help="Drop unfinished training, and begin again.")] = False,
    library: LibraryOption = None,
    as_json: options.Json = False,
) -> None:
    """Tune FLAN-T5 on your library with LoRA. After a stop, the same command goes on."""
    from pydantic import ValidationError
    from rich.text import Text

    from ....agents.cases import places
    from ....agents.cases import train as training
    from ....agents.cases.adapter import Recipe
    from ....policies.text import explain
    from ...reports.screen import print_json, show_fields

    try:
        recipe = Recipe(**{name: context.params[name] for name in Recipe.model_fields})
    except ValidationError as error:
        raise BadInput(f"An option is invalid: {explain(error)}.", "See `redfirst cases train --help`.") from error
    store = library_at(library)
    folder = adapter or places.adapter_of(store)
    try:
        with progress_bar("preparing") as report:

            def on_step(done: int, total: int, loss: float) -> None:
                report(f"training, loss {loss:.2f}", done, total)

            card = training.train(store, recipe, folder, on_step, restart=restart)
    except KeyboardInterrupt:
        raise Interrupted("Interrupted.", "The same command goes on from the last minute that was saved.") from None
    if as_json:
        print_json({**card.model_dump(mode="json", exclude={"seen"}), "adapter": str(folder)})
        return
    first, *later = card.validation_losses
    fields = [
        ("model", f"{recipe.base_model}, with {card.trainable_parameters:,} trained parameters"),
        ("cases", ", ".join(f"{count} {part}" for part, count in card.cases.items())),
        ("loss", f"from {first:.3f} to {min(later, default=first):.3f}, in validation"),
        ("adapter", str(folder)),
        ("next", "redfirst cases evaluate" if not (adapter or library) else None),
    ]
    show_fields(Text(f"Trained for {card.steps} steps.", "bold"), fields)


@app.command()
@options.with_settings(*options.ENDPOINT, "model_timeout", *options.SPEND)
def evaluate(
    adapter: Annotated[
        list[Path] | None, Option(metavar="FOLDER", help="By default, the library's own; repeatable.")
    ] = None,
    ablation: Annotated[bool, Option("--ablation", help="Also score the model without an adapter.")] = False,
    base_model: BaseModel = None,
    limit: Annotated[int, Option(min=1, help="Score at most so many held-out cases.")] = 200,
    beams: Beams = 4,
    quick: Annotated[bool, Option("--quick", help="Leave out BERTScore and the second encoder.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FOLDER", help="By default, `evaluation` in the library.")
    ] = None,
    library: LibraryOption = None,
    *,
    flags: options.Flags,
    as_json: options.Json = False,
) -> None:
    """Score each back end on held-out cases, against copying the nearest one."""
    from ....agents.cases.report import tables
    from ...commands.cases.evaluate import measure
    from ...reports.screen import print_json, printable

    with progress_bar("loading") as report:
        found, folder = measure(
            library_at(library),
            adapters=adapter or (),
            ablation=ablation,
            base_model=base_model,
            out=output,
            limit=limit,
            beams=beams,
            quick=quick,
            flags=flags,
            on_progress=report,
        )
    if as_json:
        print_json({**found.model_dump(mode="json"), "report": str(folder / "report.md")})
    else:
        print(f"{tables(found)}\nWith plots: {printable(str(folder / 'report.md'))}")
