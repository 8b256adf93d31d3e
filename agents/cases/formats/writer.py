"""Cases as a file of any format."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ....policies.errors import BadInput
from ..normalize import normal
from ..schema import Case
from . import documents, layouts, payloads, sheets
from .options import container_of, parse_format
from .save import save

# The containers of each tool, its usual one first.
WRITTEN = {
    "zephyr-scale": ("csv", "xlsx", "xml", "json"),
    "zephyr-squad": ("xlsx", "csv"),
    "xray": ("csv", "xlsx", "json"),
    "xray-server": ("csv", "xlsx"),
    "jira": ("csv", "xlsx", "json"),
    "testrail": ("csv", "xlsx"),
    "table": ("csv", "xlsx", "jsonl", "json", "gherkin", "markdown"),
}
_PAYLOADS = {"zephyr-scale": payloads.zephyr_scale, "xray": payloads.xray, "jira": payloads.jira}


def write(cases: Iterable[Case], format: str | None, path: Path, *, project: str = "") -> str:
    """Writes the file whole or not at all, and returns the format's full name. The file's ending fills in the rest."""
    name = format_for(format, path)
    data = render(list(cases), name, project=project, tabs=path.suffix.lower() == ".tsv")
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_bytes(data)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            save(path, data)
    except (IsADirectoryError, NotADirectoryError, FileExistsError, PermissionError) as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.", "Name another file with --output.") from error
    return name


def format_for(format: str | None, path: Path | None) -> str:
    tool, container = parse_format(format)
    suffix = path.suffix.lower()[1:] if path else ""
    if suffix == "xls":
        raise BadInput("The old Excel format, .xls, is not written.", "End the file's name with .xlsx.")
    container = container or container_of(suffix)
    if not tool and not container:
        if path:
            raise BadInput(f"The name {path} does not tell the format.", "Give --format.")
        return "jsonl"
    tool = tool or ("zephyr-scale" if container == "xml" else "table")
    if (container := container or WRITTEN[tool][0]) not in WRITTEN[tool]:
        raise BadInput(f"`{tool}` is not written as {container}.", f"Use one of: {', '.join(WRITTEN[tool])}.")
    return container if tool == "table" else f"{tool}-{container}"


def render(cases: Sequence[Case], format: str, *, project: str = "", tabs: bool = False) -> bytes:
    tool, container = parse_format(format_for(format, None))
    if container == "jsonl":
        return "".join(f"{case.model_dump_json()}\n" for case in cases).encode()
    if container == "json" and not tool:
        return _json([case.model_dump(mode="json") for case in cases])
    cases = [normal(case) for case in cases]
    if container == "json":
        return _json(_PAYLOADS[tool](cases, project))
    if container == "xml":
        return payloads.zephyr_xml(cases, project)
    if container in ("gherkin", "markdown"):
        text = documents.gherkin(cases) if container == "gherkin" else documents.markdown(cases)
        return text.encode()
    rows = layouts.table_of(cases, tool or "table")
    if container == "csv":
        return sheets.to_csv(rows, "\t" if tabs else ",")
    return sheets.to_excel(rows, {"zephyr-scale": "Sheet0", "zephyr-squad": "Issues"}.get(tool, "Cases"))


def _json(value: object) -> bytes:
    return json.dumps(value, indent=2, ensure_ascii=False).encode() + b"\n"
