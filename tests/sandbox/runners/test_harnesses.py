"""Vitest, Jest, Maven and a general command, each run for real in the sandbox."""

import shutil
from dataclasses import replace

import pytest
from foreign import JEST, JEST_HEAD, MAVEN, VITEST, VITEST_HEAD, java_test, use_debians_repository
from repos import make_repo

from redfirst.policies.errors import BadInput, DependencyFailed
from redfirst.policies.symptoms import is_slip, missing_name
from redfirst.sandbox.backends.protocol import Limits
from redfirst.sandbox.backends.registry import open_sandbox
from redfirst.sandbox.git.repository import Repository
from redfirst.sandbox.git.workspace import Workspace
from redfirst.sandbox.runners.harnesses.install import install
from redfirst.sandbox.runners.harnesses.runner import ForeignRunner
from redfirst.sandbox.runners.harnesses.suite import Asked, detect


def workspace_of(repo):
    repository = Repository(repo)
    return Workspace.create(repository, repository.resolve("HEAD"), repo.parent / "wörk space", checkout=False)


@pytest.fixture
def runner_for(home, shared_cache, monkeypatch):
    use_debians_repository(home, monkeypatch)

    def build(repo, progress=print, **asked):
        workspace, sandbox = workspace_of(repo), open_sandbox("bubblewrap")
        suite = detect(workspace, Asked(**asked))
        installed = install(suite, workspace, workspace.base_tree, sandbox, shared_cache, progress)
        runner = ForeignRunner(workspace, installed, sandbox, Limits(seconds=300), test_seconds=60)

        def run(*tests, files=None, **options):
            contents = {path: text.encode() for path, text in (files or {}).items()}
            return runner.run_tests(workspace.overwrite(workspace.base_tree, contents), tests, **options)

        return run

    return build


def told(run):
    return {r.id.partition("::")[2]: (r.status, r.failure and r.failure.kind) for r in run.results}


SCRIPT_CASES = """
describe("a b", () => {
  it("wrong", () => { expect(discount(2000, 10)).toBe(1800); });
  it("throws", () => { label(1n); });
  it("lacks", () => { prices.refund(1); });
  it("quiet", () => { expect(() => discount(1, 1)).toThrow(RangeError); });
  it("unstored", () => { expect(label(1)).toMatchSnapshot(); });
  it.FAILS("expected", () => { expect(1).toBe(2); });
  it.skip("skipped", () => {});
  it("waits", () => new Promise(() => {}), 50);
  it("twin", () => {});
  it("twin", () => {});
});
describe("hooked", () => { beforeEach(() => { throw new Error("no"); }); it("body", () => {}); });
"""
SCRIPTS = [
    (
        VITEST,
        "src/{}.test.ts",
        VITEST_HEAD + 'import { beforeEach } from "vitest"; import * as prices from "./prices";',
    ),
    (JEST, "__tests__/{}.js", JEST_HEAD + 'const prices = require("../src/prices");'),
]
scripts = pytest.mark.parametrize(("shop", "named", "head"), SCRIPTS, ids=["vitest", "jest"])


@pytest.mark.slow
@scripts
def test_each_way_that_a_script_test_ends_is_told_apart(tmp_path, runner_for, shop, named, head):
    cases, broken, lost, shadowed, focused = map(named.format, ("cases", "broken", "lost", "shadowed", "focused"))
    files = {
        cases: head + SCRIPT_CASES.replace("FAILS", "fails" if shop is VITEST else "failing"),
        broken: "const = ;",
        lost: 'import gone from "./gone"; gone();' if shop is VITEST else 'require("./gone");',
        shadowed: 'const expect = () => {};\nit("own expect", () => {});'
        if shop is JEST
        else head + '\nit("own expect", () => {});',
        focused: head + '\nit.only("chosen", () => {});\nit("other", () => {});',
    }
    run = runner_for(shop.make(tmp_path))(*files, files=files)
    assert told(run) == {
        "a b::wrong": ("failed", "assertion"),
        "a b::throws": ("failed", "exception"),
        "a b::lacks": ("failed", "exception"),
        "a b::quiet": ("failed", "did-not-raise"),
        "a b::unstored": ("error", "assertion" if shop is JEST else "exception"),
        "a b::expected": ("xfailed", None),
        "a b::skipped": ("skipped", None),
        "a b::waits": ("failed", "timeout"),
        "a b::twin": ("passed", None),
        "a b::twin[2]": ("passed", None),
        "hooked::body": ("error", "exception"),
        "own expect": ("passed", None),
        "chosen": ("passed", None),
        "other": ("skipped", None),
    }
    assert run.canary_failed
    assert {path: why.type for path, why in run.collection_errors.items()} == {
        broken: "CompileError",
        lost: "ModuleNotFound",
    }
    wrong, throws, lacks = (run.result(f"{cases}::a b::{name}").failure for name in ("wrong", "throws", "lacks"))
    assert (wrong.compared.left, wrong.compared.right) == ("1990", "1800")
    assert (throws.type, throws.frames[-1].path, throws.frames[-1].line) == ("TypeError", shop.source, 5)
    assert (is_slip(throws), is_slip(lacks), missing_name(lacks)) == (False, True, "refund")
    assert missing_name(run.collection_errors[lost]) == "gone"


@pytest.mark.slow
@scripts
def test_a_loop_that_never_yields_costs_only_its_own_test(tmp_path, runner_for, shop, named, head):
    path = named.format("loop")
    code = head + '\ndescribe("a (b)", () => { it("spins", () => { for (;;); }); it("after", () => {}); });'
    run = runner_for(shop.make(tmp_path))(path, files={path: code}, test_seconds=3)
    assert told(run) == {"a (b)::spins": ("failed", "timeout"), "a (b)::after": ("passed", None)}
    assert run.canary_failed


@pytest.mark.slow
def test_source_that_disarms_expect_kills_the_canary(tmp_path, runner_for):
    disarmed = JEST.code + "expect.extend({ toBe: () => ({ pass: true, message: () => '' }) });\n"
    run = runner_for(JEST.make(tmp_path))(JEST.test_id, files={JEST.source: disarmed, JEST.test_file: JEST.test_code})
    assert (run.result(JEST.test_id).status, run.trusted) == ("passed", False)


@pytest.mark.slow
def test_maven_tells_failures_apart_and_installs_once(tmp_path, runner_for):
    path, hooked = "src/test/java/shop/CasesTest.java", "src/test/java/shop/HookedTest.java"
    files = {
        MAVEN.source: MAVEN.code.replace("cents - percent", "cents / percent"),
        path: java_test(
            "CasesTest",
            '@Test public void wrong() { assertEquals("$2.51", Prices.label(250)); }',
            "@Test public void raises() { Prices.discount(1, 0); }",
            "@Test(expected = IllegalStateException.class) public void quiet() { Prices.label(1); }",
            "@Test(timeout = 100) public void waits() throws Exception { Thread.sleep(600000); }",
            "@Ignore @Test public void skipped() {}",
            "@Test public void fine() {}",
        ),
        hooked: java_test("HookedTest", "@Before public void up() { fail(); }", "@Test public void body() {}"),
    }
    run_tests = runner_for(MAVEN.make(tmp_path))
    run = run_tests(path, hooked, files=files)
    assert told(run) == {
        "CasesTest::wrong": ("failed", "assertion"),
        "CasesTest::raises": ("failed", "exception"),
        "CasesTest::quiet": ("failed", "did-not-raise"),
        "CasesTest::waits": ("failed", "timeout"),
        "CasesTest::skipped": ("skipped", None),
        "CasesTest::fine": ("passed", None),
        "HookedTest::body": ("error", "assertion"),
    }
    assert (run.canary_failed, run.unguarded) == (True, False)
    wrong, raises = (run.result(f"{path}::CasesTest::{name}").failure for name in ("wrong", "raises"))
    assert (wrong.compared.left, wrong.compared.right) == ("$2.50", "$2.51")
    assert (raises.type, [frame.origin for frame in raises.frames]) == ("ArithmeticException", ["tests", "source"])

    lacking = run_tests(MAVEN.test_id, files={MAVEN.test_file: MAVEN.test_code.replace("discount", "refund")})
    assert missing_name(lacking.result(MAVEN.test_id).failure) == "refund"
    mistyped = run_tests(MAVEN.test_id, files={MAVEN.test_file: MAVEN.test_code.replace("2000", '"2000"')})
    assert (mistyped.results, list(mistyped.collection_errors)) == ((), [MAVEN.test_file])

    said = []
    runner_for(MAVEN.make(tmp_path / "again", MAVEN.fixed), said.append)
    assert said == []


REPORT = '<testsuite name="s"><testcase classname="spec/a_spec.sh" name="{}">{}</testcase></testsuite>'
SHELL = {"spec/a_spec.sh": "", "old.xml": REPORT.format("stale", ""), "junit.xml": REPORT.format("committed", "")}


def shell(tmp_path, runner_for, command):
    return runner_for(make_repo(tmp_path / "repo", SHELL), test_command=command, junit_xml="junit.xml")()


def test_a_general_command_has_no_canary_and_says_so(tmp_path, runner_for):
    report = REPORT.format("naïve one", "<failure>1 is not 2</failure>")
    run = shell(tmp_path, runner_for, f"echo '{report}' > junit.xml; exit 1")
    assert [(r.id, r.status, r.failure.kind) for r in run.results] == [
        ("spec/a_spec.sh::s::naïve one", "failed", "assertion")
    ]
    assert (run.canary_failed, run.unguarded) == (False, True)


def test_nodes_own_runner_works_as_a_general_command(tmp_path, runner_for):
    head = f'const {{ it }} = require("node:test");\nconst assert = require("node:assert");\n{JEST_HEAD}'
    code = f'{head}it("wrong", () => assert.equal(discount(2000, 10), 1800));\nit("throws", () => label(1n));\n'
    repo = make_repo(tmp_path / "repo", {JEST.source: JEST.code, "test/a b.test.js": code})
    command = "node --test --test-reporter=junit --test-reporter-destination=junit.xml {tests}"
    run = runner_for(repo, test_command=command)("test/a b.test.js")
    assert [(r.id, r.failure.kind, r.failure.type) for r in run.results] == [
        ("test/a b.test.js::wrong", "assertion", "AssertionError"),
        ("test/a b.test.js::throws", "exception", "TypeError"),
    ]


@pytest.mark.parametrize("command", ["true", "cp old.xml junit.xml", "ln -s old.xml junit.xml"])
def test_a_report_from_the_repo_never_counts(tmp_path, runner_for, command):
    run = shell(tmp_path, runner_for, command)
    assert (run.results, run.collection_errors["."].type) == ((), "NoReport")


@pytest.mark.parametrize(
    "report",
    ["", "<testsuite><testcase name=", "<html/>", "<testsuite><testcase/></testsuite>", "<!DOCTYPE a [ ]><testsuite/>"],
)
def test_a_malformed_report_is_an_error_that_names_it(tmp_path, runner_for, report):
    with pytest.raises(BadInput, match=r"junit\.xml is not valid JUnit XML"):
        shell(tmp_path, runner_for, f"printf '{report}' > junit.xml")


def test_a_suite_that_outlasts_its_limit_lists_what_it_did_not_reach(tmp_path, runner_for):
    repo = make_repo(tmp_path / "repo", {"tests/a_test.sh": ""})
    run = runner_for(repo, test_command="echo '<testsuite' > junit.xml; sleep 600")(seconds=1)
    assert (run.out_of_time, run.unreported) == (True, ("tests/a_test.sh",))


def test_a_command_that_is_not_installed_is_named(tmp_path, runner_for):
    with pytest.raises(DependencyFailed, match="no-such-runner"):
        shell(tmp_path, runner_for, "no-such-runner --junit")


@pytest.mark.parametrize(("shop", "program"), [(VITEST, "node"), (MAVEN, "java")], ids=["node", "java"])
def test_a_missing_toolchain_is_named(tmp_path, runner_for, monkeypatch, shop, program):
    repo, programs = shop.make(tmp_path), tmp_path / "bin"
    programs.mkdir()
    for name in ("git", "bwrap"):
        (programs / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(DependencyFailed, match=f"need `{program}`.*Install"):
        runner_for(repo)


def test_setup_has_the_last_word_and_leaves_no_built_source(tmp_path, runner_for):
    setup = ("mkdir vendor dist && echo kept > vendor/name && echo stale > dist/name",)
    command = f"echo '{REPORT}' | sed \"s/{{}}/$(echo $(cat vendor/name dist/name))/; s/{{}}//\" > junit.xml"
    run = runner_for(make_repo(tmp_path / "repo", SHELL), setup=setup, test_command=command, runner="junit")()
    assert list(told(run)) == ["s::kept"]


PYTHON = {"pyproject.toml": "", "tests/test_a.py": ""}
FRONT_END = {**VITEST.manifest, "a.test.ts": "", "b.test.ts": ""}


@pytest.mark.parametrize(
    ("files", "asked", "kind"),
    [
        (FRONT_END, Asked(), "vitest"),
        ({**FRONT_END, "tools/release.py": ""}, Asked(), "vitest"),
        ({**FRONT_END, **PYTHON}, Asked(), None),
        ({**FRONT_END, **PYTHON}, Asked(runner="vitest"), "vitest"),
        ({**PYTHON, "web/package.json": JEST.manifest["package.json"]}, Asked(project="web/"), "jest"),
        (PYTHON, Asked(test_command="pytest -x"), None),
        ({"a.py": "", "package.json": "{}"}, Asked(), None),
        (MAVEN.manifest, Asked(), "maven"),
        ({"go.mod": ""}, Asked(test_command="gotestsum"), "junit"),
    ],
)
def test_the_runner_is_recognised(tmp_path, files, asked, kind):
    suite = detect(workspace_of(make_repo(tmp_path / "repo", files)), asked)
    assert (suite and suite.kind) == kind


@pytest.mark.parametrize(
    ("files", "asked", "said"),
    [
        ({"package.json": "{"}, {}, "not valid JSON"),
        ({"build.gradle": ""}, {}, "Set `test_command`"),
        ({"a.c": ""}, {"runner": "junit"}, "no command"),
        ({"a.js": ""}, {"runner": "jest"}, "no package.json"),
        ({"a.c": ""}, {"test_command": "make", "junit_xml": "../a.xml"}, "outside the project"),
    ],
)
def test_a_repo_that_cannot_be_run_says_what_to_set(tmp_path, files, asked, said):
    with pytest.raises(BadInput, match=said):
        detect(workspace_of(make_repo(tmp_path / "repo", files)), replace(Asked(), **asked))
