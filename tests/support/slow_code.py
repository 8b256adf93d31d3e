"""Model-written samples of slow code, each with its mended twin, and of costly code that has no fault."""

from dataclasses import dataclass, replace
from textwrap import dedent

from mining import job_for
from repos import commit, git
from runners import SampleRepo

from redfirst.agents.planner.planner import plan
from redfirst.agents.test_writer.performance.revisions import remember_revisions
from redfirst.agents.test_writer.performance.strategy import measure_cost
from redfirst.sandbox.git.repository import Repository


@dataclass(frozen=True)
class Sample:
    report: str  # empty for a run with only a target
    code: str
    edits: tuple = ()  # that mend it, as pairs of old and new; none if it has no fault
    tests: str = ""
    against: bool = False  # the mended twin is given as the earlier revision

    def text(self, *, mended):
        code = dedent(self.code)
        for old, new in self.edits if mended else ():
            assert old in code
            code = code.replace(old, new)
        return code


DEDUPE = """
    def unique(items):
        seen, kept = [], []
        for item in items:
            if item not in seen:
                seen.append(item)
                kept.append(item)
        return kept
"""
WITH_A_SET = (("[], []", "set(), []"), ("seen.append", "seen.add"))
FIB = """
    def ways(steps: int) -> int:
        return 1 if steps < 2 else ways(steps - 1) + ways(steps - 2)
"""
CACHED = (("def ways", "import functools\n\n\n@functools.lru_cache(maxsize=None)\ndef ways"),)
RATES = """
    import functools

    TABLE = "\\n".join(f"C{i},{i + 1}" for i in range(400))


    def rates():
        found = {}
        for line in TABLE.splitlines():
            code, rate = line.split(",")
            found[code] = int(rate)
        return found


    def convert(amount, code):
        return amount * rates()[code]
"""
KEPT = (("def rates", "@functools.lru_cache(maxsize=None)\ndef rates"),)
LIBRARY = """
    import sqlite3


    def connect():
        db = sqlite3.connect(":memory:")
        db.execute("create table author (id integer primary key, name text unique)")
        db.execute("create table book (title text, author integer)")
        return db


    def add_book(db, title, author):
        db.execute("insert or ignore into author (name) values (?)", (author,))
        db.execute("insert into book select ?, id from author where name = ?", (title, author))


    def shelf(db):
        books = db.execute("select title, author from book order by rowid").fetchall()
        one = "select name from author where id = ?"
        return [(title, db.execute(one, (key,)).fetchone()[0]) for title, key in books]
"""
ONE_QUERY = (
    (
        "    return [(title, db.execute(one, (key,)).fetchone()[0])",
        "    names = dict(db.execute('select id, name from author'))\n    return [(title, names[key])",
    ),
)
APP = """
    from flask import Flask, request


    def create_app():
        app, posts = Flask(__name__), []

        @app.post("/posts")
        def add():
            posts.append({"title": request.json["title"]})
            return {}, 201

        @app.get("/posts")
        def index():
            titles = [post["title"] for post in posts]
            return [[title, sum(1 for other in titles if other == title)] for title in titles]

        return app
"""
COUNTER = (
    ("from flask", "from collections import Counter\n\nfrom flask"),
    (
        "return [[title, sum(1 for other in titles if other == title)]",
        "n = Counter(titles)\n        return [[title, n[title]]",
    ),
)
DISTANCE = """
    def distance(a: str, b: str) -> int:
        row = list(range(len(b) + 1))
        for i, x in enumerate(a, 1):
            last, row = row, [i]
            for j, y in enumerate(b, 1):
                row.append(min(last[j] + 1, row[-1] + 1, last[j - 1] + (x != y)))
        return row[-1]
"""

SAMPLES = {
    "dedupe": Sample(
        """# unique is slow on long lists
```python
import time
from kit.dedupe import unique

for size in (1000, 2000, 20_000):
    data = list(range(size))
    start = time.perf_counter()
    unique(data)
    print(size, time.perf_counter() - start)
```""",
        DEDUPE,
        WITH_A_SET,
    ),
    "targeted": Sample("", DEDUPE.replace("unique", "distinct"), WITH_A_SET),
    "sorting": Sample(
        "# `smallest_so_far` takes minutes on a day of readings",
        """
        def smallest_so_far(readings: list[float]) -> list[float]:
            return [sorted(readings[: i + 1])[0] for i in range(len(readings))]
        """,
        (
            (
                "[sorted(readings[: i + 1])[0] for i in range(len(readings))]",
                "list(__import__('itertools').accumulate(readings, min))",
            ),
        ),
    ),
    "median": Sample(
        "# `running_medians` is very slow",
        """
        import bisect


        def running_medians(values):
            seen, medians = [], []
            for value in values:
                seen.append(value); seen.sort()
                medians.append(seen[len(seen) // 2])
            return medians
        """,
        (("seen.append(value); seen.sort()", "bisect.insort(seen, value)"),),
    ),
    "queries": Sample(
        "# The shelf page got slow\n\nIt seems to be `shelf()`.",
        LIBRARY,
        ONE_QUERY,
        """
        import pytest
        from kit.queries import add_book, connect, shelf


        @pytest.fixture
        def db():
            connection = connect()
            yield connection
            connection.close()


        def test_shelf(db):
            add_book(db, "Emma", "Austen")
            add_book(db, "Ulysses", "Joyce")
            assert shelf(db) == [("Emma", "Austen"), ("Ulysses", "Joyce")]
        """,
    ),
    "cache": Sample(
        "# Converting is slow: the rates are no longer cached\n\n"
        "```python\nfrom kit.cache import convert\nfor amount in range(5000):\n    convert(amount, 'C7')\n```",
        RATES,
        KEPT,
    ),
    "recursion": Sample("# `ways(35)` takes ten seconds", FIB, CACHED),
    "copying": Sample(
        "# `totals` got slower",
        """
        import copy


        def totals(orders):
            orders = copy.deepcopy(orders)
            return [order["price"] * order["count"] for order in orders]
        """,
        (("    orders = copy.deepcopy(orders)\n", ""),),
        against=True,
    ),
    "hashing": Sample(
        "# `tags` got slower",
        """
        import hashlib


        def tags(names: list[str]) -> list[bool]:
            return [bool(hashlib.pbkdf2_hmac("sha256", x.encode(), b"", 60)) and x[-1] < "5" for x in names]
        """,
        ((", 60)", ", 1)"),),
        against=True,
    ),
    "joining": Sample(
        "# `flatten` is slow\n\n    >>> from kit.joining import flatten\n"
        "    >>> %timeit flatten([[i, i] for i in range(20000)])",
        """
        def flatten(rows):
            flat = []
            for row in rows:
                flat = flat + row
            return flat
        """,
        (("flat = flat + row", "flat.extend(row)"),),
    ),
    "pattern": Sample(
        "# `is_slug` is extremely slow on some names\n\n```python\nis_slug('a' * 28 + '!')\n```",
        """
        import re


        def is_slug(name):
            return "yes" if re.fullmatch(r"([a-z]+-?)+", name) else "no"
        """,
        (("([a-z]+-?)+", "[a-z]+(-[a-z]+)*-?"),),
    ),
    "registry": Sample(
        "# `Registry.add` slows down as the registry grows",
        """
        class Registry:
            def __init__(self):
                self.names = []

            def add(self, name: str) -> None:
                for known in self.names:
                    if known == name:
                        return
                self.names.append(name)

            def __iter__(self):
                return iter(self.names)
        """,
        (
            ("names = []", "names = {}"),
            (
                "for known in self.names:\n            if known == name:\n                return\n"
                "        self.names.append(name)",
                "self.names[name] = None",
            ),
        ),
    ),
    "common": Sample(
        "# `common` is too slow for two big lists",
        """
        def common(left: list[str], right: list[str]):
            known = right
            yield from (item for item in left if item in known)
        """,
        (("known = right", "known = set(right)"),),
    ),
    "route": Sample(
        "# GET /posts is slow with many posts",
        APP,
        COUNTER,
        """
        import pytest
        from kit.route import create_app


        @pytest.fixture
        def client():
            with create_app().test_client() as client:
                yield client


        def test_a_post_is_listed(client):
            assert client.post("/posts", json={"title": "Hello"}).status_code == 201
            assert client.get("/posts").json == [["Hello", 1]]
        """,
    ),
    "mergesort": Sample(
        "# `merge_sort` is slow",
        """
        def merge_sort(items):
            if len(items) < 2:
                return list(items)
            left, right = merge_sort(items[: len(items) // 2]), merge_sort(items[len(items) // 2 :])
            merged = []
            while left and right:
                merged.append((left if left[-1] > right[-1] else right).pop())
            return (left or right) + merged[::-1]
        """,
    ),
    "table": Sample(
        "# `differences` is slow",
        """
        def differences(values: list[int]):
            return [[a - b for b in values] for a in values]
        """,
    ),
    "printing": Sample(
        "# `show_all` is slow",
        """
        def show_all(values: list[int]) -> int:
            for a in values:
                for b in values:
                    print(a, b)
            return len(values)
        """,
    ),
    "editing": Sample("# `distance` is slow\n\n```python\ndistance('ab' * 2000, 'ba' * 2000)\n```", DISTANCE),
    "matrix": Sample(
        "# `trace_of` is slow\n\n```python\ntrace_of([[i + j for i in range(500)] for j in range(500)])\n```",
        """
        def trace_of(grid):
            return sum(cell for i, row in enumerate(grid) for j, cell in enumerate(row) if i <= j)
        """,
    ),
    "caller": Sample(
        "# `share` is slow\n\n```python\nxs = list(range(1, 5000))\nfor x in xs:\n    share(x, xs)\n```",
        """
        def share(value, values):
            return value / sum(each for each in values)
        """,
    ),
    "fallback": Sample(
        "# `first_of_each` is slow",
        """
        def first_of_each(rows: list[list[int]]):
            hashed, others = set(), []
            for row in rows:
                try:
                    if row not in hashed:
                        hashed.add(row)
                        yield row
                except TypeError:
                    if row not in others:
                        others.append(row)
                        yield row
        """,
    ),
    "forces": Sample(
        "",
        """
        def energy(places: list[float]) -> float:
            total = 0.0
            for i, a in enumerate(places):
                for j, b in enumerate(places):
                    if i == j:
                        continue
                    total += 1 / (abs(a - b) + 1)
            return total
        """,
    ),
    "subsets": Sample(
        "# `balanced` is slow",
        """
        def balanced(weights: list[int], taken=()) -> int:
            if len(taken) == len(weights):
                return int(hash(taken) % 3 == 0)
            return balanced(weights, (*taken, 0)) + balanced(weights, (*taken, 1))
        """,
    ),
}


def files(names, *, mended):
    found = {"kit/__init__.py": "", "tests/conftest.py": ""}
    for name in names:
        found[f"kit/{name}.py"] = SAMPLES[name].text(mended=mended)
        found |= {f"tests/test_{name}.py": SAMPLES[name].tests} if SAMPLES[name].tests else {}
    return found


class Kit(SampleRepo):
    """The samples in one repo. Its tag `twin` has each the other way round: slow if this is mended."""

    def __init__(self, folder, names, *, mended):
        super().__init__(folder, files(names, mended=mended))
        self.repo = folder / "repo"
        git(self.repo, "tag", "twin", commit(self.repo, files(names, mended=not mended)))

    def job(self, report, *, target=None, against=None, **more):
        job = job_for(self.workspace, self.runner, report)
        job = replace(job, target=target, project=replace(job.project, search_seconds=3600))
        remember_revisions(Repository(self.repo), self.workspace, against=against, report="", paths=())
        return replace(job, plan=plan(job, "any", {}), **more)

    def measure(self, name):
        """The strategy's answer, and the test that it wrote, by path."""
        sample = SAMPLES[name]
        target = None if sample.report else f"kit/{name}.py"
        answer = measure_cost(self.job(sample.report, target=target, against="twin" if sample.against else None))
        paths = [test.partition("::")[0] for test in getattr(answer, "tests", ())]
        return answer, {path: (self.workspace.root / path).read_bytes() for path in paths}

    def replay(self, written, source=None):
        return self.run(*written, tree=self.workspace.overwrite(self.tree, {**written, **(source or {})})).results[0]
