"""Everyday values, for when nothing in the repo suggests better ones."""

from __future__ import annotations

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from .assertions import literal
from .cases import Code, Lambda
from .names import resolve, spelled

WORDS = ["apple", "hello", "world", "name", "box", "city", "a", "b", "c", "x"]
STRINGS = [
    *WORDS[:6],
    *("hello world", "Hello World", "HELLO", "Hello", "hello_world", "helloWorld", "hello-world", "one two three"),
    *(
        "_",
        "-",
        ",",
        "",
        " ",
        "a b",
        "a,b",
        "a.b",
        "a/b",
        "a=1",
        "a\nb",
        "a\n\nb\n",
        " a ",
        "a  b",
        "café",
        "日本",
        "<b>hi</b>",
    ),
    *("0", "1", "42", "-1", "1.5", "1.2.3", "1,2,3", "2020-01-02", "10:20:30", "2020-01-02T10:20:30"),
    *("https://example.org/a?b=1", "user@example.org", "%s", "{}", "%.2f", "(a)", '"a"', "it's"),
]
TEXTS = [
    *("first line\nsecond line\n", "NAME=apple\nCITY=Paris\n", "[server]\nport = 8080\n", "name,age\nAlice,30\n"),
    *('{"name": "apple"}', '{"fruit": {"1": {"name": "apple"}}}', "# comment\n\nname: apple\n", "<p>Hello</p>"),
]
RECORDS = [{"name": "Alice", "age": 30}, {"name": "Bob", "age": 25}, {"apples": 3, "pears": 5}]
FILE_NAMES = ["notes.txt", "data.json", "settings.ini"]
FOLDERS = [("notes.txt",), ("notes.txt", "docs/guide.md"), ("app.py", "notes.txt", ".hidden"), ()]
_BY_NAME: dict[str, list[Any]] = {
    "url|uri|link|href": ["https://example.org/docs?page=2", "http://example.org/"],
    "email": ["alice@example.org"],
    "host|hostname|domain": ["example.org"],
    "path|file|filename": ["docs/notes.txt", "notes.txt"],
    "dir|directory|folder|root": ["docs"],
    "encoding|charset": ["utf-8", "latin-1"],
    "user|username|author": ["alice", "bob"],
    "name|label|title|id": ["fruit", "city"],
    "key|k|attr|field": ["color", "size"],
    "value|val|v|item": ["red", "blue"],
    "default|fallback": ["unknown"],
    "message|msg|error|reason": ["Something went wrong"],
    "text|string|s|content|line|description": ["hello world"],
    "sep|separator|delimiter|delim": [",", "-"],
    "prefix": ["pre_"],
    "suffix": ["_end"],
    "version": ["1.2.3", "2.0.0"],
    "pattern|regex": ["[a-z]+"],
    "locale|lang|language": ["en_US"],
    "year": [2020, 2021],
    "port": [8080],
    "width": [20, 80],
    "timeout|ttl|seconds": [30],
}
CHARACTERS = [*" -_.,:/\\'\"\n\t01aAs+=#&é"]
INTEGERS = [0, 1, 1, 2, 2, 3, 3, 4, 5, 10, 11, 12, 60, 100, -1, -2, 1000, 1234, 10**6]
FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, -1.5, 0.25, 0.1, 1234.5, float("inf"), float("-inf"), float("nan")]
_UTC = '__("datetime:timezone").utc'
_ARGUMENTS = {
    "datetime:date": ["2020, 1, 2", "2020, 2, 29", "2021, 12, 31", "1999, 6, 15"],
    "datetime:datetime": ["2020, 1, 2, 10, 20, 30", "2020, 1, 2", "2021, 12, 31, 23, 59", f"2020, 6, 1, tzinfo={_UTC}"],
    "datetime:time": ["10, 20, 30", "0, 0", "23, 59, 59, 500", f"12, 0, tzinfo={_UTC}"],
    "datetime:timedelta": [
        *("0", "days=1", "days=-1", "days=2", "days=45", "days=400", "days=800", "hours=1", "hours=5"),
        *("seconds=1", "seconds=30", "minutes=1", "minutes=5", "milliseconds=5", "microseconds=5"),
    ],
    "datetime:timezone": ['__("datetime:timedelta")(hours=2)', '__("datetime:timedelta")(hours=-5)'],
    "decimal:Decimal": ['"1.5"', '"0"', '"-2"', '"10"'],
    "fractions:Fraction": ["1, 2", "-3, 4", "2"],
    "uuid:UUID": ['"12345678-1234-4234-8234-123456789abc"'],
    "re:Pattern": ['"a"', '"[a-z]+"', r'r"\d+"', r'r"\s+"'],
    "io:StringIO": ["", '"hello"', r'"one\ntwo\n"'],
    "io:BytesIO": ["", 'b"hello"'],
    "pathlib:Path": ['"docs/notes.txt"', '"notes"'],
    "builtins:bytearray": ['b"hello"'],
    "builtins:slice": ["0, 2", "1, None", "-1, None", "2, 2"],
    "builtins:range": ["3", "0"],
    "builtins:frozenset": ["{1, 2}"],
    "builtins:complex": ["1, 2"],
    "builtins:Exception": ['"failed"'],
    "collections:OrderedDict": ["a=1, b=2"],
    "collections:deque": ["[1, 2]"],
}
_SAME = {"_io": "io", "_datetime": "datetime", "_decimal": "decimal", "pathlib._local": "pathlib"}
FOREIGN = [path for path in _ARGUMENTS if path.startswith(("datetime", "decimal", "re:"))]
LOCK = Code('__("threading:RLock")()', ("lock",))
ITERATORS = [Code(f"iter({items})", ("list", ())) for items in ([1, 2, 3], [1, 2, 1], [])]
TYPES = [Code(name, ("type",)) for name in ("int", "str", "list", "dict", "ValueError")]
PARAMETERS = [(), ("x",), ("x", "y"), ("x", "y", "z"), ("w", "x", "y", "z")]


def _lambdas(count: int, *bodies: str) -> list[Any]:
    return [Lambda(PARAMETERS[count], Code(body, ("any",))) for body in bodies]


def _coroutine_function(name: str, given: str, result: str) -> Code:
    setup = f"async def {name}({given}):\n    return {result}"
    return Code(name, ("callable", len(given.split())), setup)


COROUTINE_FUNCTIONS = [
    _coroutine_function("fetch_answer", "", "42"),
    _coroutine_function("fetch_double", "number", "number * 2"),
    _coroutine_function("fetch_sum", "first, second", "first + second"),
]
CALLABLES: list[list[Any]] = [
    [*(Code(name, ("callable", 0)) for name in ("list", '__("itertools:count")().__next__')), *_lambdas(0, "0")],
    [
        *(Code(name, ("callable", 1)) for name in ("len", "str", "int", "abs", "bool", "str.upper")),
        *_lambdas(1, "x", "x * 2", "x > 1", "x % 2", "None"),
    ],
    _lambdas(2, "x + y", "y", "y * 2", "x < y"),
    _lambdas(3, "z + 1", "z + 60", "y + z", "z"),
    _lambdas(4, "z"),
]


def by_any_name() -> list[Any]:
    return [value for values in _BY_NAME.values() for value in values]


def vocabulary() -> list[str]:
    return [*WORDS, *FILE_NAMES, "abc", str(RECORDS), str(FOLDERS)]


@lru_cache(maxsize=None)
def named(parameter: str) -> list[Any]:
    """What a person would give to a parameter of that name."""
    word = parameter.lower().rstrip("12").rpartition("_")[2]
    for names, values in _BY_NAME.items():
        if re.fullmatch(names, word):
            return values
    return []


@lru_cache(maxsize=None)
def instances(path: str) -> list[Code]:
    """Of a class from outside the repo."""
    module, _, name = path.partition(":")
    known = f"{_SAME.get(module, module)}:{name}"
    head = spelled("re:compile" if known == "re:Pattern" else known)
    texts = [f"{head}({given})" for given in _ARGUMENTS.get(known, ())]
    return [Code(text, ("class", path)) for text in texts]


def drawn(path: str) -> list[Code]:
    """Hypothesis knows many more types, but takes long to import."""
    found: list[Any] = []
    with suppress(Exception):
        hypothesis: Any = __import__("hypothesis")
        quick = {"database": None, "deadline": None, "suppress_health_check": list(hypothesis.HealthCheck)}

        def note(value: Any) -> None:
            found.append(value)

        test = hypothesis.given(hypothesis.strategies.from_type(resolve(path)))(note)
        hypothesis.settings(max_examples=12, derandomize=True, **quick)(test)()
    texts = list(dict.fromkeys(filter(None, map(literal, found))))
    return [Code(text, ("class", path)) for text in texts]
