"""However a report was saved or its code marked, it is read the same."""

import re
from textwrap import indent

import pytest

from redfirst.agents.test_writer.reproduce.report import read_report
from redfirst.orchestrator.runs.inputs import read_issue

REPORT = """# Títles lose accents

```python
from pantry import slugify
for word in ["é"]:
    slugify(word)
print(slugify("café"))
```

Expected:

```
cafe
```

Actual:

```
caf-
```
"""
FENCED = re.compile(r"```\w*\n(.*?)```\n", re.DOTALL)
FORMS = {
    "plain": REPORT.encode(),
    "crlf": REPORT.replace("\n", "\r\n").encode(),
    "bom": REPORT.encode("utf-8-sig"),
    "utf-16": REPORT.replace("\n", "\r\n").encode("utf-16"),
    "unlabelled": REPORT.replace("```python", "```").encode(),
    "tildes": REPORT.replace("```", "~~~").encode(),
    "indented": FENCED.sub(lambda block: indent(block[1], "    "), REPORT).encode(),
    "tabbed": FENCED.sub(lambda block: indent(block[1], "\t"), REPORT).encode(),
    "trailing-spaces": REPORT.replace("\n", "  \n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_steps_and_quotes(tmp_path, form):
    (tmp_path / "issue.md").write_bytes(FORMS[form])
    issue = read_issue(tmp_path / "issue.md")
    report = read_report(issue.title, issue.text)
    assert [step.source for step in report.steps] == [
        "from pantry import slugify",
        "for word in ['é']:\n    slugify(word)",
        "print(slugify('café'))",
    ]
    assert [(quote.role, quote.text) for quote in report.quotes] == [("wanted", "cafe"), ("seen", "caf-")]
