"""Beam search with a T5 model: in PyTorch, or merged with its adapter and run in int8 by CTranslate2."""

import hashlib
import math
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock

from ...policies.errors import BadInput
from .adapter import WEIGHTS, Recipe
from .hub import heavy, pretrained

_BATCH = 16


@dataclass(frozen=True)
class Search:
    beams: int = 4
    no_repeat: int = 6  # tokens; a small model otherwise says one step over and over
    length_penalty: float = 2.0  # it otherwise stops well short of a real case


class Decoder(Protocol):
    def __call__(self, prompts: Sequence[str], search: Search) -> list[str]: ...


class TorchDecoder:
    """The reference that the int8 path is measured against."""

    def __init__(self, recipe: Recipe, adapter: Path | None) -> None:
        self._recipe = recipe
        self._device = "cuda" if heavy("torch").cuda.is_available() else "cpu"
        self._tokenizer = _tokenizer(recipe)
        self._model = _load(recipe, adapter).to(self._device).eval()

    def __call__(self, prompts: Sequence[str], search: Search) -> list[str]:
        return [self._one(prompt, search) for prompt in prompts]

    def _one(self, prompt: str, search: Search) -> str:
        inputs = self._tokenizer(prompt, truncation=True, max_length=self._recipe.input_tokens, return_tensors="pt")
        beams = {"length_penalty": search.length_penalty, "early_stopping": True} if search.beams > 1 else {}
        written = self._model.generate(
            **inputs.to(self._device),
            num_beams=search.beams,
            no_repeat_ngram_size=search.no_repeat,
            max_new_tokens=self._recipe.output_tokens,
            suppress_tokens=[self._tokenizer.unk_token_id],
            **beams,
        )
        return self._tokenizer.decode(written[0], skip_special_tokens=True)


class Int8Decoder:
    """The converted model is kept in `cache`."""

    def __init__(self, recipe: Recipe, adapter: Path | None, cache: Path) -> None:
        ctranslate2 = heavy("ctranslate2")
        folder = _converted(recipe, adapter, cache)
        self._longest = recipe.output_tokens
        self._tokenizer = heavy("tokenizers").Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(recipe.input_tokens)
        # A decoding step is too small to share out well, so each core takes batches of its own.
        self._cores = heavy("torch").get_num_threads()
        cores = {"inter_threads": self._cores, "intra_threads": 1}
        self._translator = ctranslate2.Translator(str(folder), device="cpu", compute_type="int8", **cores)

    def __call__(self, prompts: Sequence[str], search: Search) -> list[str]:
        texts = [prompt.encode(errors="replace").decode() for prompt in prompts]
        results = self._translator.translate_batch(
            [self._tokenizer.encode(text).tokens for text in texts],
            max_batch_size=max(1, min(_BATCH, math.ceil(len(texts) / self._cores))),
            beam_size=search.beams,
            length_penalty=search.length_penalty,
            no_repeat_ngram_size=search.no_repeat,
            max_input_length=0,
            max_decoding_length=self._longest,
            disable_unk=True,
        )
        return [self._decode(result.hypotheses[0]) for result in results]

    def _decode(self, tokens: Sequence[str]) -> str:
        ids = [self._tokenizer.token_to_id(token) for token in tokens]
        return self._tokenizer.decode([known for known in ids if known is not None])


def _tokenizer(recipe: Recipe) -> Any:
    return pretrained(heavy("transformers").AutoTokenizer.from_pretrained, recipe.base_model)


def _load(recipe: Recipe, adapter: Path | None) -> Any:
    model = pretrained(heavy("transformers").AutoModelForSeq2SeqLM.from_pretrained, recipe.base_model)
    if adapter is None:
        return model
    try:
        return heavy("peft").PeftModel.from_pretrained(model, str(adapter))
    except (RuntimeError, ValueError, heavy("safetensors").SafetensorError) as error:
        cause = f"The adapter in {adapter} is damaged, or is for another model than {recipe.base_model}."
        raise BadInput(cause, "Train it again with `redfirst cases train`.") from error


def _converted(recipe: Recipe, adapter: Path | None, cache: Path) -> Path:
    ctranslate2 = heavy("ctranslate2")
    weights = (adapter / WEIGHTS).read_bytes() if adapter else b""
    key = hashlib.sha256(f"{recipe.base_model} {ctranslate2.__version__} ".encode() + weights).hexdigest()[:16]
    folder = cache / f"int8-{key}"
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "int8.lock"):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=cache) as aside:
                merged = Path(aside, "merged")
                converted = Path(aside, "int8")
                model = _load(recipe, adapter)
                with warnings.catch_warnings(action="ignore"):  # of tied embeddings, which FLAN-T5 never had
                    (model.merge_and_unload() if adapter else model).save_pretrained(merged)
                _tokenizer(recipe).save_pretrained(merged)
                converter = ctranslate2.converters.TransformersConverter(str(merged), copy_files=["tokenizer.json"])
                converter.convert(str(converted), quantization="int8")
                converted.rename(folder)
        folder.touch()
        for old in sorted(cache.glob("int8-*"), key=lambda path: -path.stat().st_mtime)[4:]:  # each retraining adds one
            shutil.rmtree(old, ignore_errors=True)
    return folder
