"""Assembles a report's statements into one session, and ties each claim to its statement where the report does."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace

from . import remarks, runner_output, snippets
from .document import Block, blocks
from .inline import add_inline_code
from .releases import as_regression, release_in
from .sentences import Claim, Role, Sentence, Verdict, role_of, sentences, table_sentences, verdict
from .steps import Report, Step
from .syntax import IMPORTS, as_print
from .tracebacks import final_error, is_traceback

_MAX_CLAIMS = 150
_MAX_SENTENCES = 1500
_OTHER_LANGUAGES = {"diff", "patch", "toml", "ini", "js", "javascript", "c", "cpp", "rust", "go", "java", "dockerfile"}
_NOT_THE_EXAMPLE = re.compile(
    r"work[- ]?around|\b(?:possible|suggested|proposed|potential|my|the|a|quick|simple) (?:fix|patch"
    r"|solution)\b(?! you)"
    r"|\bfixe[sd] it|\balternatives\b"
    r"|\bculprit|\boffending|\bthe source\b|\bimplementation\b|monkey-?patch|\bfor now\b|\bmeanwhile\b|^fix\b",
    re.IGNORECASE,
)
_ONCE_FIXED = re.compile(r"(?i)\b(?:with|after) (?:my|the|this|that) (?:patch|fix|PR|pull request)\b")
_PROPOSAL = re.compile(r"(?i)\bsolution\b")
_UNQUOTED_WISH = re.compile(
    r"(?i)\b(?:should|ought to) (?:be|read|return|give|print) (\w*[\d_./:@-][^\s\x00]*\w)[.!]?$"
)
_DOES_NOT_RAISE = re.compile(r"(?:not|n't|fails to|no longer) (?:raise|throw|reject)s?\b(?:[\w ]{0,8}?`?(\w+Error))?")
_SETTING = re.compile(r"(?i)^\W*(?:environment|versions?|system|platform|set-?up|checklist)\b|what versions")
_REFERS_BACK = re.compile(r"(?i)(?:this|that|these|those|which|so far|works)\b")
_CONDITIONAL_OR_PAST = re.compile(r"(?i)\b(?:in|on|with|if|before)\b|ed\b(?<!expected)")
_TURNS_TO_ANOTHER_CASE = re.compile(r"(?i)(?:but|however),? (?:if|when|as soon as|once)\b")
_APPROXIMATELY = re.compile(r"(?i)something like|along the lines|e\.g\.|for example|roughly|such as")
_CONSTRUCTOR = re.compile(r"(?:\w+\.)*[A-Z]\w*|datetime\.\w+|array|frozenset")


def read_report(
    title: str, text: str, is_source: Callable[[ast.stmt], bool] = lambda _: False, *, feature: bool = False
) -> Report:
    """`is_source` tells a quotation of the project's own code from an example."""
    return _Reader(Report(title), is_source, feature=feature).read(blocks(text))


class _Reader:
    def __init__(self, report: Report, is_source: Callable[[ast.stmt], bool], *, feature: bool) -> None:
        self._report = report
        self._feature = feature
        self._is_source = is_source
        self._prose: list[str] = []
        self._heading = ""
        self._section: Role = "neutral"
        self._lead: Sentence | None = None
        self._inline: list[tuple[int, Sentence]] = []
        self._at = 0
        self._release: tuple[int, ...] = ()

    def read(self, found: list[Block]) -> Report:
        for self._at, block in enumerate(found):
            if block.kind == "literal":
                self._literal(block)
                self._lead = None
            elif block.kind == "table":
                for row in table_sentences(block.text):
                    self._paragraph(row)
            elif block.kind == "heading" and block.text.strip() != self._report.title.strip():
                self._heading = block.text
                self._section = role_of(block.text)
                self._lead = None
                self._release = release_in(block.text)
                self._prose.append(block.text)
            elif not _SETTING.search(self._heading):
                self._paragraph(block.text)
        add_inline_code(self._report, self._inline, self._at + 1)
        self._read_title()
        self._report.prose = "\n".join(self._prose)
        self._report.claims = as_regression(self._report.claims, self._report.prose)
        return self._report

    def _is_aside(self, words: str) -> bool:
        """Workarounds and fixes are not the example. In a request, the "solution" is."""
        text = f"{self._heading}\n{words}"
        return bool(_NOT_THE_EXAMPLE.search(_PROPOSAL.sub("", text) if self._feature else text))

    def _read_title(self) -> None:
        """Only in a title is "does not raise X" surely the complaint, and not a case that works."""
        if found := _DOES_NOT_RAISE.search(self._report.title):
            claims = [claim for claim in self._report.claims if not (claim.sentence == 0 and claim.form == "error")]
            self._report.claims = [*claims, Claim(role="wanted", text=found[1] or "", form="error")]

    def _claim(self, claim: Claim) -> None:
        if len(self._report.claims) < _MAX_CLAIMS:
            self._report.claims.append(replace(claim, block=self._at, release=self._release))

    def _paragraph(self, text: str) -> None:
        self._prose.append(text)
        if len(self._report.sentences) > _MAX_SENTENCES:
            return
        label = self._lead.role if self._lead and self._lead.words.rstrip("* ").endswith(":") else "neutral"
        role = self._section if label == "neutral" else label
        spoken: list[str] = []
        count = len(self._report.claims)
        for sentence in sentences(text, role):
            follows = len(set(spoken)) == 1 or re.match(r"(?i)(?:it|that|expected|instead|should)\b", sentence.words)
            carried = spoken[-1] if spoken and follows and not sentence.code and not sentence.inputs else ""
            self._release = release_in(sentence.plain) or release_in(self._heading)
            if not sentence.claims and (word := _UNQUOTED_WISH.search(sentence.words)):
                about = sentence.code[0] if len(sentence.code) == 1 else ""
                sentence.claims.append(Claim(role="wanted", text=word[1], form="bare", about=about))
            for claim in sentence.claims:
                self._claim(replace(claim, about=claim.about or carried, sentence=len(self._report.sentences)))
            spoken += [code for code in sentence.code if "(" in code]
            if self._lead is None:
                self._look_back(sentence)
            self._report.sentences.append(sentence)
            if not self._is_aside(sentence.words):
                self._inline.append((self._at, sentence))
            self._lead = sentence
        for claim in remarks.bare_values(text, role if len(self._report.claims) == count else "neutral", None):
            self._claim(claim)

    def _look_back(self, sentence: Sentence) -> None:
        """The words just under an example may say that it is a case which works."""
        words = sentence.words
        refers_back = _REFERS_BACK.match(words) and not words.endswith(":")
        first_clause = words.partition(" but ")[0]
        approves = refers_back and verdict(words) == "right" and not _CONDITIONAL_OR_PAST.search(first_clause)
        contrasts = _TURNS_TO_ANOTHER_CASE.match(words) and not sentence.claims and not words.endswith("?")
        if not (approves or contrasts):
            return
        for step in self._report.steps:
            if step.block == self._at - 1:
                step.verdict = step.verdict or "right"

    def _literal(self, block: Block) -> None:
        lead = self._lead.words if self._lead else ""
        if block.language in _OTHER_LANGUAGES or (_SETTING.search(self._heading) and not snippets.read(block.text)[0]):
            return
        role = self._lead.role if self._lead and self._lead.role != "neutral" else self._section
        if self._lead and self._lead.claims and not lead.rstrip("* ").endswith(":"):
            role = self._section
        if self._failed_run(block.text):
            return
        framed = is_traceback(block.text) and ">>>" not in block.text and "In [" not in block.text
        found, output = snippets.read(block.text)
        pasted = (framed and not _runs_before_traceback(found)) or re.search(r"(?m)^E {2,}\S", block.text)
        if pasted or (role != "neutral" and self._is_result(found)):
            found, output = [], block.text
        known = {step.source for step in self._report.steps}
        if found and _ONCE_FIXED.search(lead) and all(ast.unparse(s.node) in known for s in found):
            role = "wanted"
        elif found and (self._is_aside(lead) or any(self._is_source(s.node) for s in found)):
            return
        announced = verdict(re.split(r"\b(?:but|however|while|whereas)\b", lead)[-1]) if lead.endswith(":") else ""
        for snippet in found:
            self._snippet(snippet, role, announced if announced == "right" and role != "wanted" else "")
        if output.strip():
            self._output(output, "neutral" if found else role, announced)

    def _failed_run(self, text: str) -> bool:
        """A test runner's output is the example when the report has shown no other."""
        steps = self._report.steps
        if any(not isinstance(step.node, IMPORTS) for step in steps):
            return False
        for snippet, wanted in runner_output.failed_examples(text):
            count = len(steps)
            self._snippet(snippet, "seen", "")
            if wanted and len(steps) > count:
                self._output(wanted, "wanted", step=count, echo=not as_print(snippet.node))
        test = runner_output.failed_test(text)
        for snippet in test:
            self._snippet(snippet, "seen", "")
        if test:
            self._output(text, "seen")
        return any(step.block == self._at for step in steps)

    def _is_result(self, found: list[snippets.Snippet]) -> bool:
        """What `print(f"{total=}")` writes reads as an assignment."""
        prints = "\n".join(step.source for step in self._report.steps if as_print(step.node))
        labels = [_is_label_in(prints, snippet.node) for snippet in found]
        if any(labels):
            return all(labels)
        return len(found) == 1 and self._is_value(found[0])

    def _is_value(self, snippet: snippets.Snippet) -> bool:
        """`Decimal('1.5')` under "Expected" is a result, though it reads as a call."""
        node = snippet.node
        if snippet.shown or snippet.comment or not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
            return False
        runs = any(isinstance(step.node, ast.Expr | ast.Assign) for step in self._report.steps)
        return runs and bool(_CONSTRUCTOR.fullmatch(ast.unparse(node.value.func)))

    def _output(
        self, text: str, role: Role, mark: Verdict = "", step: int | None = None, *, echo: bool = False
    ) -> None:
        lead = self._lead if step is None else None
        base = Claim(role=role, text=text, form="echo" if echo else "output", step=step, verdict=mark)
        if lead:
            loose = bool(_APPROXIMATELY.search(lead.words))
            base = replace(base, loose=loose, inputs=tuple(lead.inputs), about=lead.code[-1] if lead.code else "")
        labelled = remarks.LABELLED.findall(text[:2000])
        if error := final_error(text):
            role = "wanted" if role == "wanted" and not is_traceback(text) else "seen"
            self._claim(replace(base, role=role, text=error.type, message=error.message, form="error"))
        elif {role_of(label) for label, value in labelled if value} >= {"wanted", "seen"}:
            for label, value in labelled:
                self._claim(replace(base, role=role_of(label), text=value.strip()))
        elif len(text) < 10_000:
            self._claim(base)

    def _snippet(self, snippet: snippets.Snippet, role: Role, mark: Verdict) -> None:
        steps = self._report.steps
        source = ast.unparse(snippet.node)
        repeats = [n for n, step in enumerate(steps) if step.source == source and step.block != self._at]
        mark = verdict(f"{snippet.lead}\n{snippet.comment}") or mark
        step = Step(snippet.node, self._at, mark, after_gap=snippet.after_gap, catches=snippet.catches)
        index = repeats[-1] if role == "wanted" and repeats else self._report.add(step)
        if index is None:
            return
        if snippet.shown:
            self._output(
                snippet.shown, "wanted" if role == "wanted" else "seen", step=index, echo=not as_print(snippet.node)
            )
        lead = snippet.lead if role_of(snippet.lead) != "neutral" and isinstance(snippet.node, ast.Expr) else ""
        for comment in filter(None, (lead, snippet.comment)):
            self._prose.append(comment[:1000])
            for claim in remarks.in_comment(comment[:1000], index, "wanted" if role == "wanted" else "neutral"):
                self._claim(claim)


def _is_label_in(prints: str, node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign):
        return False
    target = re.escape(ast.unparse(node.targets[0]))
    return bool(re.search(rf"{target} ?=", prints))


def _runs_before_traceback(found: list[snippets.Snippet]) -> bool:
    return any(isinstance(snippet.node, (*IMPORTS, ast.Assign, ast.Expr)) for snippet in found)
