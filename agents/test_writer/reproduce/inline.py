"""Makes steps of the code that a report gives inside its sentences."""

import ast
import re
from dataclasses import replace

from ...code.codebase import parse
from .sentences import Sentence, Verdict, verdict
from .steps import MAX_STEPS, Report, Step
from .syntax import DEFINITIONS, IMPORTS, all_writes, reads
from .tokens import has_ellipsis

_AGAIN = re.compile(r"(?i)\b(?:again|a second time|once more)\b")
_TWICE = re.compile(r"(?i)\b(?:twice|two times)\b")
_REPEAT = re.compile(r"(?i)\b(?:again|twice|repeat\w*|(?:\w+|\x00) times|second time|once more)\b")


def add_inline_code(report: Report, told: list[tuple[int, Sentence]], end: int) -> None:
    """Code in prose runs after the blocks, whose names it may use. `told` has each sentence with its block."""
    scripted = any(not isinstance(step.node, IMPORTS + DEFINITIONS) for step in report.steps)
    spoken_of = {claim.about for claim in report.claims}
    places: dict[str, int | None] = {}
    if not scripted and _skips_a_step([sentence for block, sentence in told if block]):
        return
    for block, sentence in told:
        for code in sentence.code:
            known = code in places
            if not known and len(places) < MAX_STEPS and (code in spoken_of or not scripted):
                mark = verdict(sentence.words.replace("worked", "")) if len(sentence.code) == 1 else ""
                places[code] = _place(report, code, block, mark, claimed=code in spoken_of)
            index = places.get(code)
            if not scripted and index is not None and _repeats(sentence, known and report.steps[index].block > 0):
                _tie(report, places, before=block)
                places[code] = report.add(Step(report.steps[index].node, block, inline=True))
    _tie(report, places, before=end)


def _tie(report: Report, places: dict[str, int | None], *, before: int) -> None:
    """Gives each claim the step of the code that it speaks of."""
    for at, claim in enumerate(report.claims):
        if claim.step is None and claim.block < before:
            report.claims[at] = replace(claim, step=places.get(claim.about))


def _steps_with(source: str, steps: list[Step]) -> list[int]:
    """Those that are this code, or failing that, those whose subject ends in it."""
    same = [n for n, step in enumerate(steps) if source in (step.source, ast.unparse(step.subject or step.node))]
    if same:
        return same
    return [n for n, step in enumerate(steps) if step.subject and ast.unparse(step.subject).endswith(f".{source}")]


def _place(report: Report, code: str, block: int, mark: Verdict, *, claimed: bool) -> int | None:
    tree = parse(code)
    if tree is None or has_ellipsis(tree):
        return None
    variables = all_writes(step.node for step in report.steps if not isinstance(step.node, IMPORTS + DEFINITIONS))
    index = None
    for node in tree.body:
        same = _steps_with(ast.unparse(node), report.steps)
        calls = [part for part in ast.walk(node) if isinstance(part, ast.Call)]
        concrete = any(call.args or call.keywords for call in calls) or reads(node) & variables
        if same:
            index = same[-1] if len(same) == 1 else None
        elif not isinstance(node, ast.Expr) or (concrete and (calls or claimed)):
            index = report.add(Step(node, block, mark, inline=True))
    return index


def _repeats(sentence: Sentence, known: bool) -> bool:
    """Whether its one call is to be made a further time."""
    bare = not sentence.claims and len(sentence.words.split()) <= 3
    again = known and (bare or _AGAIN.search(sentence.words))
    return len(sentence.code) == 1 and bool(again or (not known and _TWICE.search(sentence.words)))


def _skips_a_step(told: list[Sentence]) -> bool:
    """ "Repeat step 2" among the calls: the calls alone are then not the example."""
    coded = [number for number, sentence in enumerate(told) if sentence.code]
    if len(coded) < 2:
        return False
    for sentence in told[coded[0] : coded[-1]]:
        words = sentence.words
        repeats_own_call = len(sentence.code) == 1 and (_AGAIN.search(words) or _TWICE.search(words))
        if _REPEAT.search(words) and not repeats_own_call:
            return True
    return False
