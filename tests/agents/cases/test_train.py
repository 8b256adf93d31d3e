"""Real training and decoding of flan-t5-small, on the CPU."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from case_library import CASES, cases_cli, cases_json, fill

from redfirst.agents.cases import places, train
from redfirst.agents.cases.adapter import CARD, Recipe, read_card
from redfirst.agents.cases.beam_search import Int8Decoder, Search, TorchDecoder
from redfirst.agents.cases.generate import Choices, choose
from redfirst.agents.cases.linear import prompt
from redfirst.agents.cases.metrics import rouge_l
from redfirst.agents.cases.schema import Case
from redfirst.policies.errors import BadInput

RECIPE = {
    "base_model": "google/flan-t5-small",
    **{"learning_rate": 5e-3, "accumulation": 1, "max_steps": 27, "examples": 1, "output_tokens": 40},
}
FLAGS = [word for name, value in RECIPE.items() for word in (f"--{name.replace('_', '-')}", value)]


@pytest.mark.slow
def test_an_adapter_is_trained_across_a_stop_and_then_writes_and_is_scored(monkeypatch, tmp_path):
    library, recipe = fill(), Recipe(**RECIPE)
    folder, steps = places.adapter_of(library), []

    def stop_at_four(done, total, loss):
        steps.append(loss)
        if done == 4:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(train, "_SAVE_SECONDS", 0)
        train.train(library, recipe, folder, stop_at_four)
    with pytest.raises(BadInput, match="unfinished training with another --rank"):
        cases_cli("train", *FLAGS, "--rank", 4)
    done = cases_cli("train", *FLAGS, "--json")
    card = json.loads(done.stdout)
    assert ": 4 of 27" in done.stderr, "it goes on, and does not begin again"
    assert (card["steps"], len(card["losses"]), card["losses"][:3]) == (27, 27, steps[:3])
    assert card["trainable_parameters"] == 688_128
    assert sum(card["losses"][-3:]) < sum(card["losses"][:3]) / 2
    assert card["validation_losses"][-1] < card["validation_losses"][0] / 2

    code, made = cases_json("generate", "Delete voucher", "--module", "Voucher")
    [case] = map(Case.model_validate, made["cases"])
    assert (code, made["backend"], case.module, case.priority) == (0, "tuned", "Voucher", "Normal")
    assert case.metadata["examples"][0] in {each.id for each in CASES}
    assert (len(case.steps), bool(case.steps[1].expected)) == (2, True), "it has learnt the library's shape"

    prompts = [prompt(CASES[at].module, CASES[at].summary, [CASES[at + 5]]) for at in (0, 7, 13, 19)]
    fast = Int8Decoder(recipe, folder, places.cache_of(library))(prompts, Search())
    # After so few steps, rounding can tip a choice between two of the library's sentences.
    assert fmean(rouge_l(fast, TorchDecoder(recipe, folder)(prompts, Search()))) > 0.6

    _, found = cases_json("evaluate")
    arms = {arm["arm"]: arm for arm in found["arms"]}
    assert (found["held_out"], found["train"], list(arms)) == (7, 35, ["copy", "nearest", "lora+retrieval"])
    tuned = arms["lora+retrieval"]
    assert tuned["scores"].keys() == {"bleu", "rouge_l", "bertscore", "cosine", "cosine_mpnet"}
    assert all(0 <= s["low"] <= s["mean"] <= s["high"] <= 1 for s in tuned["scores"].values())
    assert (arms["copy"]["copies"], tuned["valid_schema"]) == (1, 1)
    report = Path(found["report"])
    assert "not comparable" in report.read_text()
    assert report.with_name("plots.png").read_bytes().startswith(b"\x89PNG")
    assert "writing" not in cases_cli("evaluate").stderr, "saved arms are not run again"
    assert [list(arm["against"]) for arm in arms.values()] == [[], ["copy"], ["copy", "nearest"]]
    saved = report.with_name("evaluation.json")
    for gain, best in ((0.1, "tuned"), (-0.1, "nearest")):
        tuned["against"]["nearest"]["rouge_l"]["difference"]["mean"] = gain
        saved.write_text(json.dumps({key: value for key, value in found.items() if key != "report"}))
        assert choose(library, Choices(), has_model=False) == best

    with pytest.raises(BadInput, match="trained for google/flan-t5-small, not for google/flan-t5-base"):
        read_card(folder, "google/flan-t5-base")
    other = shutil.copytree(folder, tmp_path / "other")
    config = other / "adapter_config.json"
    config.write_text(json.dumps({**json.loads(config.read_text()), "r": 4}))
    with pytest.raises(BadInput, match="is for another model"):
        TorchDecoder(recipe, other)
    (other / CARD).write_text('{"version": 2}')
    with pytest.raises(BadInput, match="newer redfirst"):
        read_card(other)


def test_the_defaults_are_the_papers_in_the_command_too():
    from typer.main import get_command

    from redfirst.orchestrator.cli.cases.train import app

    defaults = {option.name: option.default for option in get_command(app).commands["train"].params}
    assert {name: defaults[name] for name in Recipe.model_fields} == Recipe().model_dump()
    paper = {"rank": 16, "learning_rate": 2e-4, "batch": 4, "accumulation": 4, "weight_decay": 0.01, "epochs": 8}
    assert {**paper, "patience": 2, "seed": 42}.items() <= defaults.items()


def test_bad_input_is_refused_before_any_model_is_loaded():
    fill(CASES[:9])
    with pytest.raises(BadInput, match="too small to train on: 7 of its 9"):
        cases_cli("train")
    with pytest.raises(BadInput, match="`rank`"):
        cases_cli("train", "--rank", 0)
    with pytest.raises(BadInput, match="Only 1 of the library's 9 cases can be held out"):
        cases_cli("evaluate")
    with pytest.raises(BadInput, match="no finished adapter"):
        read_card(Path("nowhere"))
