"""Compiles copies of the repo's files, in a process that never runs the repo's code and cannot see the stage."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import marshal
import sys
import warnings
from contextlib import suppress
from pathlib import Path
from types import CodeType
from typing import Any

from .request import Compilation

_CHECKED_HASH = b"\x03\x00\x00\x00"
_HEADER_BYTES = 16


def main(jobs: list[Compilation]) -> None:
    for job in jobs:
        # A file that does not compile, or warns when it does, must do so in every run.
        with suppress(Exception), warnings.catch_warnings():
            part = Path(f"{job['output']}.part")  # this process can be stopped at any moment
            given = Path(job["copy"]).read_bytes()
            if job["is_compiled"]:
                code = _moved(marshal.loads(given[_HEADER_BYTES:]), job["path"])
                part.write_bytes(given[:_HEADER_BYTES] + marshal.dumps(code))
            else:
                part.write_bytes(_compile(given, job["path"], job["tag"]))
            part.replace(job["output"])


def _moved(code: CodeType, path: str) -> CodeType:
    """Tracebacks and traces take a file's path from its code, and pytest does not correct it on loading."""
    constants = [_moved(each, path) if isinstance(each, CodeType) else each for each in code.co_consts]
    return code.replace(co_filename=path, co_consts=tuple(constants))


def _compile(source: bytes, path: str, tag: str) -> bytes:
    """The contents of a `.pyc` file, as Python or pytest would write it. The tag says which of them."""
    header = _CHECKED_HASH + importlib.util.source_hash(source)
    if tag == sys.implementation.cache_tag:
        warnings.simplefilter("error")
        code = compile(source, path, "exec", dont_inherit=True)
        return importlib.util.MAGIC_NUMBER + header + marshal.dumps(code)
    rewrite: Any = importlib.import_module("_pytest.assertion.rewrite")
    if tag != rewrite.PYTEST_TAG:
        raise ValueError(tag)
    warnings.simplefilter("error")
    tree = ast.parse(source, path)
    rewrite.rewrite_asserts(tree, source, path)
    if "source_hash" not in inspect.signature(rewrite._write_pyc).parameters:
        header = bytes(12)  # older versions of pytest want the source's time and size, which the host fills in
    code = compile(tree, path, "exec", dont_inherit=True)
    return importlib.util.MAGIC_NUMBER + header + marshal.dumps(code)
