"""Finding requirements in what people hand over."""

import io

import pytest

from redfirst.agents.cases.sources import of_issue, parse
from redfirst.orchestrator.runs.inputs import parse_issue
from redfirst.policies.errors import BadInput

DOCUMENT = """\
# Shop

## 1. Introduction
This document should be read by all.

## 2. Cart
The cart is where goods wait. It must keep them
for a week, e.g. Monday to Monday.

REQ-7: A coupon takes 10% off. It works once.

A buyer can:
- empty the **cart**
- save it for `later`

### Requirements
| ID | Text | Priority |
| - | - | - |
| FR-1.2 | Totals include tax | High |

```
code should be ignored
```

## Out of scope
- Gift cards
"""
FOUND = [
    ("", "Cart", "It must keep them for a week, e.g. Monday to Monday."),
    ("REQ-7", "Cart", "A coupon takes 10% off."),
    ("", "Cart", "A buyer can empty the cart"),
    ("", "Cart", "A buyer can save it for later"),
    ("FR-1.2", "Cart", "Totals include tax"),
]
TABLE = "ID,Module,Requirement\nR1,Café,=1+1 stays text\nR2,Cart,<p>Totals <b>add</b> up</p>\n"


def read(data, name):
    return [(each.id, each.module, each.summary) for each in parse(data, name)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_document_gives_its_requirements_and_none_of_its_asides(encoding):
    assert read(DOCUMENT.replace("\n", "\r\n").encode(encoding), "spec.md") == FOUND


def test_plain_lines_are_requirements_too():
    assert [each[2] for each in read(b"Reset a password\nUsers can sign out\n", "a.txt")] == [
        "Reset a password",
        "Users can sign out",
    ]
    assert [each[2] for each in read("• One thing\n• Another\n".encode("cp1252"), "a.txt")] == ["One thing", "Another"]


@pytest.mark.parametrize(
    ("name", "text", "wanted"),
    [
        ("a.txt", "user can log in\nuser can log out\n", ["user can log in", "user can log out"]),
        ("a.md", "# A\nUsers must log in.\nFive failures lock it.\n", ["Users must log in.", "Five failures lock it."]),
        ("a.md", "# A\nUsers must log in. Five failures lock it.\n", ["Users must log in.\nFive failures lock it."]),
        ("a.md", "# A\nGiven a user\nWhen she pays\nThen it ships\n", ["Given a user When she pays Then it ships"]),
        ("a.md", "# Authors\n- Kim\n- An author must have a name\n", ["An author must have a name"]),
        ("a.md", "Why | Requirement\n--|--\nBecause the auditors asked | Log it\n", ["Log it"]),
        (
            "a.md",
            "It shall reject all of these passwords:\n- words\n",
            ["It shall reject all of these passwords: words"],
        ),
        ("a.csv", "Summary,Description,Acceptance Criteria\nPay,By card,Once\n", ["Pay\nBy card\nOnce"]),
        ("a.html", "<ul><li>Pay</ul><table><tr><th>Requirement<tr><td>Ship</table>", ["Pay", "Ship"]),
    ],
)
def test_no_requirement_is_lost_or_taken_for_another(name, text, wanted):
    assert [each.whole for each in parse(text.encode(), name)] == wanted


@pytest.mark.parametrize(
    "data",
    [
        TABLE.encode(),
        TABLE.replace(",", "\t").encode("utf-16"),
        ("sep=;\n" + TABLE.replace(",", ";")).encode("cp1252"),
        ("Release 4,,\n\n" + TABLE.replace("Requirement", "REQUIREMENT") + "ID,Module,Requirement\n,,\n").encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert read(data, "batch.csv") == [("R1", "Café", "=1+1 stays text"), ("R2", "Cart", "Totals add up")]


def test_word_excel_pdf_and_json():
    import docx
    import openpyxl
    from matplotlib.figure import Figure

    word, excel, pdf = io.BytesIO(), io.BytesIO(), io.BytesIO()
    document = docx.Document()
    document.add_heading("Cart", 1)
    document.add_paragraph("Totals add up", style="List Bullet")
    document.save(word)
    book = openpyxl.Workbook()
    for row in (["Component", "User story"], ["Cart", "Totals add up"]):
        book.active.append(row)
    book.save(excel)
    page = Figure()
    page.text(0.1, 0.5, "R-1: Sums must hold")
    page.savefig(pdf, format="pdf")
    wanted = [("", "Cart", "Totals add up")]
    assert read(word.getvalue(), "a.docx") == read(excel.getvalue(), "a.xlsx") == wanted
    assert read(b'{"module": "Cart", "requirement": "Totals add up"}\n', "a.jsonl") == wanted
    assert read(b'["One", "Two"]', "a.json") == [("", "", "One"), ("", "", "Two")]
    assert read(pdf.getvalue(), "a.pdf") == [("R-1", "", "Sums must hold")]


def test_an_issue_gives_its_acceptance_criteria_or_else_itself():
    issue = parse_issue(
        "# Dark mode\nIt should be nice.\n\n## Acceptance criteria\n- [ ] It follows the system\n## Notes\n- x"
    )
    assert [each.summary for each in of_issue(issue)] == ["It follows the system"]
    bold = parse_issue("# Dark mode\n**Acceptance criteria**\n- It is dark\n\n**Out of scope**\n- Print")
    assert [each.summary for each in of_issue(bold)] == ["It is dark"]
    [whole] = of_issue(parse_issue("# Dark mode\nIt should be nice."))
    assert (whole.summary, whole.detail) == ("Dark mode", "It should be nice.")


@pytest.mark.parametrize(
    ("data", "name", "said"),
    [
        (b"", "a.md", "holds no requirement"),
        (b"\x89PNG\0\0\1", "a.png", "not a kind of file"),
        (b"a,b\n1,2\n", "a.csv", "no column of requirements"),
        (b'{"a": ', "a.json", "not JSON"),
        (b"%PDF-1.4 cut", "a.pdf", "damaged"),
        (b"PK\x03\x04word/cut", "a.docx", "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(data, name, said):
    with pytest.raises(BadInput, match=said):
        parse(data, name)
