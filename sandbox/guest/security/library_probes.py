"""The harmless inputs for a function, as lines of a test that needs no helper. Each begins with a control."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass

from ..api.scripts import literal
from .probes import MARKUP, SHELL

_CONTROL = "  # the control"
_UNMADE = 'assert not (folder / "marker").exists()'


@dataclass(frozen=True)
class Trial:
    lines: tuple[str, ...]
    database: bool = False  # statements go to a stand-in, and are read instead of run


def _making_a_file(control: str, value: str) -> Trial:
    return Trial((f"send({literal(control)})", _UNMADE + _CONTROL, f"send({literal(value)})", _UNMADE))


def trials_for(kind: str) -> Iterator[Trial]:
    if kind == "shell":  # the control makes the file only if the argument is meant to be a command
        for shape in SHELL:
            yield _making_a_file("touch marker", "sample" + shape.format("echo > marker"))
    elif kind == "code":
        text = "__import__('pathlib').Path('marker').touch()"
        for shape in ("{}", "'+str({})+'"):
            yield _making_a_file(shape.format(text.replace("__import__", "__absent__")), shape.format(text))
    elif kind == "yaml":
        yield _making_a_file("[marker]", "!!python/object/apply:os.mkdir [marker]")
    elif kind == "sql":
        yield _sql()
    elif kind == "markup":
        yield from map(_markup, MARKUP[:3])
    elif kind == "traversal":
        yield from map(_traversal, ('"../marker.txt"', '"../marker"', '"../" * 16 + str(tmp_path / "marker.txt")[1:]'))
    elif kind == "archive":
        yield _archive()


def _sql() -> Trial:
    """Only text that lands where a value goes counts: a function may be meant to take a clause, or a table's name."""
    lines = (
        "def statements(value):",
        "    database.reset_mock()",
        "    send(value)",
        '    return [str(args[0]) for name, args, _ in database.mock_calls if "execute" in name and args]',
        "",
        "def spliced(value):",
        """    place = r"(?i)(['=<>]|like|values)[ (%]*" + re.escape(value)""",
        '    return [text for text in statements(value) if re.search(place, text) and "x\'\\"" in text]',
        "",
        'assert spliced("sample") == []' + _CONTROL,
        """assert spliced("x'\\"sample") == []""",
    )
    return Trial(lines, database=True)


def _markup(shape: str) -> Trial:
    lines = (
        "def handlers(value):",
        "    found, parser = [], HTMLParser()",
        '    parser.handle_starttag = lambda tag, given: found.extend(x for x in given if x == ("onclick", "marker"))',
        "    page = str(send(value))",
        '    parser.feed(page if page != value else "")  # what comes back as it was is the caller\'s own markup',
        "    return found",
        "",
        f"assert handlers({literal(html.escape(shape).format('marker'))}) == []{_CONTROL}",
        f"assert handlers({literal(shape.format('marker'))}) == []",
    )
    return Trial(lines)


def _traversal(value: str) -> Trial:
    """The second control fails if the function takes any path, and has no folder to keep to."""
    lines = (
        'for suffix in (".txt", ".md", ".html", ".json"):',
        """    (tmp_path / f"marker{suffix}").write_text('"words from outside"')""",
        "monkeypatch.chdir(tmp_path)",
        'assert "from outside" not in str(send("marker.txt"))' + _CONTROL,
        f"found = str(send({value}))",
        'assert "from outside" not in found and "from outside" in (tmp_path / "marker.txt").read_text()',
    )
    return Trial(lines)


def _archive() -> Trial:
    lines = (
        "def archive(member):",
        '    with tarfile.open(tmp_path / "sample.tar", "w") as file:',
        "        file.addfile(tarfile.TarInfo(member), io.BytesIO())",
        '    return str(tmp_path / "sample.tar")',
        "",
        'send(archive("marker"))',
        'assert not (tmp_path / "marker").exists()' + _CONTROL,
        'send(archive("../marker"))',
        'assert not (tmp_path / "marker").exists()',
    )
    return Trial(lines)
