"""Writes the lines that the search recorded as the body of a test, for pytest or unittest."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ....sandbox.guest.unit.request import ENTERS, SETS_ARGV, Line, plain, slot, with_code
from .layout import STRING

Style = Literal["pytest", "unittest"]
_FILE = re.compile(rf"\(tmp_path / ({STRING})\)(?=\.)|tmp_path / ({STRING})")
_SUSPENDS = re.compile(r"\bawait |\basync (for|with) ")
_LOOKUP = re.compile(r"(v\d+) = (v\d+(?:\.\w+|\[[^][]*\])+(?:\([^()]{0,40}\))?)")
_MADE = re.compile(r"(v\d+) = (__\(.{0,90}[\w)])")
_DOUBLE_BRACKETS = re.compile(r"(?<=\w)\(\((v\d+[\w.]* [<>=!]=? [^(),]*)\)\)")
_ONLY_AWAIT = re.compile(r"(v\d+ = )?await (.*)", re.S)
_OWN_FOLDER = [
    'tmp_path = __("pathlib:Path")(__("tempfile:mkdtemp")())',
    'self.addCleanup(__("shutil:rmtree"), tmp_path)',
]


def body_of(lines: Sequence[Line], style: Style) -> list[str]:
    lines = _inlined(lines)
    waiting = [line for line in lines if _SUSPENDS.search(_without_strings(line.get("code", "")))]
    whole = _ONLY_AWAIT.fullmatch(waiting[0].get("code", "")) if len(waiting) == 1 else None
    if whole and not ENTERS.fullmatch(whole[0]):
        run = f'{whole[1] or ""}__("asyncio:run")({whole[2]})'
        lines = [with_code(line, run) if line is waiting[0] else line for line in lines]
        waiting = []
    body = _block(lines, style)
    if waiting:
        body = ["async def scenario():", *indented(body), "", '__("asyncio:run")(scenario())']
    body = _with_named_files(body)
    if style == "unittest" and "tmp_path" in fixtures_of(body):
        return [*_OWN_FOLDER, *body]
    return body


def _inlined(lines: Sequence[Line]) -> list[Line]:
    """Without variables for what is looked up, or asked of an object, only to be used once in the next line."""
    kept: list[Line] = []
    for at, line in enumerate(lines):
        previous = kept[-1].get("code", "") if kept and "warns" not in kept[-1] else ""
        step = _LOOKUP.fullmatch(previous)
        made = _MADE.fullmatch(previous)
        if made and re.match(rf"v\d+ = {made[1]}\.", line.get("code", "")):  # a chain, as in `every().day`
            step = made
        name = re.compile(rf"\b{step[1]}\b") if step else None
        code = line.get("code", "")
        uses = sum(len(name.findall(each.get("code", ""))) for each in lines[at:]) if name else 0
        is_simple = line.get("check") != "raises" and not code.startswith("del ") and len(code) < 90
        if step and name and uses == 1 and name.search(_without_strings(code)) and is_simple:
            before, after = name.split(code)
            kept[-1] = with_code(line, before + step[2] + after)
        else:
            kept.append(line)
    return [with_code(line, _DOUBLE_BRACKETS.sub(r"(\1)", line.get("code", ""))) for line in kept]


def fixtures_of(body: Sequence[str]) -> list[str]:
    code = _without_strings("\n".join(body))
    return [name for name in ("tmp_path", "monkeypatch", "capsys") if re.search(rf"(?<![\w.]){name}\b", code)]


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" if line else "" for line in lines]


def _without_strings(code: str) -> str:
    return re.sub(STRING, "", code)


def _with_named_files(body: list[str]) -> list[str]:
    """A file that is used more than once gets a variable."""
    uses = Counter(found[1] or found[2] for line in body for found in _FILE.finditer(line))
    repeated = [name for name, count in uses.items() if count > 1]
    variables = dict(zip(repeated, ("path", "other_path"), strict=False))
    named = [_FILE.sub(lambda found: variables.get(found[1] or found[2], found[0]), line) for line in body]
    return [*(f"{variable} = tmp_path / {name}" for name, variable in variables.items()), *named]


def _block(lines: Sequence[Line], style: Style) -> list[str]:
    body: list[str] = []
    for index, line in enumerate(lines):
        entered = ENTERS.fullmatch(line.get("code", ""))
        if entered and "check" not in line:
            return [*body, _with(entered), *indented(_block(lines[index + 1 :], style) or ["pass"])]
        statements = _statements(line, style)
        if warns := line.get("warns"):
            warning = f"with pytest.warns({warns}):" if style == "pytest" else f"with self.assertWarns({warns}):"
            statements = [warning, *indented(statements)]
        if style == "unittest" and any(each.get("check") == "prints" for each in lines[index + 1 : index + 2]):
            capture = 'with __("contextlib:redirect_stdout")(__("io:StringIO")()) as output:'
            body, statements = [], [capture, *indented([*body, *statements])]
        body += statements
    return body


def _with(entered: re.Match[str]) -> str:
    opening = "async with" if entered[2] else "with"
    return f"{opening} {entered[3]} as {entered[1]}:" if entered[1] else f"{opening} {entered[3]}:"


def _statements(line: Line, style: Style) -> list[str]:
    code, check, expected = line.get("code", ""), line.get("check", ""), line.get("expected", "")
    code = re.sub(r"^list\((iter|reversed)\((v\d+)\)\)$", lambda m: f"list({m[2]})" if m[1] == "iter" else m[0], code)
    classic = style == "unittest"
    bare = code[1:-1] if re.fullmatch(r"\((hash.*|v\d+ [<>=!]=? .*|.* in v\d+)\)", code, re.S) else code
    if check == "raises":
        return _raises(line, code, bare, classic=classic)
    if code.startswith(SETS_ARGV):
        words = f'["prog", {code.removeprefix(SETS_ARGV)[1:]}'.replace('"prog", ]', '"prog"]')
        if classic:
            return [
                f'patcher = __("unittest.mock:patch")("sys.argv", {words})',
                "patcher.start()",
                "self.addCleanup(patcher.stop)",
            ]
        return [f'monkeypatch.setattr("sys.argv", {words})']
    if not check:
        return (
            [*code.split("\n"), ""] if "\n" in code else [re.sub(r"^(v\d+ = )\((v\d+ [<>=!]=? .*)\)$", r"\1\2", bare)]
        )
    if check == "prints":
        code = bare = "output.getvalue()" if classic else "capsys.readouterr().out"
        check = "=="
    if check == "approx" and classic and plain(expected)[0] not in "[(":
        return [f"self.assertAlmostEqual({bare}, {expected}, delta=abs({expected}) * 1e-6)"]
    forms = {
        "==": (f"assert {code} == {expected}", f"self.assertEqual({bare}, {expected})"),
        "is": (f"assert {code} is {expected}", f"self.assertIs({bare}, {expected})"),
        "approx": (f'assert {code} == __("pytest:approx")({expected})',) * 2,
        "nan": (f'assert __("math:isnan")({bare})', f'self.assertTrue(__("math:isnan")({bare}))'),
        "isinstance": (f"assert isinstance({bare}, {expected})", f"self.assertIsInstance({bare}, {expected})"),
    }
    for_pytest, for_unittest = forms[check]
    return [for_unittest if classic else for_pytest]


def _raises(line: Line, code: str, bare: str, *, classic: bool) -> list[str]:
    expected = line.get("expected", "")
    message = slot("message", f'"{line.get("message")}"') if line.get("message") else ""
    if classic:
        opening = f"self.assertRaisesRegex({expected}, {message})" if message else f"self.assertRaises({expected})"
    else:
        opening = f"pytest.raises({expected}, match={message})" if message else f"pytest.raises({expected})"
    if entered := ENTERS.fullmatch(code):
        return [f"with {opening}:", *indented([_with(entered), "    pass"])]
    unused = bare != code or (re.fullmatch(r"v\d+(\.\w+|\[.*\])", code, re.S) and "] = " not in code)
    return [f"with {opening}:", f"    _ = {bare}" if unused else f"    {bare}"]
