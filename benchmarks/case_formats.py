"""Round-trips a set of cases through every format: python benchmarks/case_formats.py FILE_OR_FOLDER..."""

import sys
import tempfile
import time
from collections import Counter
from importlib import import_module
from pathlib import Path

from redfirst.agents.cases.formats import read, write
from redfirst.agents.cases.formats.importer import files_in
from redfirst.agents.cases.formats.writer import WRITTEN, format_for, render
from redfirst.agents.cases.schema import Case


def main() -> None:
    cases = [case for file in files_in(map(Path, sys.argv[1:])) for case in read(file).cases]
    print(f"{len(cases)} cases\n\n| Format | Read back | Fields that differ | CPU seconds |\n| --- | --- | --- | --- |")
    pairs = ((tool, container) for tool, containers in WRITTEN.items() for container in containers)
    for name in (format_for(f"{tool}-{kind}", None) for tool, kind in pairs if kind not in ("gherkin", "markdown")):
        start = time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            write(cases, name, file := Path(folder, "cases"))
            back = read(file).cases
        both = zip(cases, back, strict=False)
        differ = Counter(key for a, b in both for key in Case.model_fields if getattr(a, key) != getattr(b, key))
        told = ", ".join(f"{key} in {count}" for key, count in differ.items()) or "none"
        print(f"| {name} | {len(back)} | {told} | {time.process_time() - start:.1f} |", flush=True)
    document = import_module("gherkin.parser").Parser().parse(render(cases, "gherkin").decode())
    print(f"\nThe official Gherkin parser finds {len(document['feature']['children'])} scenarios.")


if __name__ == "__main__":
    main()
