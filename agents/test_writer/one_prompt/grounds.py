"""Whether a test says only what the report says. Each objection is worded so that a model can act on it."""

import ast
import re
from collections.abc import Iterator, Sequence

from ....policies.facts import Failure
from ....policies.symptoms import is_slip, mentions
from ...code.codebase import Codebase
from ..reproduce.literals import NOT_LITERAL, expression, literal
from ..reproduce.steps import Quote
from ..reproduce.syntax import DEFINITIONS, IMPORTS, all_writes, reads, walk_all, writes
from ..reproduce.tracebacks import Raised, same_error
from .calls import Call, flows, last_name
from .drafts import Draft, is_check, raises
from .hangs import speaks_of_a_hang
from .stated import Stated

_MOCKS = {"mock", "Mock", "MagicMock", "patch", "monkeypatch", "mocker", "setattr"}
_HARMLESS_BUILTINS = {"len", "str", "repr", "list", "tuple"}


def objection_to_code(draft: Draft, stated: Stated, codebase: Codebase) -> str | None:
    """What can be said against a test before it runs."""
    checks = [node for node in walk_all(draft.body) if is_check(node)]
    if checks not in ([], [draft.body[-1]]):
        return "Make one check only, as the last statement."
    actions = _actions_of(draft)
    if not actions:
        return "Check the result with ==."
    for found in (_fakes(actions, stated, codebase), _inputs(actions, stated), _expectation(draft, actions, stated)):
        if objection := next(found, None):
            return objection
    return None


def objection_to_failure(draft: Draft, failure: Failure, stated: Stated) -> str | None:
    """What can be said against the way in which it failed."""
    if failure.kind == "exception":
        errors = (Raised(quote.text, quote.message) for quote in stated.seen_errors)
        reported = any(same_error(error, failure.type, failure.message) for error in errors)
        if not reported or (is_slip(failure) and not mentions(stated.text, failure.message)):
            return f"The test ends in {Raised(failure.type, failure.message[:120])}, which the report does not give."
        shown = draft.oracle != "expected-value" or _is_reported_expression(_actions_of(draft), stated)
        return None if shown else "Check the very expression that the report shows."
    if failure.kind == "timeout":
        return None if draft.oracle == "no-crash" and speaks_of_a_hang(stated.text) else "The test does not end."
    if failure.kind == "did-not-raise":
        return None
    if failure.kind != "assertion" or not failure.compared or draft.oracle != "expected-value":
        return "The test does not fail on a comparison or an exception that the report gives."
    return _comparison(failure.compared.left, failure.compared.right, draft, stated)


def _actions_of(draft: Draft) -> list[ast.stmt]:
    """The test without what it expects; nothing if its check has another form."""
    *steps, last = draft.body
    if isinstance(last, ast.With) and raises(last):
        return [*steps, *last.body]
    if isinstance(last, ast.Assert):
        sides = _sides(last)
        return [*steps, ast.Expr(sides[0])] if sides else []
    return list(draft.body)


def _sides(check: ast.stmt) -> tuple[ast.expr, ast.expr] | None:
    match check:
        case ast.Assert(test=ast.Compare(left=left, ops=[ast.Eq()], comparators=[right])):
            return left, right
        case ast.Assert(
            test=ast.Compare(left=left, ops=[ast.Is()], comparators=[ast.Constant(None | True | False) as right])
        ):
            return left, right
        case _:
            return None


def _fakes(actions: Sequence[ast.stmt], stated: Stated, codebase: Codebase) -> Iterator[str]:
    own = all_writes(node for node in actions if not isinstance(node, IMPORTS))
    for node in walk_all(actions):
        if isinstance(node, DEFINITIONS) and node.name not in stated.defines and codebase.find(node.name):
            yield f"Do not define {node.name}: use the project's own."
        elif isinstance(node, ast.Name) and node.id in _MOCKS and not stated.has_word(node.id):
            yield "Do not mock anything: call the real code."
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            if not reads(node) & {*own, "self"} and not mentions(stated.text, f"{ast.unparse(node)} ="):
                yield f"Do not replace {ast.unparse(node)}: call the real code."
        elif isinstance(node, ast.Raise) and not stated.has_word("raise"):
            yield "Do not raise an exception in the test."


def _inputs(actions: Sequence[ast.stmt], stated: Stated) -> Iterator[str]:
    own = all_writes(actions)
    for node in walk_all(actions):
        if isinstance(node, ast.Constant) and not _has_constant(stated, node.value):
            yield f"The report does not have the input {ast.unparse(node)[:60]}. Copy its inputs exactly."
        name = _name_used(node)
        if name and not stated.has_word(name) and name not in own and name not in _HARMLESS_BUILTINS:
            yield f"The report does not use {name}. Leave it out."
    made = _calls(actions)
    for name in sorted({call.name for call in made - stated.calls} & {call.name for call in stated.calls}):
        yield f"Call {name} with exactly the arguments in the report's code."
    if stated.focus() is not None:
        focus = _focus(actions, stated)
        if focus is None:
            yield "End the test with the call that the report says goes wrong."
        else:
            for step in stated.set_up(focus):
                if not stated.flows[step].own <= made:
                    yield f"The test lacks this part of the report's code: {stated.steps[step].source[:120]}"


def _name_used(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name)) | ast.Attribute(attr=name) | ast.keyword(arg=name):
            return name
        case _:
            return None


def _has_constant(stated: Stated, value: object) -> bool:
    if isinstance(value, str):
        forms = (value, repr(value)[1:-1]) if value.strip() else (repr(value), f'"{repr(value)[1:-1]}"')
        if any(" ".join(form.split()) in " ".join(stated.text.split()) for form in forms):
            return True
    elif re.search(rf"(?<![\w.]){re.escape(repr(value))}(?!\w|\.\d)", stated.text):
        return True
    written = walk_all(step.node for step in stated.steps)
    return any(isinstance(node, ast.Constant) and repr(node.value) == repr(value) for node in written)


def _calls(statements: Sequence[ast.stmt]) -> frozenset[Call]:
    return frozenset[Call]().union(*(flow.own for flow in flows(statements)))


def _focus(actions: Sequence[ast.stmt], stated: Stated) -> int | None:
    """The step of the report's code that the test ends with."""
    last = flows(actions)[-1]
    made = _calls(actions)
    focus = None
    for number, flow in enumerate(stated.flows):
        ends_alike = flow.own & (last.own or last.behind)
        if ends_alike and flow.own <= made and stated.steps[number].verdict != "right":
            focus = number
    return focus


def _is_about(quote: Quote, actions: Sequence[ast.stmt], stated: Stated, rivals: Sequence[Quote]) -> bool:
    """A report with several examples must not have the value of one checked against the input of another."""
    if (step := stated.step_of(quote)) is not None:
        return stated.flows[step].behind <= flows(actions)[-1].behind
    if len({stated.as_code(rival) for rival in rivals}) > 1:
        source = "\n".join(ast.unparse(ast.fix_missing_locations(node)) for node in actions)
        inputs = stated.inputs_beside(quote)
        return bool(inputs) and all(mentions(source, given) for given in inputs)
    return _focus(actions, stated) == stated.focus()


def _expectation(draft: Draft, actions: Sequence[ast.stmt], stated: Stated) -> Iterator[str]:
    last = draft.body[-1]
    if isinstance(last, ast.With) and (call := raises(last)):
        name = last_name(call.args[0]) if call.args else ""
        quotes = [quote for quote in stated.wanted_errors if name == (quote.text or "Exception")]
        wrong = any(quote.text == name for quote in stated.seen_errors)
        if wrong or not any(_is_about(quote, actions, stated, stated.wanted_errors) for quote in quotes):
            yield f"The report does not ask for {name or 'an exception'} here."
        if call.keywords:
            yield "Do not check the exception's message."
        if not _calls(last.body) or flows(actions)[-1].own & _calls(draft.body[:-1]):
            yield "Put the call that must raise inside pytest.raises, and only there."
    elif sides := _sides(last):
        quotes = [quote for quote in stated.wanted_values if _is_value(quote, ast.unparse(sides[1]))]
        if not any(_is_about(quote, actions, stated, stated.wanted_values) for quote in quotes):
            yield _what_is_wanted(stated, ast.unparse(sides[1]))
    elif stated.wanted_errors:
        yield "The report asks for an exception: check for it with pytest.raises."
    elif not stated.seen_errors and not speaks_of_a_hang(stated.text):
        yield "Assert the value that the report expects."


def _what_is_wanted(stated: Stated, asserted: str) -> str:
    values = {stated.as_code(quote) for quote in stated.wanted_values}
    if len(values) == 1 and not _is_value(stated.wanted_values[0], asserted):
        return f"The report expects {values.pop()[:200]}."
    return f"The report does not say that this result should be {asserted[:80]}."


def _is_value(quote: Quote, code: str) -> bool:
    """Whether the quote is this value, written as Python or as it prints."""
    ours, theirs, text = expression(code), expression(quote.text), literal(code)
    if ours and theirs and ast.dump(ours) == ast.dump(theirs):
        return True
    return quote.text.strip() in (code, text) and (quote.form != "echo" or not isinstance(text, str))


def _comparison(observed: str, expected: str, draft: Draft, stated: Stated) -> str | None:
    reported = any(_is_value(quote, observed) or _shows(quote, observed) for quote in stated.seen_values)
    if not reported and (stated.seen_values or stated.seen_errors):
        return f"The test sees {observed[:80]}, which is not the wrong result in the report."
    got, wanted = literal(observed), literal(expected)
    numbers = isinstance(got, int | float) and isinstance(wanted, int | float)
    alike = type(got) is type(wanted) or numbers or got is None or wanted is None
    sides = _sides(draft.body[-1])
    quotes = [quote for quote in stated.wanted_values if sides and _is_value(quote, ast.unparse(sides[1]))]
    exact = any(quote.step is not None and quote.form in ("echo", "span") for quote in quotes)
    if exact and _is_reported_expression(_actions_of(draft), stated) and (alike or got is not NOT_LITERAL):
        return None
    if not alike:
        return f"The test compares {observed[:60]} with {expected[:60]}, which is another kind of value."
    if isinstance(got, str) and isinstance(wanted, str) and wanted and 2 * len(wanted) < len(got):
        return f"The report may give {expected[:60]} as only a part of the result."
    return None


def _shows(quote: Quote, observed: str) -> bool:
    """Printed output may hold the value among other words, as in "found 2 rows"."""
    value = literal(observed)
    return quote.form in ("output", "bare") and mentions(quote.text, value if isinstance(value, str) else observed)


def _is_reported_expression(actions: Sequence[ast.stmt], stated: Stated) -> bool:
    """Whether the test checks what the report shows, and not a part of it or something made from it."""
    last, focus = actions[-1], _focus(actions, stated)
    if focus is None or not isinstance(last, ast.Expr):
        return False
    value = last.value
    for node in reversed(actions[:-1]):
        if isinstance(value, ast.Name) and isinstance(node, ast.Assign) and value.id in writes(node):
            value = node.value
    theirs = stated.steps[focus].subject
    return theirs is not None and _outline(value) == _outline(theirs)


def _outline(node: ast.expr) -> tuple[str, str]:
    return type(node).__name__, last_name(node.func if isinstance(node, ast.Call) else node)
