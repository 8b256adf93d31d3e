"""A generated module of tests, taken apart so that its test can be moved to another file."""

import ast
import builtins
from dataclasses import dataclass
from functools import cached_property

from ..code.assertions import assertion_of, expected_error_of
from ..code.imports import one_to_a_name
from ..code.source import Source
from ..code.syntax import Definition, Function, Import, after_docstring, bound_name


@dataclass(frozen=True)
class Generated:
    source: Source

    @cached_property
    def holders(self) -> list[Definition]:
        """The top-level definitions that are tests or have tests."""
        return [node for node in self.source.module.body if isinstance(node, Definition) and tests_in(node)]

    @cached_property
    def helpers(self) -> list[ast.stmt]:
        body = after_docstring(self.source.module)
        return [node for node in body if not isinstance(node, Import) and node not in self.holders]

    @cached_property
    def imports(self) -> list[Import]:
        """One to a name. A `*` is spelled out, since in another file it would replace names of that file."""
        statements = [node for node in self.source.module.body if isinstance(node, Import)]
        found = [one for statement in statements for one in one_to_a_name(statement)]
        stars = [node for node in found if node.names[0].name == "*"]
        if len(stars) != 1 or not isinstance(stars[0], ast.ImportFrom):
            return found
        found.remove(stars[0])
        for name in sorted(free_names(self.source.module) - set(dir(builtins))):
            found.append(ast.ImportFrom(stars[0].module, [ast.alias(name)], stars[0].level))
        return found

    @property
    def can_move(self) -> bool:
        """Other statements would act on a whole file when it is imported, and a late import may rely on them."""
        body = self.source.module.body
        is_plain = all(map(_only_binds, self.helpers))
        has_star = any(node.names[0].name == "*" for node in self.imports)
        first_helper = min((node.lineno for node in self.helpers), default=len(self.source.text))
        is_late = any(isinstance(node, Import) and node.lineno > first_helper for node in body)
        return len(self.holders) == 1 and is_plain and not has_star and not is_late

    @cached_property
    def test(self) -> Function | None:
        """The one test, if it can do without the class that it is in."""
        holder = self.holders[0]
        if isinstance(holder, Function):
            return holder
        members = after_docstring(holder)
        is_bare = not holder.decorator_list and len(members) == 1
        return members[0] if is_bare and isinstance(members[0], Function) else None

    @cached_property
    def bases(self) -> set[str]:
        holder = self.holders[0]
        return bases_of(self.source, holder) if isinstance(holder, ast.ClassDef) else set()

    @property
    def steps(self) -> list[ast.stmt]:
        return steps_of(self.test) if self.test else []

    def checks_from(self, step: int) -> bool:
        """Whether the test checks anything in this statement of its body, or in a later one."""
        statements = self.steps[step:] if self.test else self.holders
        nodes = [node for statement in statements for node in ast.walk(statement)]
        return any(assertion_of(node) or expected_error_of(node) for node in nodes)


def steps_of(test: Function) -> list[ast.stmt]:
    """Imports are not counted, since a move may put one inside the test."""
    return [node for node in test.body if not isinstance(node, Import)]


def tests_in(node: ast.stmt) -> list[Function]:
    members = node.body if isinstance(node, ast.ClassDef) else [node]
    return [member for member in members if isinstance(member, Function) and member.name.startswith("test")]


def bases_of(source: Source, holder: ast.ClassDef) -> set[str]:
    """By their dotted names, whichever way the file imports them."""
    found: set[str] = set()
    for base in holder.bases:
        first, dot, rest = ast.unparse(base).partition(".")
        found.add(source.imports.get(first, first) + dot + rest)
    return found - {"object"}


def names_bound_by(statement: ast.AST) -> set[str]:
    """In the scope that the statement is in."""
    if isinstance(statement, Definition):
        return {statement.name}
    if isinstance(statement, Import):
        return {bound_name(alias) for alias in statement.names}
    if isinstance(statement, ast.Name):
        return {statement.id} if isinstance(statement.ctx, ast.Store) else set()
    return {name for child in ast.iter_child_nodes(statement) for name in names_bound_by(child)}


def free_names(module: ast.Module) -> set[str]:
    """Those that the module uses and does not bind: builtins, what a `*` brings, and mistakes."""
    free: set[str] = set()
    for statement in module.body:
        for part in statement.body + statement.bases if isinstance(statement, ast.ClassDef) else [statement]:
            nodes = list(ast.walk(part))
            local = {node.arg for node in nodes if isinstance(node, ast.arg)}
            local |= {node.name for node in nodes if isinstance(node, ast.ExceptHandler) and node.name}
            for node in nodes:
                if isinstance(node, Definition | Import | ast.Name):
                    local |= names_bound_by(node)
            free |= {node.id for node in nodes if isinstance(node, ast.Name)} - local
    return free - names_bound_by(module)


def _only_binds(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Assign):
        return not any(isinstance(target, ast.Attribute | ast.Subscript) for target in statement.targets)
    return isinstance(statement, Definition)
