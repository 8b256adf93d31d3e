"""A traceback as the project's developer wants to read it."""

from __future__ import annotations

import traceback

from .location import FOLDER


def without_our_frames(error: BaseException) -> str:
    report = traceback.TracebackException.from_exception(error)
    ours = (FOLDER, "<frozen ")
    link: traceback.TracebackException | None = report
    while link:
        frames = [frame for frame in link.stack if not frame.filename.startswith(ours)]
        link.stack[:] = frames[-4:]
        link = link.__cause__ or link.__context__
    return "".join(report.format())
