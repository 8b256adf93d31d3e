"""Which mutants are made, by rule and by a model."""

from textwrap import dedent

import pytest
from fake_provider import FakeProvider
from labs import lab_of

from redfirst.agents.executor.mutation import apply, diff_of, model_mutants, mutants_of, mutated_tree
from redfirst.agents.executor.mutation.rules import mutants_in
from redfirst.agents.llm.client import Model
from redfirst.agents.meter import Meter
from redfirst.orchestrator.settings import Settings
from redfirst.sandbox.guest.mutation.swap import NeedsFreshImport, Source
from redfirst.skills.schema import BudgetCaps


def mutated(line):
    text = f"def f():\n {line}\n"
    found = {apply(text, mutant) for mutant in mutants_in("m.py", text)}
    for each in found:
        compile(each, "m.py", "exec")
    return {each.partition("\n")[2].strip() for each in found}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("é<-b", {"é<=-b", "é>=-b", "é<b"}),
        ("(a  # x + y\n ) + b", {"(a  # x + y\n ) - b"}),
        ("a is not b or c not in d", {"a is b or c not in d", "a is not b and c not in d", "a is not b or c in d"}),
        ("a //= b", {"a /= b", "a = b"}),
        ("return[0xF]", {"return None", "return[0x10]"}),
        ("a = r'b'", {"a = None", "a = r'XXb'", "a = r'B'"}),
        ("[g(a, b=True)]", {"[g(None, b=True)]", "[g(a)]", "[g(a, b=False)]"}),
        (
            "[a.lower(), a.split(), max(*b)]",
            {"[a.upper(), a.split(), max(*b)]", "[a.lower(), a.split(), min(*b)]", "[a.lower(), a.split(), max()]"},
        ),
        ("a if b else c[d:]", {"a if not b else c[d:]", "a if b else c[None:]"}),
        ("for a in b: break", {"for a in b: continue"}),
        ("f'{a + b} c'", {"f'{a - b} c'"}),
        ("raise E(f'no {a + b}')", {"pass"}),
        (
            "match a:\n  case B(): ...\n  case _ if c: ...",
            {
                "match a:\n  case B() if False: ...\n  case _ if c: ...",
                "match a:\n  case B(): ...\n  case _ if False: ...",
            },
        ),
    ],
)
def test_operators(line, expected):
    assert mutated(line) == expected


def test_junk_and_exempt_lines_have_no_mutants():
    text = dedent('''
        """Docs 1."""
        __all__ = ["f"]
        T = TypeVar("T")
        Pair = tuple[int, "Pair"]
        if TYPE_CHECKING:
            size = 1
        def f(a: Literal[1]) -> Literal["a"]:
            """Docs."""
            b: Literal[2]
            self.logger.info("at %d", a + 1)
            a = [1,  # pragma: no mutate
                 2]
            # pragma: no mutate start
            a = 3
            # pragma: no mutate end
        def g():  # pragma: no mutate
            return 4
        class C:
            @property
            def kept(self):
                return True
        if __name__ == "__main__":
            f(5)
    ''')
    [mutant] = mutants_in("m.py", text)
    assert (mutant.function, diff_of(text, mutant)) == ("C.kept", "-        return True\n+        return False")
    with pytest.raises(ValueError, match="does not hold"):
        apply(text.replace("True", "None"), mutant)


@pytest.mark.parametrize(("start", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1\r\n\f\r\n", "latin-1")])
def test_a_file_keeps_its_encoding_and_line_ends(tmp_path, start, encoding):
    lab = lab_of(tmp_path, {"lib.py": f"{start}é = 1\r\n".encode(encoding), "bad.py": b"\xff = 1", "cut.py": "a = (1"})
    [mutant] = mutants_of(lab, lab.tree, ["lib.py", "bad.py", "cut.py"])
    assert lab.workspace.read(mutated_tree(lab, lab.tree, mutant), "lib.py") == f"{start}é = 2\r\n".encode(encoding)


def test_a_function_is_switched_in_place_and_back(tmp_path):
    text, file, scope = "def f(a=1):\n    return a + 5\n", tmp_path / "lib.py", {}
    file.write_text(text)
    exec(compile(text, str(file), "exec"), scope)
    source, by_text = Source(str(file)), {mutant.new: mutant.model_dump() for mutant in mutants_in("lib.py", text)}
    with source.swapped(by_text["-"]):
        assert scope["f"]() == -4
    assert scope["f"]() == 6
    with pytest.raises(NeedsFreshImport):
        source.changes(by_text["2"])


def test_only_a_models_valid_and_new_mutants_are_kept(tmp_path):
    lab = lab_of(tmp_path, {"lib.py": "def gap(low, high):\n    return high - low\n"})
    wrong = ["return high -", "return high - invented", "return (high - low)", "return high + low"]
    pairs = [("return high - low", new) for new in [*wrong, "return low - high", "return low-high"]]
    answer = "\n".join(f"**OLD:** `{old}`\n**NEW:** `{new}`" for old, new in [("x = 1", "x = 2"), *pairs])
    with FakeProvider(other=[answer]) as provider:
        model = Model(provider.settings(), Meter(Settings().budget(BudgetCaps(), frozenset())), lambda event: None)
        [mutant] = model_mutants(lab, model, lab.tree, ["lib.py"])
    assert (mutant.operator, mutant.function, mutant.line, mutant.new) == ("model", "gap", 2, "return low - high")
