"""Files laid out as the tools export them, and as people then save them. The samples are model-written."""

import csv
import io
import json
from datetime import datetime

import pytest
from openpyxl import Workbook

from redfirst.agents.cases.formats import read
from redfirst.agents.cases.formats.markup import plain
from redfirst.agents.cases.schema import Step
from redfirst.policies.errors import BadInput

OPEN, PAY = ("Open the café page", "", "It loads"), ("Pay", "4242, 12/30", "A receipt shows")
STEPS = tuple(Step(action=action, data=data, expected=expected) for action, data, expected in (OPEN, PAY))
SCRIPT = "Test Script (Step-by-Step) - "
FIELDS = [
    "Key",
    "Name",
    "Status",
    "Precondition",
    "Objective",
    "Folder",
    "Priority",
    "Labels",
    "Owner",
    "Coverage (Issues)",
]
SCRIPTS = [f"{SCRIPT}Step", f"{SCRIPT}Test Data", f"{SCRIPT}Expected Result", "Test Script (Plain Text)"]
FIRST = ["S-T1", "Pay by card", "Draft", "A cart", "Cards work", "/Shop/Pay", "High", "smoke, pay", "5b10", "S-7,S-8"]
ZEPHYR = [
    [*FIELDS, *SCRIPTS, "Test Script (BDD)"],
    [*FIRST, *OPEN, "", ""],
    [*[""] * 10, *PAY, "", ""],
    ["S-T2", "Refund", "Draft", "", "", "/Shop", "Low", *[""] * 7, "Given an order\nWhen I ask <who>\nThen I am paid"],
    ["S-T3", "Browse", "Draft", "", "", "/Shop", "Low", *[""] * 6, "1. Look\n2. Leave", ""],
]


def as_csv(rows, separator=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **options).writerows(rows)
    return out.getvalue()


def as_excel(**sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def load(tmp_path):
    def load(content, name="export", **options):
        text = json.dumps(content) if isinstance(content, list | dict) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read(tmp_path / name, **options)

    return load


def test_zephyr_scale_workbook(load):
    reading = load(as_excel(About=[["Made by QA"]], Sheet0=ZEPHYR))
    pay, refund, browse = reading.cases
    assert (reading.source.format, reading.source.rows) == ("zephyr-scale-xlsx", 4)
    assert pay.model_dump(exclude={"steps"}) == {
        "id": "S-T1",
        "module": "Shop / Pay",
        "summary": "Pay by card",
        "description": "Cards work",
        "preconditions": "A cart",
        "priority": "High",
        "labels": ("smoke", "pay"),
        "status": "Draft",
        "requirement": "S-7, S-8",
        "metadata": {"Owner": "5b10"},
    }
    assert pay.steps == STEPS
    assert refund.preconditions == "Given an order"
    assert refund.steps == (Step(action="When I ask <who>", expected="Then I am paid"),)
    assert [step.action for step in browse.steps] == ["Look", "Leave"]
    assert "sheet About" in reading.notes[0]


def wrapped(form):
    texts = {"Pay by card", "Cards work", "A cart", *OPEN, *PAY} - {""}
    return as_csv([[form.format(cell) if cell in texts else cell for cell in row] for row in ZEPHYR])


SAVED = {
    "semicolons": as_csv(ZEPHYR, ";"),
    "tabs in UTF-16": as_csv(ZEPHYR, "\t").encode("utf-16"),
    "sep line after a mark": "\ufeffsep=;\r\n" + as_csv(ZEPHYR, ";", quoting=csv.QUOTE_ALL),
    "Windows page": as_csv(ZEPHYR).encode("cp1252"),
    "old Mac line ends": as_csv(ZEPHYR).replace("\r\n", "\r"),
    "title": "[Shop] Test cases, release 4\nSummary\n\n" + as_csv(ZEPHYR, ";"),
    "blank rows": as_csv(row for one in ZEPHYR for row in (one, [], [""] * 15)),
    "repeated header": as_csv([*ZEPHYR[:2], ZEPHYR[0], *ZEPHYR[2:]]),
    "upper case": as_csv([[f" {name.upper()} " for name in ZEPHYR[0][:8]] + ZEPHYR[0][8:], *ZEPHYR[1:]]),
    "empty first column": as_csv(["", *row] for row in ZEPHYR),
    "other order": as_csv(row[::-1] for row in ZEPHYR),
    "filled down": as_csv([*ZEPHYR[:2], [*ZEPHYR[1][:10], *ZEPHYR[2][10:]], *ZEPHYR[3:]]),
    "values in other case": as_csv(ZEPHYR).replace("High", "HIGH").replace("Draft", "draft"),
    "colour codes": wrapped("\x1b[32m{}\x1b[0m"),
    "footer": as_csv([*ZEPHYR, ["", "Total", "3"]]),
    "split accents": as_csv(ZEPHYR).replace("é", "e\u0301").replace("A cart", "A\xa0cart"),
    "HTML": wrapped('<p style="margin: 0"><strong>{}</strong>&nbsp;</p>'),
    "wiki": wrapped("{{color:red}}*{}*{{color}}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_cases(load, way):
    clean = load(as_csv(ZEPHYR)).cases
    assert clean[0].steps == STEPS
    assert load(SAVED[way], "export.csv").cases == clean


def test_zephyr_scale_xml(load):
    text = """<?xml version="1.0" encoding="UTF-8"?><project><testCases><testCase id="91" key="S-T1">
      <customFields>
      <customField name="Browser" type="SINGLE_LINE_TEXT"><value>Firefox</value></customField></customFields>
      <folder><![CDATA[Shop/Pay]]></folder><labels><label><![CDATA[smoke]]></label></labels>
      <issues><issue><key>S-7</key><summary>Cards</summary></issue></issues><name><![CDATA[Pay by card]]></name>
      <precondition><![CDATA[Have<br><ul><li><em>a</em> cart&nbsp;</li><li>a card</li></ul>]]></precondition>
      <testScript type="steps"><steps>
        <step index="1"><description>Pay</description><testData>4242, 12/30</testData>
          <expectedResult><![CDATA[A <strong>receipt</strong> shows]]></expectedResult></step>
        <step index="0"><description>Open the café page</description><expectedResult>It loads</expectedResult></step>
      </steps></testScript></testCase>
      <testCase key="S-T2"><name>Browse</name><testScript type="plain"><details>Look &amp;amp; go</details></testScript>
      </testCase></testCases></project>"""
    pay, browse = load(text).cases
    assert (pay.id, pay.module, pay.labels, pay.requirement, pay.steps) == (
        "S-T1",
        "Shop / Pay",
        ("smoke",),
        "S-7",
        STEPS,
    )
    assert (pay.preconditions, pay.metadata) == ("Have\n- a cart\n- a card", {"id": "91", "Browser": "Firefox"})
    assert browse.steps == (Step(action="Look & go"),)
    assert load(text.encode("cp1252")).cases == load(f"\n{text}".encode("utf-16")).cases == (pay, browse)


def test_zephyr_scale_json_of_both_apis(load):
    steps = [{"description": f"<p>{a}</p>", "testData": d or None, "expectedResult": e} for a, d, e in (OPEN, PAY)]
    cloud = {"id": 9, "key": "S-T1", "name": "Pay", "objective": None, "priority": {"id": 3, "self": "u"}}
    called = {"inline": None, "testCase": {"testCaseKey": "S-T9"}}
    page = {"values": [*({"inline": step, "testCase": None} for step in steps), called]}
    reading = load({"isLast": True, "values": [cloud | {"steps": page}, cloud | {"testScript": {"self": "u"}}]})
    assert reading.cases[0].steps == (*STEPS, Step(action="Run test case S-T9"))
    assert (reading.cases[0].priority, reading.cases[0].metadata) == ("", {"id": 9, "priority": cloud["priority"]})
    assert "only a link to their steps" in reading.notes[-1]
    centre = {"key": "S-T1", "name": "Pay", "folder": "/Shop", "testScript": {"type": "STEP_BY_STEP", "steps": steps}}
    assert [(case.module, case.steps) for case in load(centre).cases] == [("Shop", STEPS)]


def test_zephyr_squad(load):
    header = [
        "issuekey",
        "Summary",
        "TestStep",
        "Test Data",
        "Test Result",
        "Labels",
        "Components",
        "Description",
        "Due",
    ]
    first = [
        "S-2",
        "Pay",
        *OPEN,
        "a,b",
        "Shop",
        "h2. Aim_x000D_\n# *Pay*\n# [Leave|https://x.test/]",
        datetime(2024, 2, 1),
    ]
    reading = load(as_excel(Issues=[header, first, [None, None, *PAY], [3.0, "=1+1 is shown", "=A1"]]))
    pay, formula = reading.cases
    assert (reading.source.format, pay.module, pay.labels, pay.steps) == (
        "zephyr-squad-xlsx",
        "Shop",
        ("a", "b"),
        STEPS,
    )
    assert pay.description == "Aim\n1. Pay\n2. Leave"
    assert pay.metadata == {"Due": "2024-02-01", "link_targets": ["https://x.test/"]}
    assert (formula.id, formula.summary, formula.steps[0].action) == ("3", "=1+1 is shown", "=A1")
    beans = [
        {"orderId": n, "htmlStep": f"<p>{a}</p>", "htmlData": d, "htmlResult": e}
        for n, (a, d, e) in enumerate((OPEN, PAY))
    ]
    issue = {"key": "S-2", "fields": {"summary": "Pay"}, "stepBeanCollection": beans[::-1]}
    assert load(issue).cases[0].steps == STEPS


def test_xray_cloud_csv_with_preconditions_and_a_test_set(load):
    reading = load(
        "\ufeffIssue Id;Issue key;Issue type;Test type;Test Summary;Component;Action;Data;Result;"
        "Precondition;Test Repo;Labels\n"
        "1;;precondition;;Be signed in;Shop;;;;;;\n2;;precondition;;Have a cart;Shop;;;;;;\n"
        "3;;testset;;All;Shop;;;;;;\n"
        f'4;S-9;test;Manual;Pay;Shop;{";".join(OPEN)};"1;2";Main/pay;"a;b"\n5;;test;Manual;Leave;"Shop;Web";Go;;;;;\n'
        f"4;;test;Manual;;Shop;{';'.join(PAY)};;;\n"
    )
    pay, leave = reading.cases
    assert (pay.id, pay.module, pay.labels, pay.steps) == ("S-9", "Main / pay", ("a", "b"), STEPS)
    assert pay.preconditions == "Be signed in\nHave a cart"
    assert (leave.id, leave.module, leave.metadata["Component"]) == ("5", "Shop", "Shop;Web")
    assert [(drop.place, drop.reason) for drop in reading.dropped] == [("line 4", "not a test")]


def test_xray_server_csv_repeats_columns(load):
    header = ["TCID", "Test Summary", "Component", "Component", "Action", "Data", "Result", "Label", "Label", "Browser"]
    (case,) = load(
        as_csv([header, [1, "Pay", "Shop", "Web", *OPEN, "a", "b", ""], [1, "", "", "", *PAY, "", "", "Edge"]], ";")
    ).cases
    assert (case.module, case.labels, case.steps) == ("Shop", ("a", "b"), STEPS)
    assert case.metadata == {"Component": ["Shop", "Web"], "Browser": ["", "Edge"]}


def test_xray_json_of_cloud_graphql_and_data_center(load):
    steps = [{"action": action, "data": data, "result": result} for action, data, result in (OPEN, PAY)]
    link = {"add": {"type": {"name": "Test"}, "outwardIssue": {"key": "S-7"}}}
    fields = {"summary": "Pay", "priority": {"name": "High"}, "components": [{"name": "Shop"}]}
    (bulk,) = load([{"testtype": "Manual", "fields": fields, "steps": steps, "update": {"issuelinks": [link]}}]).cases
    assert (bulk.module, bulk.priority, bulk.requirement, bulk.steps) == ("Shop", "High", "S-7", STEPS)
    graph = {"data": {"getTests": {"results": [{"jira": fields, "folder": {"path": "/A/B"}, "steps": steps}]}}}
    assert [(case.module, case.steps) for case in load(graph).cases] == [("A / B", STEPS)]
    held = [
        {"index": n, "fields": {"Action": a, "Data": d, "Expected Result": e}}
        for n, (a, d, e) in enumerate((OPEN, PAY))
    ]
    assert load({"key": "S-1", "fields": fields | {"customfield_10004": {"steps": held}}}).cases[0].steps == STEPS
    cell = as_csv([["Summary", "Issue key", "Custom field (Manual Test Steps)"], ["Pay", "S-1", json.dumps(held)]])
    assert load(cell).cases[0].steps == STEPS


def test_jira_csv_keeps_every_value_of_a_repeated_header(load):
    header = ["Summary", "Issue key", "Issue id", "Issue Type", "Labels", "Labels", "Description", "Comment", "Comment"]
    text = "Cards work\n\n*Preconditions:* A cart\n\nh3. Steps\n# Open\n# Pay\n\n*Expected result:*\nA receipt"
    rows = [header, ["Pay", "S-1", 101, "Test", "a", "b", text, "one", "two"], ["Cards", "S-2", 102, "Story"]]
    reading = load(as_csv(rows))
    (case,) = reading.cases
    assert (case.id, case.labels, case.description, case.preconditions) == ("S-1", ("a", "b"), "Cards work", "A cart")
    assert case.steps == (Step(action="Open"), Step(action="Pay", expected="A receipt"))
    assert case.metadata == {"Issue id": "101", "Issue Type": "Test", "Comment": ["one", "two"]}
    assert [drop.reason for drop in reading.dropped] == ["not a test"]
    assert len(load(as_csv(rows), any_type=True).cases) == 2
    assert len(load(as_csv([header, rows[2]])).cases) == 1


@pytest.mark.parametrize(
    "description",
    [
        "||#||Step||Test Data||Expected Result||\n"
        "|1|Open the café page| |It loads|\n|2|Pay|4242, 12/30|A receipt shows|",
        "Steps:\n1. Open the café page\nExpected result: It loads\n"
        "2. Pay\nTest data: 4242, 12/30\nExpected result: A receipt shows",
    ],
)
def test_steps_in_a_description(load, description):
    (case,) = load({"key": "S-1", "fields": {"summary": "Pay", "description": description}}).cases
    assert (case.description, case.steps) == ("", STEPS)


def test_steps_that_are_only_the_rule_of_a_table_stay_as_text(load):
    (case,) = load(as_csv([["Summary", "Description"], ["Pay", "Steps:\n| --- |"]])).cases
    assert case.steps == (Step(action="| --- |"),)


def test_jira_json_with_adf_and_named_fields_and_jira_xml(load):
    def node(kind, *content):
        return {
            "type": kind,
            "content": [
                {"type": "text", "text": c, "marks": [{"type": "strong"}]} if isinstance(c, str) else c for c in content
            ],
        }

    listed = node("orderedList", *(node("listItem", node("paragraph", text)) for text in ("Open", "Pay")))
    document = node("doc", node("paragraph", "Cards work"), node("heading", "Steps"), listed)
    fields = {"summary": "Pay", "description": document, "customfield_7": "A cart", "status": {"name": "To Do"}}
    issues = [
        {"id": "1", "key": "S-1", "fields": fields},
        {"key": "S-2", "fields": {"summary": "Go", "description": None}},
    ]
    pay, go = load({"issues": issues, "names": {"customfield_7": "Preconditions"}}).cases
    assert (pay.id, pay.description, pay.preconditions, pay.status, go.body) == (
        "S-1",
        "Cards work",
        "A cart",
        "To Do",
        "",
    )
    assert [step.action for step in pay.steps] == ["Open", "Pay"]
    assert load({"issues": issues}, mapping={"customfield_7": "preconditions"}).cases[0] == pay
    (item,) = load(
        '<rss><channel><item><title>[S-1] Pay</title><key id="1">S-1</key><summary>Pay</summary><type>Test</type>'
        "<description>&lt;p&gt;Steps:&lt;/p&gt;&lt;ol&gt;&lt;li&gt;Open&lt;/li&gt;&lt;li&gt;Pay&lt;/li&gt;&lt;/ol&gt;"
        "</description><labels><label>a</label></labels><component>Shop</component></item></channel></rss>"
    ).cases
    assert (item.id, item.summary, item.module, item.labels, item.steps) == ("S-1", "Pay", "Shop", ("a",), pay.steps)


def test_testrail_csv_with_both_templates(load):
    header = [
        "ID",
        "Title",
        "Expected Result",
        "Section",
        "Section Hierarchy",
        "Steps",
        "Steps",
        "Steps (Expected Result)",
        "Steps (Step)",
    ]
    both = "Open\nthe page\nExpected Result:\n\nIt loads\nfast\n<div>Pay</div>\nExpected Result:\nA receipt"
    numbered = "1. Open\nExpected Result:\nIt loads\n2. Wait\n3. Pay\nExpected Result:\nA receipt"
    rows = [
        ["C1", "Pay", "", "Pay", "Shop > Pay", both, "", "It loads\nfast\nA receipt", "Open\nthe page\n<div>Pay</div>"],
        ["C2", "Leave", "Gone", "Shop", "Shop", "", "1. Open\n2. Leave", "", ""],
        ["C3", "Wait", "", "Shop", "Shop", numbered, "", "1. It loads\n3. A receipt", "1. Open\n2. Wait\n3. Pay"],
        ["C4", "Lines", "", "Shop", "Shop", "", "", "It loads\nA receipt", "Open\nPay"],
    ]
    reading = load("\ufeffsep=;\n" + as_csv([header, *rows], ";"))
    assert (reading.source.format, reading.cases[0].module) == ("testrail-csv", "Shop / Pay")
    assert [[(step.action, step.expected) for step in case.steps] for case in reading.cases] == [
        [("Open\nthe page", "It loads\nfast"), ("Pay", "A receipt")],
        [("Open", ""), ("Leave", "Gone")],
        [("Open", "It loads"), ("Wait", ""), ("Pay", "A receipt")],
        [("Open", "It loads"), ("Pay", "A receipt")],
    ]


def test_testrail_rows_xml_and_json(load):
    header = ["Title", "Steps (Step)", "Steps (Additional Info)", "Steps (Expected Result)"]
    pay, listed = load(as_csv([header, ["Pay", *OPEN], ["", *PAY], ["List", "1. a\n2. b", "", "c"]])).cases
    assert (pay.steps, listed.steps) == (STEPS, (Step(action="1. a\n2. b", expected="c"),))
    steps = "".join(
        f"<step><content>{a}</content><additional_info>{d}</additional_info><expected>{e}</expected></step>"
        for a, d, e in (OPEN, PAY)
    )
    (case,) = load(
        "<suite><sections><section><name>Shop</name><sections><section><name>Pay</name><cases><case><id>C1</id>"
        f"<title>Pay</title><custom><preconds>A cart</preconds><steps_separated>{steps}</steps_separated></custom>"
        "</case></cases></section></sections></section></sections></suite>"
    ).cases
    assert (case.id, case.module, case.preconditions, case.steps) == ("C1", "Shop / Pay", "A cart", STEPS)
    held = [{"content": a, "additional_info": d, "expected": e} for a, d, e in (OPEN, PAY)]
    (case,) = load({"cases": [{"id": 1, "title": "Pay", "refs": "S-7", "custom_steps_separated": held}]}).cases
    assert (case.requirement, case.steps) == ("S-7", STEPS)


def test_json_lines_are_taken_literally_and_keep_other_keys(load):
    case = {"summary": "Post <b>x</b>", "description": "Steps:\n1. *a* &amp; b", "source": {"n": [1]}, "template": "t"}
    (found,) = load("\ufeff" + json.dumps(case) + "\r\n\r\n", "cases.jsonl").cases
    assert (found.summary, found.description) == (case["summary"], case["description"])
    assert found.metadata == {"source": {"n": [1]}, "template": "t"}
    assert load(case, markup="auto").cases[0].summary == "Post x"
    assert load('{"summary": "half \\ud83d", "n": NaN}').cases[0].model_dump_json()


def test_mapping_overrides_and_adds(load):
    text = as_csv([["Name", "Titel", "Schritt", "Ergebnis", "Geheim"], ["Ann", "Pay", "Open", "It loads", "x"]], ";")
    mapping = {"titel": "summary", "Schritt": "steps.action", "Ergebnis": "Expected Result", "Geheim": "ignore"}
    (case,) = load(text, mapping=mapping).cases
    assert (case.summary, case.steps, case.metadata) == (
        "Pay",
        (Step(action="Open", expected="It loads"),),
        {"Name": "Ann"},
    )


def test_a_result_beside_an_expected_result_is_not_one(load):
    (case,) = load("Title,Step #,Action,Expected Result,Result\nPay,1,Next,,Pass\nPay,2,Next,,Pass\n").cases
    assert (case.steps, case.metadata) == ((Step(action="Next"),) * 2, {"Result": "Pass"})


def test_a_repeated_summary_is_a_further_step_only_where_rows_repeat_their_case(load):
    def sizes(text):
        return [len(case.steps) for case in load(text).cases]

    assert sizes("ID,Summary,Action\n1,Pay,Open\n1,Pay,Next\n1,Pay,Open\n2,Pay,Go\n") == [3, 1]
    assert sizes("ID,Summary,Action,Owner\n1,Pay,Open,Ann\n1,Pay,OPEN,Bo\n2,Go,Go,\n1,Pay,Other,\n") == [1, 1, 1, 1]
    assert sizes("Summary,Action\nPay,Open\nPay,Go\n,Leave\n") == [1, 2]
    assert sizes("Title,Steps (Step)\nPay,Open\nPay,Go\n") == [1, 1]


def test_a_summary_keeps_its_stars_and_links_are_requirements_only_as_keys(load):
    first, second = load("Summary,Links\nPost *bold* text,S-1;S-2\nGo,https://x.test/\n").cases
    assert (first.summary, first.requirement) == ("Post *bold* text", "S-1, S-2")
    assert (second.requirement, second.metadata) == ("", {"Links": "https://x.test/"})


def test_rows_that_give_no_case_are_accounted_for(load):
    reading = load(
        "Summary,Priority,Action\n,,Orphan\nPay,High,Open\n,,Pay\n,Low,Nameless\n,,Its step\n"
        "Summary,Priority,Action\nPay, fast,High,Open\nGo,Low,'+' adds\nGo,Low,'+' adds\n"
    )
    assert [(case.summary, len(case.steps)) for case in reading.cases] == [("Pay", 2), ("Go", 1), ("Go", 1)]
    assert reading.cases[1].steps[0].action == "'+' adds"
    assert sorted((drop.place, drop.reason, drop.rows) for drop in reading.dropped) == [
        ("line 2", "no summary", 1),
        ("line 5", "no summary", 2),
        ("line 7", "repeated header", 1),
        ("line 8", "more cells than the header", 1),
    ]
    assert reading.source.rows == 9


def test_an_encoding_that_was_guessed_is_said_and_can_be_given(load):
    data = "Summary,Description,Preconditions,Expected Result,Priority\nВход,,,,\n".encode("cp1251")
    assert "--encoding" in load(data).notes[0]
    assert load(data, encoding="cp1251").cases[0].summary == "Вход"


@pytest.mark.parametrize(
    "text",
    [
        "Log in as <name> with <password>",
        "<script>alert(1)</script>",
        "<img src=x onerror=alert(1)>",
        "Type `<b>x</b>` and `*x*`",
        "if a<b and c>d",
        "name: {{ user }}\n## Heading",
        "Open /a?x=1&copy=2",
        "Delete *.txt and *.csv; 2 * 3 * 4",
        "Call __init__ and snake_case_name",
        r"Open \\server\share and C:\\temp",
    ],
)
@pytest.mark.parametrize("markup", ["auto", "wiki"])
def test_text_that_only_looks_like_markup_stays(text, markup):
    assert plain(text, markup) == text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>a</p>\n<p>b<br/>\n c</p>", "a\nb\nc"),
        ("<ol><li><p>a</p><ul><li>b</li></ul></li><li>c <name></li></ol>", "1. a\n  - b\n2. c <name>"),
        ("<TABLE><tr><td><p>a</p></td><td>b</td></tr><tr><td>c</td><td>d</td></tr></TABLE>", "a | b\nc | d"),
        ("<pre>if a:\n  b</pre>", "if a:\n  b"),
        ("Tom &amp; Jerry, `&amp;`", "Tom & Jerry, `&amp;`"),
        ("a \\\\ *b* _c_ {{d_e_}} *_f_*", "a\nb c d_e_ f"),
        ("{code:sh}\n# not *a* list\n{code}", "# not *a* list"),
        ("# a\n#* b\n# c", "1. a\n  - b\n2. c"),
    ],
)
def test_markup_becomes_plain_text(markup, text):
    assert plain(markup, "auto") == text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (bytes(range(256)), "is not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "old Excel"),
        (as_excel(A=ZEPHYR)[:900], "damaged"),
        ("<!DOCTYPE html><html>Sign in</html>", "web page"),
        ("Titel;Schritt\nPay;Open\n", "no column for a case's summary.*`Titel`, `Schritt`"),
        ('Summary,Action\nPay,"Open\nGo,Leave\n', "starts on line 2 is never closed"),
        ('Summary,Action\nPay,"Open\nGo,"Leave"\n', "starts on line 2 is not closed"),
        ('{"summary": "Pay"}\n{"summary": "Go', "not valid JSON at line 2"),
        ('{"errorMessages": ["No access"]}', "no column for a case's summary.*errorMessages"),
        ('{"values": [{"inline": {"description": "Open"}}]}', "steps, but not their case"),
        ('{"summary": "a", "b": ' + "[" * 300 + "]" * 300 + "}", "nested too deeply"),
        ("<project><testCases>", "not valid XML.*line 1"),
        ("<testsuite/>", "root `testsuite`"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><project>&b;</project>', "declares XML entities"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_gets_its_cause(load, content, cause):
    with pytest.raises(BadInput, match=cause):
        load(content)
