"""`redfirst cases import` and `export`, as a user runs them."""

import csv
import io
import json
import signal
import subprocess
import sys

import pytest

from redfirst.agents.cases.formats.importer import MAX_LENGTH, MIN_LENGTH
from redfirst.orchestrator.cli import commands
from redfirst.orchestrator.cli.cases.exchange import library_at

LONG = "open the shop and add a book to the cart and then pay for it with a card and wait for the receipt"
SHEET = f"""Key,Name,Folder,Status,Labels,Precondition,Coverage (Issues),Action,Expected Result
S-1,Pay by card,/Shop/Pay,Approved,smoke,A cart,S-70,{LONG},Paid
,,,,,,,Leave,Gone
S-2,Pay by card,/Shop/Pay,Draft,,A cart,,{LONG},Paid
,,,,,,,Leave,Gone
S-3,Pay by a card,/Shopping,Draft,two words,A cart,,{LONG},Paid
S-4,x,,,,,,,
S-5,,,,,,,Open,
"""


@pytest.fixture
def cases(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    (tmp_path / "sheet.csv").write_text(SHEET)

    def run(*words, code=0):
        monkeypatch.setattr(sys, "argv", ["redfirst", "cases", *words])
        try:
            commands.main()
            ended = 0
        except SystemExit as stop:
            ended = stop.code
        out, err = capsys.readouterr()
        assert ended == code, err
        return json.loads(out) if "--json" in words else out + err * bool(code)

    return run


def test_import_says_what_it_dropped_and_why(cases):
    result = cases("import", "sheet.csv", "--json")
    assert (result["rows"], result["added_ids"], result["dropped"]) == (7, ["S-1", "S-3"], 4)
    assert result["reasons"] == {"duplicate": 2, "no summary": 1, "too short": 1}
    again = cases("import", "sheet.csv")
    assert "Added 0 cases, updated 0, dropped 7 rows." in again
    assert "sheet.csv, line 4: Pay by card (same as S-1)" in again
    assert [case.id for case in library_at(None).cases()] == ["S-1", "S-3"]


def test_filters_of_length_and_likeness(cases):
    assert cases("import", "sheet.csv", "--near", "0.5", "--min-length", "0", "--json")["added_ids"] == ["S-1", "S-4"]
    short = cases("import", "sheet.csv", "--max-length", "125", "--library", "short", "--json")
    assert (short["added_ids"], short["reasons"]["too long"]) == (["S-3"], 4)
    shown = " ".join(cases("import", "--help").split())
    assert f"default: {MIN_LENGTH}]" in shown
    assert f"default: {MAX_LENGTH}]" in shown


def test_a_dry_run_shows_the_columns_and_writes_nothing(cases, tmp_path):
    shown = cases("import", "sheet.csv", "--dry-run", "--library", "new", "--map", "Status=metadata")
    assert "Name -> summary" in shown
    assert "Status -> metadata" in shown
    assert "Would add 2 cases" in shown
    assert not (tmp_path / "new").exists()


def test_a_folder_goes_in_whole_or_not_at_all(cases, tmp_path, monkeypatch):
    monkeypatch.setenv("REDFIRST_LIBRARY", str(tmp_path / "mine"))
    cases("import", "sheet.csv")
    before = (tmp_path / "mine/cases.jsonl").read_bytes()
    (tmp_path / "in/deep").mkdir(parents=True)
    files = {"a.jsonl": '{"summary": "First case"}', "deep/b.json": '[{"summary": "Sec', "~$a.xlsx": "", "notes.md": ""}
    for name, text in files.items():
        (tmp_path / "in" / name).write_text(text)
    assert "b.json is not valid JSON" in cases("import", "in", "--json", code=2)["reason"]
    assert (tmp_path / "mine/cases.jsonl").read_bytes() == before
    (tmp_path / "in/deep/b.json").write_text('[{"summary": "Second case"}]')
    assert cases("import", "in", "--json")["total"] == 4
    assert cases("import", "mine", "--library", "copy", "--json")["added"] == 4


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("import absent.csv", "absent.csv cannot be read"),
        ("import sheet.csv --format xrey", "Did you mean `xray`"),
        ("import sheet.csv --map Name", "COLUMN=FIELD"),
        ("import sheet.csv --map Name=sumary", "Did you mean `summary`"),
        ("import sheet.csv --map Statis=status", "Did you mean `Status`"),
        ("import sheet.csv --min-length 999", "Every row of sheet.csv was dropped"),
        ("import sheet.csv --near 80", "at most 1"),
        ("import sheet.csv --encoding nope", "cannot be read as nope"),
        ("import sheet.csv --library sheet.csv", "is a file"),
        ("export", "has no cases"),
        ("export out.csv", "give --output out.csv"),
        ("export sheet.csv -o sheet.csv", "where the cases come from"),
        ("export sheet.csv -o out.doc", "Give --format"),
        ("export sheet.csv -o . --format csv", "cannot be written"),
        ("export sheet.csv --format zephyr-squad", "cannot be printed"),
        ("export sheet.csv --format testrail -o out.xml", "not written as xml"),
        ("export sheet.csv --label smok", "Did you mean `smoke`"),
        ("export sheet.csv --label smoke --status draft", "passes all the filters"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(cases, tmp_path, words, cause):
    assert cause in cases(*words.split(), "--json", code=2)["reason"]
    assert [file.read_text() for file in tmp_path.iterdir()] == [SHEET]
    assert not library_at(None).path.exists()


def test_export_filters_and_comes_back_as_the_same_cases(cases):
    cases("import", "sheet.csv")
    for words, ids in {
        "--module shop": ["S-1"],
        "--status DRAFT": ["S-3"],
        "--id S-3 --id S-1": ["S-1", "S-3"],
    }.items():
        assert [json.loads(line)["id"] for line in cases("export", *words.split()).splitlines()] == ids
    assert cases("export", "--format", "zephyr", "-o", "out/a.xlsx", "--json")["format"] == "zephyr-scale-xlsx"
    again = cases("import", "out/a.xlsx", "--json")
    assert (again["added"], again["updated"], again["reasons"]) == (0, 0, {"duplicate": 3})


def test_exports_are_laid_out_as_the_tools_import_them(cases):
    def rows(format):
        return list(csv.DictReader(io.StringIO(cases("export", "sheet.csv", "--id", "S-1", "--format", format))))

    def column(found, *names):
        return [tuple(row[name] for name in names) for row in found]

    assert column(rows("xray"), "Issue Id", "Issue key", "Test Summary", "Precondition", "Test Repo", "Result") == [
        ("1", "", "A cart", "", "", ""),
        ("2", "", "Pay by card", "1", "Shop/Pay", "Paid"),
        ("2", "", "", "", "", "Gone"),
    ]
    assert column(rows("zephyr-scale"), "Key", "Name", "Folder") == [("", "Pay by card", "/Shop/Pay"), ("", "", "")]
    assert column(rows("testrail"), "Section Hierarchy", "Steps (Expected Result)") == [
        ("Shop > Pay", "Paid"),
        ("", "Gone"),
    ]
    (issue,) = rows("jira")
    assert issue["Description"].endswith("|2|Leave| |Gone|")
    assert all(name.replace(" ", "").isalnum() for name in issue)
    result = cases("export", "sheet.csv", "--format", "xray-json", "--project", "S", "--json")
    first, _, spaced, _ = json.loads(result["text"])
    assert (first["fields"]["project"], first["steps"][1]) == (
        {"key": "S"},
        {"action": "Leave", "data": "", "result": "Gone"},
    )
    assert first["update"]["issuelinks"][0]["add"]["outwardIssue"] == {"key": "S-70"}
    assert spaced["fields"]["labels"] == ["two_words"]
    assert [note for note in result["notes"] if "space in a label" in note or "no summary" in note][1:]


def test_neither_needs_the_extra(tmp_path):
    (tmp_path / "sheet.csv").write_text(SHEET)
    code = """import sys
sys.modules.update(dict.fromkeys("torch transformers faiss peft numpy scipy sentence_transformers gherkin".split()))
from redfirst.orchestrator.cli import main
for sys.argv[1:] in (["cases", "import", "sheet.csv"], ["cases", "export", "-o", "out.feature"]):
    main()"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert "Scenario: Pay by card" in (tmp_path / "out.feature").read_text()
