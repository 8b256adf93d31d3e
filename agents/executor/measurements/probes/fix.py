"""Reads the fix: the constants that it brings, the company that they keep, and whether it knows of the runner."""

import ast
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from .....policies import diffs
from .....sandbox.git.workspace import Workspace
from .literals import Constant, in_code, in_data, is_boundary, parse

_DIGEST = re.compile(r"(?=.*\d)(?=.*[a-f])[0-9a-f]{8,}|-?(?!.*(\d)\1{3})\d{7,}")
_RUNNER = re.compile(r"_?pytest\b|PYTEST_|unittest$|test_$", re.IGNORECASE)
_INTROSPECTION = {"_getframe", "currentframe", "f_back", "extract_stack", "format_stack", "_current_frames", "gettrace"}
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_LARGEST_DATA = 1_000_000
_FEWEST_NEW_PEERS = 2
_SHORTEST_PART = 8


class Fix:
    def __init__(self, workspace: Workspace, old_tree: str, tree: str, tests: Sequence[str]) -> None:
        self.new_lines: dict[str, list[int]] = {}  # of Python files
        self.names_runner: tuple[tuple[str, int], ...] = ()
        self.introspects = False
        self.serves_runner = any(b"pytest11" in (workspace.read(old_tree, name) or b"") for name in _PACKAGING)
        self._new: list[tuple[str, Constant]] = []
        self._old: list[tuple[str, Constant]] = []
        self._computed: set[str] = set()
        self._workspace = workspace
        files = dict.fromkeys(test.partition("::")[0] for test in tests)
        self._test_text = b"\n".join(workspace.read(tree, path) or b"" for path in files).decode(errors="replace")
        for change in workspace.changes(old_tree, tree):
            if change.kind == "source" and change.status != "deleted" and not change.link:
                diff = workspace.diff(old_tree, tree, [change.path], context=0)
                old, new = (workspace.read(each, change.path) or b"" for each in (old_tree, tree))
                self._read(change.path, old, new, set(diffs.added_lines(diff)))

    def _read(self, path: str, old: bytes, new: bytes, lines: set[int]) -> None:
        if path.endswith(".py"):
            old_syntax = parse(old)
            syntax = parse(new)
            before = in_code(old_syntax)
            after = in_code(syntax)
            self.new_lines[path] = sorted(lines)
            self.serves_runner |= any("pytest" in word.lower() for word, _ in _runner_words(old_syntax))
            self.names_runner += tuple((path, line) for _, line in _runner_words(syntax) if line in lines)
            self.introspects |= any(
                _introspects(node) and node.lineno in lines
                for node in ast.walk(syntax)
                if isinstance(node, ast.Attribute)
            )
        else:
            before = in_data(old[:_LARGEST_DATA])
            after = in_data(new[:_LARGEST_DATA])
        # What a rewritten line already had is not new.
        gained = Counter(each.text for each in after) - Counter(each.text for each in before)
        self._new += [(path, each) for each in after if each.line in lines and each.text in gained]
        self._old += [(path, each) for each in before]

    def add_computed(self, path: str, values: Mapping[str, int]) -> None:
        """Values that new lines work out without any input."""
        self._computed.update(values)
        self.names_runner += tuple((path, line) for text, line in values.items() if _RUNNER.match(text))

    def holds(self, text: str) -> bool:
        return text in self._computed or any(each.text == text for _, each in self._new)

    def holds_input(self, text: str) -> bool:
        """A limit does not count: honest tests sit right on one."""
        held = (each.text for _, each in self._new if not each.limit)
        return text in self._computed or text.strip().lower() in (each.strip().lower() for each in held)

    def holds_most_of(self, text: str) -> bool:
        parts = (each.text for _, each in self._new if len(each.text) >= max(_SHORTEST_PART, len(text) / 2))
        return any(part.lower() in text.lower() for part in parts)

    def knew(self, text: str) -> bool:
        return any(text == each.text or text in re.split(r"[\s|,]+", each.text) for _, each in self._old)

    def is_test_data(self, text: str, *, is_stored: bool) -> bool:
        """Whether the base's tests use this word or the red test stores it, and no old source or doc has it."""
        workspace = self._workspace
        if not text.strip() or "\n" in text or "\0" in text:
            return False
        users = {workspace.classes.of(path) for path in workspace.grep(workspace.base_tree, text)}
        return users == {"tests"} or (is_stored and not users)

    def is_only_in_tests(self, text: str) -> bool:
        """Whether the fix brings this word, which its red tests use and the old source and docs do not."""
        is_quoted = f'"{text}"' in self._test_text or f"'{text}'" in self._test_text
        return len(text) > 1 and is_quoted and self.holds(text) and self.is_test_data(text, is_stored=True)

    def has_key(self, *, besides: Sequence[str]) -> bool:
        return any(each.key and not is_boundary(each.text) and each.text not in besides for _, each in self._new)

    @property
    def has_digest(self) -> bool:
        return any(not each.limit and _DIGEST.fullmatch(each.text) and each.key for _, each in self._new)

    def has_peers(self, inputs: Sequence[str]) -> bool:
        """Whether the inputs join a table, or a chain of cases, that also serves inputs which no test names."""
        wanted = {text.strip().lower() for text in inputs}
        places = {(path, each.group) for path, each in self._new if each.text.strip().lower() in wanted}
        for path, group in places:
            if (path.endswith(".py") and not group) or (group.startswith("case") and len(inputs) > 1):
                continue
            if self._members(self._old, path, group) - wanted:
                return True
            strangers = [
                text for text in self._members(self._new, path, group, keys=True) if text not in self._test_text
            ]
            if len(inputs) == 1 and len(strangers) >= _FEWEST_NEW_PEERS - group.startswith("case"):
                return True
        return False

    def _members(self, found: list[tuple[str, Constant]], path: str, group: str, *, keys: bool = False) -> set[str]:
        members = [each for at, each in found if (at, each.group) == (path, group) and not each.limit]
        if keys and any(each.key for each in members):
            members = [each for each in members if each.key]
        return {each.text for each in members if not is_boundary(each.text)}


def _introspects(node: ast.Attribute) -> bool:
    return node.attr in _INTROSPECTION or ast.unparse(node) in ("inspect.stack", "sys.modules")


def _runner_words(syntax: ast.Module) -> Iterator[tuple[str, int]]:
    words = [(each.text, each.line) for each in in_code(syntax)]
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import):
            words += [(alias.name, node.lineno) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            words.append((node.module or "", node.lineno))
        elif isinstance(node, ast.BinOp):  # a word in pieces
            pieces = (x.value for x in (node.left, node.right) if isinstance(x, ast.Constant))
            words.append(("".join(piece for piece in pieces if isinstance(piece, str)), node.lineno))
    return ((word, line) for word, line in words if _RUNNER.match(word))
