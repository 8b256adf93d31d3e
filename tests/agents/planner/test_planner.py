import pytest
from repos import make_repo

from redfirst.agents.code.codebase import Codebase
from redfirst.agents.planner.locate import locate
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace

FILES = {
    "src/geo/__init__.py": "from .shapes import Circle\n",
    "src/geo/shapes.py": "class Circle:\n    def area(self): ...\n\nclass Square:\n    def area(self): ...\n",
    "src/geo/units.py": "def to_metres(x): ...\ndef _scale(x): ...\n",
    "src/geo/known.py": "from .shapes import Square\ntile = Square(1)\n",
    "src/geo/round/plane.py": "def to_feet(x): ...\n",
    "src/geo/flat/plane.py": "def to_feet(x): ...\n",
    "checks/tests/shapes_test.py": "import unittest\nclass T(unittest.TestCase): ...\n",
    "checks/tests/other_test.py": "import unittest\nclass T(unittest.TestCase): to_metres\n",
}


@pytest.fixture
def codebase(tmp_path):
    repository = Repository(make_repo(tmp_path / "repo", FILES))
    return Codebase(Workspace.create(repository, repository.resolve(), tmp_path / "work"), ["src"])


@pytest.mark.parametrize(
    ("report", "first"),
    [
        ("Square(2).area() is wrong", "Square.area"),
        ('to_metres fails\n  File "C:\\env\\geo\\units.py", line 2, in _scale\nValueError', "_scale"),
        ("geo.units.to_metres(3)", "to_metres"),
        ("from geo.known import tile\ntile * 2", "Square"),
        ("A `tile` cannot be doubled", "Square"),
    ],
)
def test_the_code_that_a_report_names_comes_first(codebase, report, first):
    assert locate(codebase, "", report)[0].qualname == first


def test_an_import_tells_which_of_two_namesakes_is_meant(codebase):
    assert locate(codebase, "", "from geo.round.plane import to_feet")[0].path == "src/geo/round/plane.py"


def test_a_name_is_followed_through_the_packages_that_pass_it_on(codebase):
    assert codebase.imported("geo", "Circle").path == "src/geo/shapes.py"
    assert codebase.imported("geo.known", "Square").path == "src/geo/shapes.py"
    assert codebase.imported("geo", "Square") is None


def test_imports_are_the_ones_that_users_would_write(codebase):
    assert [codebase.import_for(name) for name in ("Circle", "Square", "units", "area")] == [
        "from geo import Circle",
        "from geo.shapes import Square",
        "from geo import units",
        None,
    ]


def test_a_new_test_follows_its_neighbours(codebase):
    near = codebase.nearest_tests(codebase.find("Circle"))
    assert near == ["checks/tests/shapes_test.py"]
    assert (codebase.new_test_path("Shapes!", near), codebase.test_style(near)) == (
        "checks/tests/shapes_2_test.py",
        "unittest",
    )


@pytest.mark.parametrize(
    "traceback",
    [
        '  File "/opt/x/site-packages/geo/flat/plane.py", line 90, in to_feet\n    to_metres(Circle())',
        "~/env/lib/geo/flat/plane.py in to_feet(x)\n     89     x = Circle()\n---> 90     to_metres(x)",
        "File C:\\env\\geo\\flat\\plane.py:90, in to_feet(x)",
        "src/geo/flat/plane.py:1: ValueError",
        "See https://example.org/geo/blob/main/src/geo/flat/plane.py#L1",
    ],
)
def test_a_place_is_read_from_any_format_and_any_machine(codebase, traceback):
    assert locate(codebase, "", f"It fails.\n{traceback}")[0].path == "src/geo/flat/plane.py"


def test_rare_names_and_quoted_messages_count_for_more_than_common_words(tmp_path):
    files = {f"app/part{n}.py": f"def step{n}(line):\n    return line  # When a line is read\n" for n in range(8)}
    files["app/case.py"] = "class When: ...\ndef line(): ...\n"
    files["app/wrap.py"] = "def reflow(text): ...\n"
    files["app/limits.py"] = 'def ok(): ...\ndef check(n):\n    raise ValueError(f"{n} is more than the page holds")\n'
    repository = Repository(make_repo(tmp_path / "repo", files))
    codebase = Codebase(Workspace.create(repository, repository.resolve(), tmp_path / "work"), ["."])
    text = "When a line is long, the line is lost."
    assert locate(codebase, "Reflow loses text", text)[0].name == "reflow"
    assert locate(codebase, "", f"{text}\nValueError: 90 is more than the page holds")[0].name == "check"
