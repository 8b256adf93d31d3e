"""A workload: set-up of size `n`, and the call that is measured."""

import ast
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from textwrap import indent

from ..reproduce.layout import formatted
from ..reproduce.syntax import all_reads, all_writes, reads, writes

_COLLECTIONS = (ast.List, ast.ListComp, ast.Set, ast.SetComp, ast.Dict, ast.DictComp, ast.Tuple, ast.BinOp)
_BUILDERS = ("list", "sorted", "set", "tuple", "dict", "random.sample", "random.choices")
_NEEDED = {
    "stack": "from contextlib import ExitStack",
    "asyncio": "import asyncio",
    "set_seed": "from random import seed as set_seed",
}


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Each part is source text. Set-up may give things to `stack`, an ExitStack."""

    origin: str  # in words for the user
    imports: tuple[str, ...] = ()
    setup: tuple[str, ...] = ()
    action: tuple[str, ...] = ()
    result: str = "None"
    teardown: tuple[str, ...] = ()
    subject: str = ""  # the function that must run, if a particular one must
    reported: bool = False  # someone says that this is slow; otherwise a finding needs more proof
    inputs: int = 1  # how many of its inputs grow with n
    size: int = 0  # that the report speaks of

    @property
    def loops(self) -> bool:
        """Whether the measured part itself goes round."""
        return any(isinstance(node, ast.For | ast.While | ast.comprehension) for node in ast.walk(self._measured))

    @property
    def brief(self) -> str:
        statement = self.action[-1] if self.action else self.result
        last_line = statement.rpartition("\n")[2].strip()
        return f"`{last_line[:60]}`"

    @property
    def _measured(self) -> ast.Module:
        return ast.parse("\n".join((*self.action, self.result)))

    def viewed(self, view: str) -> "Workload":
        """With another result: an expression in which `{}` is the present one, or else one that follows it."""
        if "{}" in view:
            return replace(self, result=view.replace("{}", self.result))
        match expression(self.result):
            case ast.ListComp(elt=call, generators=[ast.comprehension(target=target, iter=over, ifs=[])]):
                last = [f"for {ast.unparse(target)} in {ast.unparse(over)}:\n    {ast.unparse(call)}"]
            case _:
                last = [] if self.result == "None" else [self.result]
        return replace(self, action=(*self.action, *last), result=view)

    def counting(self) -> "Workload | None":
        """The same, on items that count their comparisons."""
        setup: list[str] = []
        for text in self.setup:
            name, value = _collection(text)
            setup.append(f"{name} = counted({ast.unparse(value)})" if name else text)
        return replace(self, setup=tuple(setup)) if tuple(setup) != self.setup else None

    def reordered(self) -> "Workload | None":
        """With a list reversed and partly repeated, for a call that otherwise gives back its input or nothing."""
        used = all_reads([self._measured])
        for text in reversed(self.setup):
            name, _ = _collection(text)
            if name in used:
                return replace(self, setup=(*self.setup, f"{name} = {name}[::-1] + {name}[: n // 4]"))
        return None

    def parts(self, taken: Collection[str] = ()) -> tuple[list[str], str]:
        """The module's imports, and the function. An import of a name that is `taken` goes inside the function."""
        code = "\n".join([*self.imports, *self.setup, *self.action, self.result])
        seeds: list[str] = []
        if re.search(r"(?m)^(?:from|import) random\b", code):
            seeds.append("set_seed(0)")
        if numpy := re.search(r"\b(np|numpy)\.random\.", code):
            seeds.append(f"{numpy[1]}.random.seed(0)")
        body = [*seeds, *self.setup, *self._call(), *self.teardown]
        used = all_reads(statements(body))
        bound = all_writes(statements([*self.imports, *body]))
        needed = [line for name, line in _NEEDED.items() if name in used - bound]
        inner = [line for line in self.imports if all_writes(statements([line])) & set(taken)]
        text = "\n".join(formatted(node) for node in statements([*inner, *body]))
        text = re.sub(r"(?m)^yield \((lambda: .*)\)$", r"yield \1", text)
        if "stack" in used - bound:
            text = f"with ExitStack() as stack:\n{indent(text, '    ')}"
        doc = '"""Sets up an input of size n, and yields the call that is measured."""'
        outer = ["from contextlib import contextmanager", *needed, *(x for x in self.imports if x not in inner)]
        return outer, "@contextmanager\ndef workload(n):\n" + indent(f"{doc}\n{text}", "    ")

    @property
    def source(self) -> str:
        imports, function = self.parts(("counted",))
        return "\n".join([*imports, function])

    def _call(self) -> list[str]:
        if not self.action:
            return [f"yield lambda: ({self.result})"]
        shared = sorted(all_writes(statements(self.action)) & all_writes(statements(self.setup)))
        body = [*self.action, f"return {self.result}"]
        if shared:
            body.insert(0, f"nonlocal {', '.join(shared)}")
        return ["def run():\n" + indent("\n".join(body), "    "), "yield run"]


def statements(texts: Sequence[str]) -> list[ast.stmt]:
    return [node for text in texts for node in ast.parse(text).body]


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def growing_inputs(texts: Sequence[str]) -> int:
    """How many separate things have a length that follows n."""

    def sized(node: ast.AST) -> bool:
        match node:
            case ast.Call(func=ast.Name(id="range"), args=parts):
                return "n" in all_reads(parts)
            case ast.BinOp(op=ast.Mult(), left=ast.List() | ast.Tuple() | ast.Constant(value=str() | bytes()), right=n):
                return "n" in all_reads([n])
            case _:
                return False

    nodes = statements(texts)
    growing = {"n"}
    for node in nodes:
        if isinstance(node, ast.Assign) and reads(node) & growing:
            growing |= writes(node)
    counts = [1, sum(any(map(sized, ast.walk(node))) for node in nodes)]
    for call in ast.walk(nodes[-1]):
        if isinstance(call, ast.Call):
            counts.append(sum(bool(reads(value) & growing) for value in (*call.args, *call.keywords)))
    return max(counts)


def _collection(text: str) -> tuple[str, ast.expr]:
    """The variable to which a statement gives plain data, if it does, and the value."""
    match ast.parse(text).body:
        case [ast.Assign(targets=[ast.Name(id=name)], value=value)]:
            built = isinstance(value, ast.Call) and ast.unparse(value.func) in _BUILDERS
            if (built or isinstance(value, _COLLECTIONS)) and name not in {"keys", *all_reads([value])}:
                return name, value
        case _:
            pass
    return "", ast.Constant(None)
