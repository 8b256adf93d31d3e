"""What is read from the syntax of JavaScript, TypeScript and Java, and from their settings."""

import json
from types import SimpleNamespace

import pytest
from foreign import MAVEN, java_test
from repos import make_repo

from redfirst.agents.code.languages import parsed
from redfirst.agents.code.languages.codebase import ForeignCodebase
from redfirst.agents.code.languages.settings import changed_settings
from redfirst.agents.executor.measurements.other_languages import ForeignTouched
from redfirst.agents.executor.measurements.statuses import Statuses
from redfirst.policies.facts import CaseResult, SuiteRun
from redfirst.policies.paths import PathClasses
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.harnesses.suite import Suite


def workspace_of(folder, files):
    repository = Repository(make_repo(folder / "repo", files))
    return Workspace.create(repository, repository.resolve("HEAD"), folder / "work", checkout=False)


def shape(path, code, name):
    source = parsed(path, code.encode())
    return source.shape(source.test_named(name))


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("src/a.test.ts", "tests"),
        ("src/__mocks__/fs.js", "tests"),
        ("vitest.setup.ts", "tests"),
        ("core/src/test/java/a/BTest.java", "tests"),
        ("core/src/main/java/a/test/B.java", "source"),
        ("src/latest.ts", "source"),
        ("jest.config.cjs", "test-config"),
        ("web/package.json", "test-config"),
        ("core/pom.xml", "test-config"),
    ],
)
def test_paths_have_their_classes(path, kind):
    assert PathClasses().of(path) == kind


@pytest.mark.parametrize(
    ("body", "checks"),
    [
        ("expect(f(1)).toBe(2)", ("value",)),
        ("expect(f(1)).to.be.true", ("value",)),
        ("expect(f(1)).not.toEqual(2)", ("differs",)),
        ("expect(() => f(1)).toThrow(RangeError)", ("raises",)),
        ("await expect(f(1)).rejects.toThrow()", ("raises",)),
        ("expect(true).toBe(false)", ("constant",)),
        ("assert.strictEqual(f(1), 2)", ("value",)),
        ("expect(f(1))", ()),
        ("holds(f(1))", ("value",)),
    ],
)
def test_a_script_tests_checks(body, checks):
    code = f"function holds(x) {{ expect(x).toBe(2) }}\ndescribe('a', () => {{\nit('b', async () => {{ {body} }}) }})"
    found = shape("a.test.ts", code, "a::b")
    assert (found.checks, found.line) == (checks, 3)


def test_a_parametrised_case_finds_its_test_and_its_table():
    code = "const rows = [[1, 'é\\n']];\nit.each(rows)('adds %i [x]', (n, s) => expect(add(n), 'why').toBe(s));"
    found = shape("a.test.js", code, "adds 1 [x]")
    assert (found.literals, "add" in found.calls) == (("1", "é\n"), True)


@pytest.mark.parametrize(
    ("method", "checks", "literals"),
    [
        ('@Test public void t() { assertEquals("why", 1_000L, A.f("x")); }', ("value",), ("1000", "x")),
        ("@Test public void t() { assertNotEquals(1, A.f()); }", ("differs",), ("1",)),
        ("@Test(expected = Bad.class) public void t() { A.f(); }", ("raises",), ()),
        ("@Test public void t() { assertThrows(Bad.class, () -> A.f()); }", ("raises",), ()),
        ('@Test public void t() { A.f(); fail("todo"); }', ("constant",), ()),
        ("@ParameterizedTest @ValueSource(ints = {3}) void t(int n) { assertTrue(A.f(n)); }", ("value",), ("3",)),
    ],
)
def test_a_java_tests_checks(method, checks, literals):
    found = shape("ATest.java", java_test("ATest", method), "ATest::t[1]")
    assert (found.checks, found.literals, "f" in found.calls) == (checks, literals, True)


@pytest.mark.parametrize(
    ("path", "old", "new", "same"),
    [
        ("a.js", "const f = x => g('a', [1, 2])", '// why\r\nconst f = (x) =>\r\n  g("a", [1, 2,],);', True),
        ("a.ts", "function f(x) { return x }", "interface A {}\nfunction f(x: number): number { return (x); }", True),
        ("a.js", "function f(x) { return x }", "function f(x) { return\nx }", False),
        ("a.js", "f((a + b) * c)", "f(a + b * c)", False),
        ("a.js", "f([1, 2])", "f([1, , 2])", False),
        ("a.js", "f('a b')", "f('a  b')", False),
        ("a.js", "f(`a ${b}`)", "f(`a  ${b}`)", False),
        ("a.js", "f('// a')", "f('// b')", False),
        ("A.java", "import b.B; import a.A; class C { int f() { return 1; } }",
         "import a.A;\nimport b.B;\n/** Why. */\nclass C {\n  @Override\n  int f() {\n    return 1;\n  }\n}", True),
        ("A.java", "class C { int f() { return i++; } }", "class C { int f() { return ++i; } }", False),
    ],
)  # fmt: skip
def test_only_layout_comments_and_types_leave_the_essence(path, old, new, same):
    assert (parsed(path, old.encode()).essence() == parsed(path, new.encode()).essence()) == same


def test_code_nested_too_deeply_is_not_read():
    source = parsed("a.test.js", b"it('a', () => " + b"[" * 5000 + b"]" * 5000 + b")")
    assert (source.is_sound, source.tests) == (False, {})


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.ts", "class A extends B { constructor() { super(1) } get x() { return 1 } }\nconst f = () => ({ a: 1 })"),
        ("A.java", "class A { A() { this(1); }\n A(int n) {}\n int f() { return 1; } }"),
    ],
)
def test_trapped_code_still_parses_and_keeps_its_lines(path, code):
    trapped = parsed(path, code.encode()).trapped(lambda _: True, "trap")
    assert parsed(path, trapped).is_sound
    assert (trapped.count(b"throw"), trapped.count(b"\n")) == (3, code.count("\n"))


OLD = "it('a', () => { const n = f(1); expect(n).toBe(2); });"


@pytest.mark.parametrize(
    ("new", "names", "lost"),
    [
        ('it("a", () => {\n  // why\n  const n = f(1)\n  expect(n).toBe(2)\n})', ["a"], None),
        (OLD.replace("'a'", "'b'"), ["b"], None),
        (f"describe('s', () => {{ {OLD} }})", ["s::a"], None),
        (OLD.replace("});", "expect(f(3)).toBe(4); });"), ["a"], None),
        ("it.each([[1, 2], [3, 4]])('a %i', (x, y) => expect(f(x)).toBe(y));", ["a 1", "a 3"], ()),
        (OLD.replace("toBe(2)", "toBeDefined()"), ["a"], ("'2'", "an exact comparison")),
        (OLD.replace("toBe(2)", "toBeGreaterThanOrEqual(2)"), ["a"], ("an exact comparison",)),
        (OLD.replace("expect", "return; expect"), ["a"], "on every run"),
        (OLD.replace("expect(n).toBe(2);", "try { expect(n).toBe(2) } catch {}"), ["a"], "on every run"),
        (f"if (false) {{ {OLD} }}", [], "not-running"),
        (OLD.replace("it('a'", "it.skip('b'"), [], "f()"),
    ],
)
def test_what_a_reworked_test_loses(tmp_path, new, names, lost):
    path = "a.test.js"
    workspace = workspace_of(tmp_path, {"f.js": "function f(x) {}", path: OLD})
    site = SimpleNamespace(workspace=workspace, codebase=ForeignCodebase(workspace, Suite(kind="jest", folder=".")))
    touched = ForeignTouched(site, workspace.overwrite(workspace.base_tree, {path: new.encode()}))

    def passing(names):
        return Statuses(SuiteRun(tree="", results=[CaseResult(id=f"{path}::{x}", status="passed") for x in names]))

    touched.after = passing(names)
    losses = list(touched.losses([f"{path}::a"], passing(["a"]), set(), set()))
    if isinstance(lost, str):
        assert lost in " ".join([losses[0].how, *losses[0].old])
    else:
        assert [loss.old for loss in losses] == ([] if lost is None else [lost])


def scripts(test, **more):
    return json.dumps({"scripts": {"test": test}, **more})


POM = MAVEN.manifest["pom.xml"]
IGNORE = "<maven.test.failure.ignore>true</maven.test.failure.ignore></properties>"


@pytest.mark.parametrize(
    ("path", "old", "new", "found"),
    [
        ("package.json", scripts("jest"), scripts("jest", version="2"), []),
        ("package.json", scripts("jest"), scripts("jest --ci"), [("scripts.test", False)]),
        ("package.json", scripts("jest"), scripts("jest || true"), [("scripts.test", True)]),
        ("package.json", scripts("jest"), scripts("echo ok"), [("scripts.test", True)]),
        ("package.json", scripts("jest"), scripts("jest", jest={"testMatch": []}), [("testMatch", False)]),
        ("vitest.config.ts", "export default {a: 'b'}", 'export default { a: "b" }; // why', []),
        ("vitest.config.ts", "export default {}", "export default {a: 1}", [("its configuration", False)]),
        ("pom.xml", POM, POM.replace("</properties>", IGNORE), [("maven.test.failure.ignore", True)]),
        ("pom.xml", POM, "<project", [("the whole file", False)]),
    ],
)
def test_changed_test_settings_are_found(tmp_path, path, old, new, found):
    workspace = workspace_of(tmp_path, {path: old})
    tree = workspace.overwrite(workspace.base_tree, {path: new.encode()})
    edits = changed_settings(workspace, tree, workspace.changes(workspace.base_tree, tree))
    assert [(edit.key, edit.disarms) for edit in edits] == found
