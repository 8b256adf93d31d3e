"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from pathlib import Path


def save(path: Path, data: bytes) -> None:
    path = path.resolve()  # a link stays a link
    draft = path.with_name(f".redfirst-{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
