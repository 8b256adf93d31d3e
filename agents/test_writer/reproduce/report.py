"""Assembles a report's statements into one session, and lists what it quotes beside them."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...code.codebase import parse
from . import prose, runner_output, snippets
from .document import Block, blocks, straighten
from .literals import expression
from .prose import Sentence
from .steps import Quote, Report, Step
from .syntax import DEFINITIONS, IMPORTS, all_writes, as_print, has_call, reads
from .tracebacks import final_error, is_traceback
from .words import HEDGES, Role, Verdict

_MOST_SENTENCES = 600
_PATCHES = ("diff", "patch")
_ARROWS = "-=>→# "


def read_report(title: str, text: str, is_source: Callable[[ast.stmt], bool] = lambda _: False) -> Report:
    """`is_source` tells a quotation of the project's own code from an example."""
    return _Reader(Report(title, text), is_source).read(blocks(text))


class _Reader:
    def __init__(self, report: Report, is_source: Callable[[ast.stmt], bool]) -> None:
        self._report = report
        self._is_source = is_source
        self._block = 0
        self._count = 0  # of sentences and comments
        self._heading: Sentence | None = None
        self._lead: Sentence | None = None  # the sentence just before this block
        self._told: list[tuple[int, int, Sentence]] = []  # each with its block and its number

    def read(self, found: list[Block]) -> Report:
        report = self._report
        for sentence in prose.read(report.title):
            report.title_words.update(sentence.words)
        for self._block, block in enumerate(found):
            if block.kind == "literal":
                self._literal(block)
                self._lead = None
            elif block.kind == "table":
                for row in _rows(block.text):
                    self._lead = None
                    self._paragraph(row)
            elif block.kind == "heading" and block.text.strip() != report.title.strip():
                self._heading = next(prose.read(block.text), None)
                self._lead = None
            else:
                self._paragraph(block.text)
        self._add_prose()
        return report

    @property
    def _role(self) -> Role:
        """What the heading, or a line such as "Expected:", announces."""
        lead = self._lead
        if lead and lead.role != "neutral" and (lead.announces or not lead.quotes):
            return lead.role
        return self._heading.role if self._heading else "neutral"

    @property
    def _release(self) -> tuple[int, ...]:
        return next((told.release for told in (self._lead, self._heading) if told and told.release), ())

    def _paragraph(self, text: str) -> None:
        if self._lead and not self._lead.announces:
            self._lead = None
        for at, sentence in enumerate(prose.read(text, self._role)):
            if at == 0 and sentence.words[0] in ("this", "that", "these", "which") and not sentence.announces:
                self._mark_block_above(sentence.first_verdict)
            if self._count < _MOST_SENTENCES:
                self._told.append((self._block, self._heard(sentence), sentence))
            self._lead = sentence

    def _heard(self, sentence: Sentence) -> int:
        self._report.words.update(sentence.words)
        self._report.wants_success |= sentence.wants_success
        self._count += 1
        return self._count

    def _mark_block_above(self, verdict: Verdict) -> None:
        """ "This is fine" may follow the code, or its output."""
        steps = self._report.steps
        if steps and self._block - steps[-1].block <= 3 and not self._told_since(steps[-1].block):
            for step in steps:
                if step.block == steps[-1].block:
                    step.verdict = step.verdict or verdict

    def _told_since(self, block: int) -> bool:
        return any(at > block and not sentence.announces for at, _, sentence in self._told[-5:])

    def _literal(self, block: Block) -> None:
        if block.language in _PATCHES or self._failed_run(block.text):
            return
        if name := self._file_named(block):
            write = ast.parse(f"Path({name!r}).write_text({block.text + chr(10)!r}, encoding='utf-8')").body[0]
            self._report.add(Step(write, self._block))
            return
        found, output = snippets.read(block.text)
        if any(self._is_source(snippet.node) for snippet in found):
            found = [snippet for snippet in found if not isinstance(snippet.node, DEFINITIONS)]
        if len(found) == 1 and not (found[0].shown or found[0].comment) and self._report.steps:
            output = block.text  # `Decimal('1.5')` may be a result, though it reads as a call
            if self._role == "wanted" and isinstance(found[0].node, ast.Expr):
                found = []
        elif self._report.steps and not any(has_call(one.node) or isinstance(one.node, IMPORTS) for one in found):
            output = block.text  # TOML and the like read as Python too
        verdict = self._lead.verdict if self._lead and not self._lead.code else ""
        is_one_example = sum(snippet.shown is not None for snippet in found) <= 1
        for snippet in found:
            self._snippet(snippet, self._role, verdict if verdict == "right" or is_one_example else "")
        if output.strip():
            self._output(output, "neutral" if len(found) > 1 and output != block.text else self._role)

    def _file_named(self, block: Block) -> str:
        """The data file whose content this block is, if the line before names it and later code opens it."""
        lead = self._lead
        names = [*lead.words, *(quote.text for quote, _ in lead.quotes), *lead.code] if lead and lead.announces else []
        for name in names:
            is_file = "." in name and name.replace(".", "_").replace("-", "_").isidentifier() and name[-3:] != ".py"
            later = self._report.text.rpartition(block.text[-40:])[2]
            if is_file and any(f"{mark}{name}{mark}" in later for mark in "'\""):
                return name
        return ""

    def _failed_run(self, text: str) -> bool:
        """A test runner's output is the example when the report has shown no other."""
        steps = self._report.steps
        if any(not isinstance(step.node, IMPORTS) for step in steps):
            return False
        for snippet, wanted in runner_output.failed_examples(text):
            index = self._snippet(snippet, "seen", "")
            if wanted and index is not None:
                self._output(wanted, "wanted", index)
        test = runner_output.failed_test(text)
        for snippet in test:
            self._snippet(snippet, "seen", "")
        if test:
            self._output(text, "seen")
        return any(step.block == self._block for step in steps)

    def _snippet(self, snippet: snippets.Snippet, role: Role, verdict: Verdict) -> int | None:
        steps = self._report.steps
        step = Step(snippet.node, self._block, verdict, after_gap=snippet.after_gap, catches=snippet.catches)
        repeats = [at for at, other in enumerate(steps) if other.source == step.source and other.block != self._block]
        index = repeats[-1] if role == "wanted" and repeats else self._report.add(step)
        if index is None:
            return None
        if snippet.shown:
            self._output(snippet.shown, "wanted" if role == "wanted" else "seen", index)
        for comment in (snippet.lead, snippet.comment):
            if comment:
                self._comment(comment[:2000], index, role, is_above=comment is snippet.lead)
        return index

    def _comment(self, text: str, index: int | None, role: Role, *, is_above: bool = False) -> None:
        role = "wanted" if role == "wanted" else "neutral"
        base = Quote(text=text.lstrip(_ARROWS), form="bare", role=role, block=self._block, step=index)
        if text.startswith("-") and text[1:2].isdigit():
            base = replace(base, text=text)
        if not is_above and index is not None:
            self._report.quote(replace(base, form="span" if expression(base.text) else "bare", release=self._release))
        for line in text.split("\n"):
            for sentence in prose.read(line, role, is_comment=not is_above):
                number = self._heard(sentence)
                if index is not None:
                    step = self._report.steps[index]
                    pins_the_bug = isinstance(step.node, ast.Assert) and sentence.first_verdict == "right"
                    step.verdict = "right" if pins_the_bug else sentence.verdict or step.verdict
                for quote, _ in sentence.quotes:
                    if quote.text != base.text or quote.form == "error":
                        release = quote.release or sentence.release or self._release
                        placed = replace(quote, block=self._block, sentence=number, step=index, release=release)
                        self._report.quote(placed)

    def _output(self, text: str, role: Role, index: int | None = None) -> None:
        for arrow in ("--> ", "-> ", "=> "):
            text = text.removeprefix(arrow)
        is_echo = index is not None and not as_print(self._report.steps[index].node)
        quote = Quote(
            text=text,
            form="echo" if is_echo else "output",
            role=role,
            block=self._block,
            step=index,
            is_hedged=bool(self._lead and HEDGES.intersection(self._lead.words[-5:])),
            release=self._release,
        )
        lines = text.strip().split("\n")
        if error := final_error(text):
            role = "wanted" if role == "wanted" and not is_traceback(text) else "seen"
            self._report.quote(replace(quote, role=role, text=error.type, message=error.message, form="error"))
            return
        self._report.quote(quote)
        if len(lines) <= 4 and (lines[0].startswith("#") or any(_is_labelled(line) for line in lines)):
            self._comment("\n".join(line.lstrip("# ") for line in lines), index, role)

    def _add_prose(self) -> None:
        """Code in prose runs after the blocks, whose names it may use."""
        report = self._report
        has_script = any(not isinstance(step.node, IMPORTS + DEFINITIONS) for step in report.steps)
        for block, number, sentence in self._told:
            verdict = sentence.verdict if len(sentence.code) == 1 and len(sentence.words) < 30 else ""
            if block == 0 and verdict == "right":  # in a title, that something works is the complaint
                verdict = ""
            repeats = not has_script and bool({"again", "twice"}.intersection(sentence.words))
            places = {code: self._place(code, block, verdict, again=repeats) for code in sentence.code}
            for quote, about in sentence.quotes:
                release = quote.release or sentence.release
                report.quote(replace(quote, block=block, sentence=number, step=places.get(about), release=release))

    def _place(self, code: str, block: int, verdict: Verdict, *, again: bool) -> int | None:
        """The step that is this code. It is added if there is none."""
        steps = self._report.steps
        tree = parse(code) or parse(straighten(code))
        variables = all_writes(step.node for step in steps if not isinstance(step.node, IMPORTS + DEFINITIONS))
        index = None
        for node in tree.body if tree else ():
            source = ast.unparse(node)
            same = [at for at, step in enumerate(steps) if source in (step.source, ast.unparse(step.subject or node))]
            same = [at for at in same if steps[at].subject or steps[at].source == source]
            has_input = any(isinstance(part, ast.Call) and (part.args or part.keywords) for part in ast.walk(node))
            if same and not again:
                index = same[0] if len(same) == 1 else None
            elif has_input or reads(node) & variables or not isinstance(node, ast.Expr):
                index = self._report.add(Step(node, block, verdict, inline=True))
        return index


def _is_labelled(line: str) -> bool:
    label, colon, value = line.partition(":")
    if not (colon and value.strip() and len(label) < 25):
        return False
    return any(sentence.role != "neutral" for sentence in prose.read(label))


def _rows(table: str) -> Iterator[str]:
    """Each row as a sentence, in which every cell follows its column's heading."""
    head, *rows = (line.strip().strip("|").split("|") for line in table.split("\n")[:40])
    for row in rows:
        cells = [cell.strip().strip("`") for cell in row]
        if any(cell.strip("-: ") for cell in cells):
            labels = ["", *(f"{label.strip()}:" for label in head[1:])]
            yield ", ".join(f"{label} `{cell}`" for label, cell in zip(labels, cells, strict=False) if cell) + "."
