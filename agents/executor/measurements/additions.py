"""Whether a new version of a test file has only gained tests, so that its old ones mean what they did."""

import ast

from ...code.imports import one_to_a_name
from ...code.syntax import Import, bound_name


def only_adds_tests(old: list[ast.stmt], new: list[ast.stmt]) -> bool:
    """Of a module's or a class's body. Imports, tests and classes may be new, if they take over no old name."""
    old_imports, new_imports = _imports_in(old), _imports_in(new)
    if not old_imports <= new_imports:
        return False
    used = {node.id for statement in old for node in ast.walk(statement) if isinstance(node, ast.Name)}
    if any(name in used for name, _ in new_imports - old_imports):
        return False
    waiting = [statement for statement in old if not isinstance(statement, Import)]
    taken = used | {getattr(statement, "name", "") for statement in old}
    bases = {ast.unparse(base) for node in new if isinstance(node, ast.ClassDef) for base in node.bases}
    for statement in new:
        if waiting and _is_kept(waiting[0], statement):
            kept = waiting.pop(0)
            if isinstance(kept, ast.ClassDef) and kept.name in bases and ast.dump(kept) != ast.dump(statement):
                return False  # its subclasses gain the tests too
        elif not isinstance(statement, Import):
            name: str = getattr(statement, "name", "")
            if name in taken or not (isinstance(statement, ast.ClassDef) or name.startswith("test")):
                return False
    return not waiting


def _is_kept(old: ast.stmt, new: ast.stmt) -> bool:
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        headers = [
            (each.name, *map(ast.dump, [*each.bases, *each.keywords, *each.decorator_list])) for each in (old, new)
        ]
        return headers[0] == headers[1] and only_adds_tests(old.body, new.body)
    return ast.dump(old) == ast.dump(new)


def _imports_in(body: list[ast.stmt]) -> set[tuple[str, str]]:
    """Each name, with the statement that binds it."""
    statements = [one for node in body if isinstance(node, Import) for one in one_to_a_name(node)]
    return {(bound_name(statement.names[0]), ast.unparse(statement)) for statement in statements}
