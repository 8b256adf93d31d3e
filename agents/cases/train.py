"""Trains a LoRA adapter on a library. It saves as it goes, and the same command goes on from there."""

import ctypes
import platform
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

from filelock import FileLock, Timeout

from ...policies.errors import BadInput
from ...policies.facts import Fact
from . import linear, places
from .adapter import CARD, Card, Recipe
from .embeddings import Encoder
from .hub import heavy, pretrained
from .library import Library
from .retrieval import Retriever
from .schema import Case
from .split import Split, data_hash, digest, split

FEWEST_CASES = 20
_SAVE_SECONDS = 60
OnStep = Callable[[int, int, float], None]  # steps done, steps in all, the last loss


class _Begun(Fact):
    version: int = 1
    recipe: Recipe
    data_hash: str
    first_loss: float


def train(library: Library, recipe: Recipe, folder: Path, on_step: OnStep, *, restart: bool = False) -> Card:
    """An adapter that is already in `folder` stays until the new one is finished."""
    cases = library.cases()
    parts = split(cases, recipe.seed)
    if len(parts.train) < FEWEST_CASES or not parts.validation:
        cause = f"The library is too small to train on: {len(parts.train)} of its {len(cases)} cases are for training"
        cause += f" and {len(parts.validation)} for validation, since only those with steps count."
        remedy = f"Import enough distinct cases for {FEWEST_CASES} and 1, or generate with `--backend nearest`."
        raise BadInput(cause, remedy)
    if folder.is_file():
        raise BadInput(f"{folder} is a file.", "Give --adapter a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            return _train(parts, recipe, folder, Encoder(places.cache_of(library)), on_step, restart)
    except Timeout as error:
        raise BadInput(f"Another process is training {folder}.", "Wait for it, or give another --adapter.") from error


def _train(parts: Split, recipe: Recipe, folder: Path, encoder: Encoder, on_step: OnStep, restart: bool) -> Card:
    work = folder / "unfinished"
    hashed = data_hash([*parts.train, *parts.validation, *parts.test])
    begun = None if restart else _begun(work, recipe, hashed)
    _keep_freed_memory()
    trainer = _trainer(parts, recipe, work, encoder, on_step)
    if begun is None:
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        begun = _Begun(recipe=recipe, data_hash=hashed, first_loss=_loss(trainer))
        (work / "begun.tmp").write_text(begun.model_dump_json(), encoding="utf-8")
        (work / "begun.tmp").replace(work / "begun.json")
    # `saved` is written last, so a checkpoint that was cut short has none.
    whole = sorted((mark.parent for mark in work.glob("checkpoint-*/saved")), key=lambda path: int(path.name[11:]))
    trainer.train(resume_from_checkpoint=str(whole[-1]) if whole else None)
    history = trainer.state.log_history
    card = Card(
        recipe=recipe,
        data_hash=hashed,
        cases={"train": len(parts.train), "validation": len(parts.validation), "test": len(parts.test)},
        trainable_parameters=trainer.model.get_nb_trainable_parameters()[0],
        steps=trainer.state.global_step,
        losses=tuple(entry["loss"] for entry in history if "loss" in entry),
        validation_losses=(begun.first_loss, *(entry["eval_loss"] for entry in history if "eval_loss" in entry)),
        seen=tuple(map(digest, (*parts.train, *parts.validation))),
    )
    trainer.model.save_pretrained(work / "done", save_embedding_layers=False)
    (work / "done" / CARD).write_text(card.model_dump_json(), encoding="utf-8")
    (folder / CARD).unlink(missing_ok=True)  # never an old card beside new weights
    for file in [*(work / "done").glob("adapter_*"), work / "done" / CARD]:
        file.replace(folder / file.name)
    shutil.rmtree(work)
    return card


def _begun(work: Path, recipe: Recipe, hashed: str) -> _Begun | None:
    file = work / "begun.json"
    if not file.exists():
        return None
    remedy = "Repeat the command as it was to go on, or add --restart."
    try:
        begun = _Begun.model_validate_json(file.read_bytes())
    except ValueError as error:
        raise BadInput(f"{file} is damaged, or from a newer redfirst.", "Add --restart.") from error
    changed = [name for name, value in begun.recipe if value != getattr(recipe, name)]
    if changed or begun.data_hash != hashed:
        what = ", ".join(f"--{name.replace('_', '-')}" for name in changed) or "library"
        raise BadInput(f"{work.parent} holds unfinished training with another {what}.", remedy)
    return begun


def _keep_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again took a third of the time."""
    if platform.libc_ver()[0] == "glibc":
        most_mappings, trim_threshold = -4, -1
        ctypes.CDLL(None).mallopt(most_mappings, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)


def _loss(trainer: Any) -> float:
    """`predict`, since `evaluate` would count towards early stopping."""
    return trainer.predict(trainer.eval_dataset).metrics["test_loss"]


def _trainer(parts: Split, recipe: Recipe, work: Path, encoder: Encoder, on_step: OnStep) -> Any:
    transformers = heavy("transformers")
    peft = heavy("peft")
    torch = heavy("torch")
    tokenizer = pretrained(transformers.AutoTokenizer.from_pretrained, recipe.base_model)
    if pretrained(transformers.AutoConfig.from_pretrained, recipe.base_model).model_type != "t5":
        raise BadInput(f"{recipe.base_model} is not a T5 model.", "Give --base-model one of FLAN-T5's sizes.")
    transformers.set_seed(recipe.seed)
    # The frozen weights cannot overfit, and their dropout costs a quarter of the time on a CPU.
    base = pretrained(transformers.AutoModelForSeq2SeqLM.from_pretrained, recipe.base_model, dropout_rate=0.0)
    lora = {"r": recipe.rank, "lora_alpha": 2 * recipe.rank, "lora_dropout": 0.05, "target_modules": ["q", "v"]}
    model = peft.get_peft_model(base, peft.LoraConfig(task_type="SEQ_2_SEQ_LM", **lora))
    retriever = Retriever(parts.train if recipe.examples else [], encoder)

    def rows(cases: Sequence[Case]) -> list[dict[str, list[int]]]:
        near = retriever.strangers(cases, recipe.examples, parts.family)
        prompts: list[str] = []
        for case, found in zip(cases, near, strict=True):
            examples = [other.case for other in found]
            prompts.append(linear.prompt(case.module, case.summary, examples))
        inputs = tokenizer(prompts, truncation=True, max_length=recipe.input_tokens).input_ids
        # A cut target has no end mark, or the model would learn to stop in mid-sentence.
        labels = [ids[: recipe.output_tokens] for ids in tokenizer([*map(linear.target, cases)]).input_ids]
        return [{"input_ids": ids, "labels": wanted} for ids, wanted in zip(inputs, labels, strict=True)]

    arguments = transformers.TrainingArguments(
        output_dir=str(work),
        learning_rate=recipe.learning_rate,
        weight_decay=recipe.weight_decay,
        per_device_train_batch_size=recipe.batch,
        per_device_eval_batch_size=recipe.batch,
        gradient_accumulation_steps=recipe.accumulation,
        num_train_epochs=recipe.epochs,
        max_steps=recipe.max_steps or -1,
        warmup_steps=0.03,
        seed=recipe.seed,
        bf16=torch.cuda.is_available() and torch.cuda.is_bf16_supported(),  # T5 overflows in fp16
        dataloader_pin_memory=torch.cuda.is_available(),
        eval_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,
        load_best_model_at_end=True,
        prediction_loss_only=True,
        logging_steps=1,
        disable_tqdm=True,
        report_to=[],
    )
    training = rows(parts.train)
    trainer = transformers.Trainer(
        model=model,
        args=arguments,
        train_dataset=training,
        eval_dataset=sorted(rows(parts.validation[: recipe.validation_cases]), key=lambda row: len(row["labels"])),
        data_collator=transformers.DataCollatorForSeq2Seq(tokenizer),
        callbacks=[transformers.EarlyStoppingCallback(recipe.patience), _watcher(work, on_step)],
    )
    # Batches of like targets waste a third less on padding. The trainer can group by inputs only.
    lengths = [len(row["labels"]) for row in training]
    grouped = heavy("transformers.trainer_pt_utils").LengthGroupedSampler
    trainer._get_train_sampler = lambda *_: grouped(recipe.batch, lengths=lengths)  # pyright: ignore[reportUnknownLambdaType]
    trainer.model_accepts_loss_kwargs = False  # T5 takes them and ignores them, which would multiply the loss
    trainer.remove_callback(transformers.PrinterCallback)
    return trainer


def _watcher(work: Path, on_step: OnStep) -> object:
    class Watcher(heavy("transformers").TrainerCallback):
        saved = monotonic()

        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            control.should_save |= monotonic() - self.saved > _SAVE_SECONDS

        def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            (work / f"checkpoint-{state.global_step}" / "saved").touch()
            self.saved = monotonic()

        def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, float], **_: Any) -> None:
            if "loss" in logs:
                on_step(state.global_step, state.max_steps, logs["loss"])

    return Watcher()
