"""One short question to a model. It writes the workload, and has no say in how that is measured or judged."""

import ast
from collections.abc import Sequence

from ...job import Job
from ...llm.code_blocks import code_in
from ...llm.questions import temperature
from ..one_prompt.imports import imports_for
from ..reproduce.syntax import IMPORTS
from .scale import counted_inputs
from .scripts import Script, opened
from .subjects import Subject
from .workloads import Workload

_TASK = (
    "You are the test-writer. Some code is slow. Write `workload(n)`: it builds a valid input of size n on which the "
    "slowness shows, and returns a lambda that makes the slow call and gives its result. It must work for any n from 2 "
    "up, and give the same result each time. Do not time, assert or print. Answer with one code block."
)
_QUESTION = (
    "Report: squeeze crawls on long texts with many gaps.\n\n```python\n# tidy/text.py\n"
    'def squeeze(text):\n    while "  " in text:\n        text = text.replace("  ", " ", 1)\n    return text\n```'
)
_ANSWER = (
    "```python\nfrom tidy.text import squeeze\n\ndef workload(n):\n"
    '    text = "  ".join(f"word{i}" for i in range(n))\n    return lambda: squeeze(text)\n```'
)
# Characters of report, characters of source, and tokens of answer. A small model on a CPU reads and writes slowly.
_SMALL, _STRONG = (1200, 2000, 350), (8000, 16_000, 2000)


def asked(job: Job, subjects: Sequence[Subject], ask: int, told: Sequence[str], *, reported: bool) -> Workload | str:
    """The model's workload, or what was wrong with its answer. `told` is what came of earlier ones."""
    from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

    model = job.model
    if model is None:
        return "No model is set."
    report, room, tokens = _STRONG if model.uses_tools else _SMALL
    question = f"Report: {job.issue.text[:report] or 'none'}\n\n```python\n{_shown(job, subjects, room)}\n```"
    question += "".join(f"\n\nAn earlier try: {text[:report]}" for text in told[-2:])
    messages = [SystemMessage(_TASK), HumanMessage(_QUESTION), AIMessage(_ANSWER), HumanMessage(question)]
    answer = model.ask("test-writer", messages, max_tokens=tokens, temperature=temperature(ask))
    return _workload(job, code_in(answer.text), Workload(origin=f"{model.name}'s workload", reported=reported))


def _shown(job: Job, subjects: Sequence[Subject], room: int) -> str:
    """The functions, then for as long as there is room their files and the nearest test."""
    codebase = job.codebase
    paths = [
        *(s.symbol.path for s in subjects),
        *(place.path for place in job.plan.locations),
        *job.plan.nearest_tests[:1],
    ]
    paths = [path for path in dict.fromkeys(paths or codebase.modules.values()) if path in codebase.files][:20]
    parts = [f"# {path}\n{codebase.text(path)}" for path in paths]
    if parts and len(parts[0]) > room:
        parts[:1] = [f"# {s.symbol.path}, {s.symbol.qualname}\n{codebase.source_of(s.symbol)}" for s in subjects[:5]]
    return "\n\n".join(parts)[:room]


def _workload(job: Job, code: list[ast.stmt], about: Workload) -> Workload | str:
    function = next((node for node in code if isinstance(node, ast.FunctionDef) and node.name == "workload"), None)
    if function is None or len(function.args.args) != 1:
        return "It had no function `workload(n)`."
    codebase, size = job.codebase, function.args.args[0].arg
    for name in ast.walk(function):
        if isinstance(name, ast.Name) and name.id in (size, "n") and size != "n":
            name.id = "n" if name.id == size else "n_"
    definitions = [node for node in code if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign)]
    helpers: list[ast.stmt] = []
    for node in definitions:
        if node is function or codebase.find(getattr(node, "name", "workload()")):
            continue
        if "workload(" not in ast.unparse(node):
            helpers.append(node)
    body = [node for node in opened(function.body) if not isinstance(node, IMPORTS)]
    match body:
        case [*setup, ast.Return(value=ast.expr() as value) | ast.Expr(value=ast.Yield(value=ast.expr() as value))]:
            call = _call_of(value)
        case _:
            return "`workload` did not end with `return lambda: ...`."
    setup = [node for node in (*helpers, *setup) if not _is_bare_constant(node)]
    for node in setup:
        if isinstance(node, ast.FunctionDef) and node.name == "run":
            node.name = "measured"
            call = ast.Call(ast.Name("measured", ast.Load()), [], [])
    action: list[ast.stmt] = [ast.Expr(call)]
    offered = imports_for([*setup, *action], codebase, code, ())
    imports = [line for line in offered if line.split()[-1] not in ("n", "stack")]
    about = Workload(origin=about.origin, reported=about.reported, imports=tuple(imports))
    script = Script(about=about, setup=setup, action=action)
    if not script.is_harmless:
        return "It reached outside the test, to the network, other programs or the user's files."
    return counted_inputs(script.prepared(keep="n").workload())


def _call_of(value: ast.expr) -> ast.expr:
    """What running the returned value does."""
    if isinstance(value, ast.Lambda):
        return value.body
    if isinstance(value, ast.Name):
        return ast.Call(value, [], [])
    return value


def _is_bare_constant(node: ast.stmt) -> bool:
    """A docstring, for example."""
    return isinstance(getattr(node, "value", None), ast.Constant) and not isinstance(node, ast.Assign)
