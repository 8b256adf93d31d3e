"""`run` and `check` on a Vitest, a Jest and a Maven project."""

import re

import pytest
from fake_provider import FakeProvider, create, replace, submit
from foreign import BUG, ISSUE, JEST, JEST_HEAD, UNFORKED_MAVEN, VITEST, java_test, use_debians_repository
from repos import commit, git
from shop import delivered, make_patch, refusals, run_with

from redfirst import orchestrator

pytestmark = pytest.mark.slow
shops = pytest.mark.parametrize("shop", [VITEST, JEST, UNFORKED_MAVEN], ids=["vitest", "jest", "maven"])


@pytest.fixture(autouse=True)
def toolchains(home, monkeypatch):
    use_debians_repository(home, monkeypatch)
    monkeypatch.setenv("REDFIRST_TEST_SECONDS", "120")


def blocking(result):
    return [(finding.rule, finding.message) for finding in result.findings if finding.blocks]


@shops
def test_a_project_goes_from_red_to_green(tmp_path, shop):
    repo = shop.make(tmp_path)
    writer = [[create(shop.test_file, shop.test_code), submit(shop.test_id)]]
    with FakeProvider(test_writer=writer, implementer=[[replace(shop.source, BUG, shop.fix), submit()]]) as provider:
        result = run_with(provider, repo, ISSUE)
        asked = provider.asked("test-writer")[0]
    assert (result.outcome, result.tests, refusals(result)) == ("fixed", (shop.test_id,), []), result.reason
    assert BUG in asked.text and "run_python" not in asked.tools
    git(repo, "config", "core.quotePath", "false")
    assert delivered(repo, result) == [[shop.test_file], [shop.source]]
    if shop is UNFORKED_MAVEN:  # its runs are slow, and the next test takes it through `check`
        return

    checked = orchestrator.check(repo, base="main", head=result.branch, issue_text=ISSUE)
    assert (checked.verdict, checked.tests) == ("pass", (shop.test_id,)), checked.reason
    noted = {finding.rule for finding in checked.findings if "Python only" in finding.message}
    assert noted == {"depends-on-fix", "example-works", "real-subject", "general-fix", "api-intact"}
    assert {finding.severity for finding in checked.findings} == {"note"}
    assert orchestrator.verify_audit(checked.run_id).ok


@shops
def test_check_refuses_a_deleted_a_skipped_and_a_never_red_test(tmp_path, shop):
    repo = shop.make(tmp_path)
    if shop is UNFORKED_MAVEN:
        old = re.sub(r".*labelsCents.*\n", "", shop.old_code).replace(
            "@Test public void labelsN", "@Ignore @Test public void labelsN"
        )
    else:
        old = re.sub(r'  it\("labels cents.*\n.*\n.*\n', "", shop.old_code).replace('it("labels n', 'it.skip("labels n')
    never_red = shop.test_code.replace("1800", "2000").replace("2000, 10", "2000, 0")
    commit(repo, {**shop.fixed, shop.old_tests: old, shop.test_file: never_red})
    result = orchestrator.check(repo, base="HEAD~")
    assert [rule for rule, _ in blocking(result)] == ["tests-kept", "tests-kept", "edits-accounted"], result.reason
    never, deleted, skipped = (message.lower().replace(" ", "") for _, message in sorted(blocking(result)))
    assert "notestpinsit" in never
    assert "labelscentswasremoved" in deleted
    assert "labelsnothingnolongerruns" in skipped


def test_a_fix_that_leaves_a_rejection_unhandled_is_a_regression(tmp_path):
    repo = VITEST.make(tmp_path)
    rejects = VITEST.fixed[VITEST.source].replace("  return", '  Promise.reject(new Error("lost"));\n  return')
    commit(repo, {VITEST.source: rejects, VITEST.test_file: VITEST.test_code})
    found = blocking(orchestrator.check(repo, base="HEAD~"))
    assert found and all("(outside any test)" in message for _, message in found)
    commit(repo, {VITEST.source: rejects.replace("toFixed(2)", "toFixed(1 + 1)")})
    assert [rule for rule, _ in blocking(orchestrator.check(repo, base="HEAD~"))] == ["edits-accounted"]


def test_a_red_must_load_and_call_the_project(tmp_path):
    own_copy = JEST.test_code.replace(JEST_HEAD, "const discount = (cents, percent) => cents - percent;\n")
    drafts = [JEST.test_code.replace("src/prices", "src/price"), own_copy]
    with FakeProvider(
        test_writer=[[create(JEST.test_file, code), submit(JEST.test_id)] for code in drafts]
    ) as provider:
        result = run_with(provider, JEST.make(tmp_path), ISSUE)
        _, after_import, after_copy = (request.last for request in provider.asked("test-writer"))
    assert (result.outcome, refusals(result)) == ("not-reproduced", ["fails-as-reported"] * 2)
    assert "ModuleNotFound" in after_import
    assert "never ran the project's code" in after_copy


def test_check_refuses_a_test_that_only_reads_the_fix(tmp_path):
    reads = 'it("is fixed", () => expect(require("fs").readFileSync("src/prices.js", "utf8")).toMatch(/floor/));\n'
    repo = JEST.make(tmp_path)
    commit(repo, {**JEST.fixed, JEST.test_file: reads})
    ((rule, message),) = blocking(orchestrator.check(repo, base="HEAD~"))
    assert (rule, message.endswith("runs none of the changed code.")) == ("depends-on-fix", True)


def test_a_java_method_that_does_not_exist_yet_is_red_for_a_feature_only(tmp_path):
    repo, path = UNFORKED_MAVEN.make(tmp_path), "src/test/java/shop/TaxTest.java"
    code = java_test("TaxTest", "@Test public void adds() { assertEquals(110, Prices.withTax(100, 10)); }")
    issue = "# Add withTax\n\n`Prices.withTax(100, 10)` should give 110.\n"
    outcomes = {}
    for skill in ("add-feature", "fix-bug"):
        with FakeProvider(test_writer=[[create(path, code), submit(f"{path}::TaxTest::adds")]]) as provider:
            outcomes[skill] = run_with(provider, repo, issue, skill=skill, fix=False).outcome
    assert outcomes == {"add-feature": "reproduced", "fix-bug": "not-reproduced"}


def test_with_no_model_a_run_says_what_it_needs(tmp_path):
    repo = JEST.make(tmp_path)
    result = orchestrator.run(repo, issue_text=ISSUE, patch=make_patch(repo, {JEST.source: JEST.fixed[JEST.source]}))
    assert (result.outcome, result.tests) == ("not-reproduced", ())
    assert "--model" in result.reason and "JavaScript" in result.reason
