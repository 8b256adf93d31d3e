"""What is written comes back, whatever the text holds; Gherkin and Markdown keep it as text."""

import csv
import io
import re

import pytest
from gherkin.parser import Parser
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from openpyxl import load_workbook

from redfirst.agents.cases.formats import read, write
from redfirst.agents.cases.formats.html import to_html
from redfirst.agents.cases.formats.markup import plain
from redfirst.agents.cases.formats.wiki import to_wiki
from redfirst.agents.cases.formats.writer import WRITTEN, format_for, render
from redfirst.agents.cases.normalize import issue_keys, normal, tidy
from redfirst.agents.cases.schema import Case, Step
from redfirst.policies.errors import BadInput

FORMATS = [
    format_for(f"{tool}-{container}", None)
    for tool, containers in WRITTEN.items()
    for container in containers
    if container not in ("gherkin", "markdown")
]
AWKWARD = [
    *"=+-@'\"`*_#|\\/><&;,![]{}~^:. \t\n",
    *("\n\n", "\r\n", "  ", "\u2028", "\x00", "\x1b", "\xa0", "é", "e\u0301", "日本語", "😀", "word", "Log in", "7"),
    *(
        "=SUM(A1)",
        "'=1",
        "#N/A",
        "_x000D_",
        "_x005F_",
        "sep=;",
        "]]>",
        "<!--",
        "-->",
        "<b>",
        "</b>",
        "<p>",
        "<br>",
        "<url>",
    ),
    *(
        "&amp;",
        "&#60;",
        "&nbsp;",
        "*bold*",
        "_it_",
        "+under+",
        "{code}",
        "{{x}}",
        "[a|http://b]",
        "\\\\",
        "||",
        "----",
        "!a.png!",
    ),
    *(
        "h3. Steps",
        "h3. Preconditions\n",
        "h3. Details\n||Field||Value||",
        "# ",
        "* ",
        "1. ",
        "\n2. ",
        "bq. ",
        "C:\\dir",
    ),
    *("Expected Result:", "Steps:\n", "Summary", "Total", "REQ-1", '[{"action": "x"}]', " / ", " > "),
    *('"""', "```", "Scenario: ", "Given ", "Examples:", "Feature: ", "# language: fr", "==="),
]
letters = st.characters(exclude_categories=["Cs"], exclude_characters="\u2215\uff1e")
texts = st.lists(st.sampled_from(AWKWARD) | st.sampled_from(AWKWARD) | letters, max_size=7).map("".join)
values = st.none() | st.booleans() | st.integers() | texts | st.lists(texts, max_size=2)
names = st.sampled_from(["Owner", "Summary", "Issue key", "Template", "Section Depth", "Goals", "=A1", ""])
cases = st.builds(
    Case,
    **dict.fromkeys(("id", "module", "description", "preconditions", "priority", "status", "requirement"), texts),
    summary=texts.filter(tidy),
    steps=st.lists(st.builds(Step, action=texts, data=texts, expected=texts), max_size=3),
    labels=st.lists(texts, max_size=3),
    metadata=st.dictionaries(names, values, max_size=2),
).map(normal)
FORMULAS = Case(
    id="-1",
    module="+sums",
    summary="=1+1",
    description="@here",
    preconditions="- one\n- two",
    steps=(Step(action='=HYPERLINK("x")', data="+44 20", expected="-5"), Step(action="'=kept", expected="#N/A")),
    labels=("@smoke",),
    requirement="S-1, S-2",
    metadata={"Owner": "=me"},
)


def some(count):
    return settings(max_examples=count, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))


def carried(case, format):
    """The case without what docs/reference/case-formats.md says that the format cannot carry."""
    lost = {}
    if format.startswith(("zephyr-squad", "xray", "jira")):
        lost["labels"] = tuple(dict.fromkeys(label.replace(" ", "_") for label in case.labels))
    if format == "zephyr-scale-json":
        lost |= {"id": "", "requirement": ", ".join(issue_keys(case))}
    return case.model_dump(exclude={"metadata"} if format.endswith("-json") else None) | lost


def assert_round_trip(written, format, folder):
    write(written, format, folder / "cases")
    reading = read(folder / "cases")
    assert not reading.dropped
    unwritten = {"metadata"} if format.endswith("-json") else None
    assert [case.model_dump(exclude=unwritten) for case in reading.cases] == [carried(one, format) for one in written]


@pytest.mark.slow
@some(25)
@given(st.lists(cases, min_size=1, max_size=3))
@example([FORMULAS, FORMULAS, Case(summary="Summary"), Case(summary="Total"), Case(summary="a", preconditions="b")])
def test_every_format_gives_back_what_was_written(tmp_path, written):
    for format in FORMATS:
        assert_round_trip(written, format, tmp_path)


@some(500)
@given(texts.map(tidy))
def test_markup_has_an_exact_inverse(text):
    assert tidy(text) == text
    assert plain(to_wiki(text), "wiki") == text
    assert plain(to_html(text), "html") == text


@pytest.mark.parametrize("format", [format for format in FORMATS if format.endswith(("csv", "xlsx"))])
def test_no_cell_is_a_formula(format):
    data = render([FORMULAS], format)
    if format.endswith("csv"):
        cells = [cell for row in csv.reader(io.StringIO(data.decode("utf-8-sig"))) for cell in row]
        assert "'=1+1" in cells
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    else:
        cells = [cell for row in load_workbook(io.BytesIO(data)).active for cell in row if cell.value]
        assert "=1+1" in [cell.value for cell in cells]
        assert {cell.data_type for cell in cells} == {"s"}


def test_a_cell_too_long_for_excel_is_refused_and_the_old_file_stays(tmp_path):
    (out := tmp_path / "cases.xlsx").write_text("before")
    with pytest.raises(BadInput, match="32,767"):
        write([Case(summary="Long", description="x" * 40_000)], None, out)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["before"]


@some(60)
@given(st.lists(cases, min_size=1, max_size=3))
def test_gherkin_loads_in_the_official_parser_with_every_step(written):
    document = Parser().parse(render(written, "gherkin").decode())
    scenarios = [child["scenario"] for child in document["feature"]["children"]]
    assert [scenario["name"] for scenario in scenarios] == [case.summary for case in written]
    assert not document["comments"]
    for scenario, case in zip(scenarios, written, strict=True):
        parts = [case.preconditions, *(text for step in case.steps for text in (step.action, step.data, step.expected))]
        found = [step["docString"]["content"] if "docString" in step else step["text"] for step in scenario["steps"]]
        assert found == [part for part in parts if part]
        assert len(scenario["tags"]) == len(case.labels) + sum(map(bool, (case.id, case.priority, case.status)))


@some(100)
@given(cases)
def test_markdown_shows_a_cases_text_as_text(case):
    page = MarkdownIt().enable(["table", "strikethrough"]).render(render([case], "markdown").decode())
    tags = re.findall(r"<([^/\s>]+)", page)
    assert set(tags) <= {
        "h1",
        "h2",
        "h3",
        "p",
        "ul",
        "ol",
        "li",
        "strong",
        "br",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert [tags.count(tag) for tag in ("h1", "h2", "h3", "td")] == [1, 1, 1, 4 * len(case.steps)]
