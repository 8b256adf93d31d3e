"""Finds the names and wordings that a fix brings and its red tests already use."""

import ast
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from ....policies.evidence import Evidence
from ....policies.gates.details import Detail, Details
from ....policies.gates.results import family
from ....sandbox.git.workspace import Workspace
from ...code.source import Source
from ...code.syntax import Definition, functions_of
from ..project import Project

_FEWEST_WORDS = 2  # one word is a value, and not a message


def details(project: Project, evidence: Evidence) -> Details:
    if evidence.red_tree is None:
        return Details(tree=evidence.tree)
    workspace = project.workspace
    paths = [change.path for change in evidence.changes if change.kind == "source" and change.path.endswith(".py")]
    old = _nodes(workspace, evidence.red_tree, paths)
    new = _nodes(workspace, evidence.tree, paths)
    new_names = _defined(new) - _defined(old)
    old_strings = _strings(old)
    new_strings = _strings(new) - old_strings

    shared: list[Detail] = []
    for test in dict.fromkeys(map(family, evidence.frozen_tests)):
        module = Source.of_test(workspace, evidence.tree, test).module
        function = functions_of(module).get(test.partition("::")[2])
        if function is None:
            continue
        nodes = list(ast.walk(function))
        own_names = _defined(list(ast.walk(module)))
        for name in sorted((_looked_up(nodes) & new_names) - own_names):
            shared.append(Detail(test=test, kind="name", text=name))
        for phrase in sorted(set(_phrases(_strings(nodes), new_strings))):
            # A search of the text would miss a message that is written over two lines.
            if not any(phrase in string for string in old_strings):
                shared.append(Detail(test=test, kind="wording", text=phrase))
    novel = [detail for detail in shared if not workspace.grep(workspace.base_tree, detail.text)]
    return Details(tree=evidence.tree, shared=tuple(novel))


def _nodes(workspace: Workspace, tree: str, paths: Sequence[str]) -> list[ast.AST]:
    nodes: list[ast.AST] = []
    for path in paths:
        nodes += ast.walk(Source.read(workspace, tree, path).module)
    return nodes


def _defined(nodes: Sequence[ast.AST]) -> set[str]:
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
    # Python itself names the special methods.
    return {name for name in names if not (name.startswith("__") and name.endswith("__"))}


def _looked_up(nodes: Sequence[ast.AST]) -> set[str]:
    """The names that a test asks of other code."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Attribute):
            names.add(node.attr)
        elif isinstance(node, ast.alias):
            names.add(node.name)
        elif isinstance(node, ast.keyword) and node.arg:
            names.add(node.arg)
    return names


def _strings(nodes: Sequence[ast.AST]) -> set[str]:
    """Without docstrings and the messages of `assert`."""
    prose: set[ast.AST] = set()
    strings: set[str] = set()
    for node in nodes:  # a parent comes before its children
        if isinstance(node, ast.Expr):
            prose.add(node.value)
        elif isinstance(node, ast.Assert) and node.msg:
            prose.add(node.msg)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose:
            strings.add(node.value)
    return strings


def _phrases(of_test: set[str], of_fix: set[str]) -> Iterator[str]:
    """The longest run of words that each pair of strings has in common."""
    for literal in of_test:
        words = _words(literal)
        for string in of_fix:
            match = SequenceMatcher(None, words, _words(string), autojunk=False).find_longest_match()
            common = words[match.a : match.a + match.size]
            if sum(word.isalpha() for word in common) >= _FEWEST_WORDS:
                yield " ".join(common)


def _words(string: str) -> list[str]:
    return string.strip(".:!^$ ").split()
