"""Adds tests to a file by its syntax tree, so that they land in the class and leave every other line alone."""

import ast

from ..llm.tools.files import Definition, TextFile, definitions, span, split_lines
from ..llm.tools.tool import ToolError
from .codebase import parse

_Import = ast.Import | ast.ImportFrom


def insert_tests(file: TextFile, code: str, inside: str) -> tuple[str, list[str]]:
    """The file's new text, and what was added, as the ends of node ids."""
    tree = parse(file.text)
    if tree is None:
        raise ToolError("That file does not parse as Python. Use replace.")
    classes = {name: node for name, node in definitions(tree) if isinstance(node, ast.ClassDef)}
    inside = inside.replace("::", ".")
    imports, body, added = _split(code.replace("\r\n", "\n"))
    if inside not in classes and (inside or any(map(_takes_self, added))):
        raise ToolError(f"A method needs `inside` to name one of the file's classes: {', '.join(classes) or 'none'}.")
    owner = classes[inside] if inside else tree
    if taken := {node.name for node in added} & {name for name, _ in definitions(owner)}:
        raise ToolError(f"{', '.join(sorted(taken))} is already there. Choose another name, or use replace.")
    lines = file.lines
    if lines and not lines[-1].endswith(("\n", "\r")):
        lines[-1] += file.with_own_line_ends("\n")
    if inside:
        indent = _indent(lines[span(owner.body[0])[0] - 1])
        addition = "\n" + _shifted(body, "", indent)
    else:
        addition = "\n\n" + body
    lines.insert(_end(owner, lines), file.with_own_line_ends(addition))
    present = {ast.unparse(node) for node in tree.body if isinstance(node, _Import)}
    needed = "".join(f"{statement}\n" for statement in imports if statement not in present)
    lines.insert(_after_imports(tree), file.with_own_line_ends(needed))
    text = "".join(lines)
    names = [f"{inside}.{node.name}".lstrip(".") for node in added]
    result = parse(text)
    if result is None or not set(names) <= {name for name, _ in definitions(result)}:
        raise ToolError("The code does not fit there as it is indented. Use replace.")
    return text, [name.replace(".", "::") for name in names]


def _split(code: str) -> tuple[list[str], str, list[Definition]]:
    """The leading imports, the rest moved to the left margin, and its definitions."""
    lines, imports = split_lines(code.rstrip() + "\n"), list[str]()
    # Imports may stand at the margin above an indented method, so they are taken off before the rest is parsed.
    while size := _leading_import(lines):
        imports += [ast.unparse(node) for node in ast.parse("".join(lines[:size]).lstrip()).body]
        del lines[:size]
    rest = "".join(lines).strip("\n") + "\n"
    body = _shifted(rest, _indent(next((line for line in lines if line.strip()), "")), "")
    tree = parse(body)
    if tree is None or not (added := [node for node in tree.body if isinstance(node, Definition)]):
        raise ToolError("`code` must be valid Python that defines at least one whole function or class.")
    return imports, body, added


def _leading_import(lines: list[str]) -> int:
    if "".join(lines).lstrip().startswith(("import ", "from ")):
        for size in range(1, len(lines) + 1):
            if (tree := parse("".join(lines[:size]).lstrip())) and tree.body:
                return size
    return 0


def _shifted(code: str, old: str, new: str) -> str:
    """Change the margin, except inside strings, whose value would change."""
    tree = parse(("if 1:\n" if old else "\n") + code)
    strings = (node for node in (ast.walk(tree) if tree else ()) if isinstance(node, ast.Constant | ast.JoinedStr))
    inner = {number for node in strings for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
    return "".join(
        line if number in inner or not line.strip() else new + line.removeprefix(old)
        for number, line in enumerate(split_lines(code), 2)
    )


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _takes_self(node: Definition) -> bool:
    return not isinstance(node, ast.ClassDef) and [argument.arg for argument in node.args.args[:1]] == ["self"]


def _end(owner: ast.Module | ast.ClassDef, lines: list[str]) -> int:
    """After the last statement and its trailing comments, but before `if __name__ == "__main__"`."""
    kept = [node for node in owner.body if not (isinstance(node, ast.If) and "__main__" in ast.unparse(node.test))]
    if not kept:
        return len(lines)
    end = span(kept[-1])[1]
    for number, line in enumerate(lines[end:], start=end + 1):
        if _indent(line) and line.lstrip().startswith("#"):
            end = number
        elif line.strip():
            break
    return end


def _after_imports(tree: ast.Module) -> int:
    end = span(tree.body[0])[1] if ast.get_docstring(tree) is not None else 0
    for node in tree.body:
        if isinstance(node, Definition):
            return end or span(node)[0] - 1
        if isinstance(node, _Import):
            end = span(node)[1]
    return end
