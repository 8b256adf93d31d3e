"""Dates and ages, as options give them."""

import re
from datetime import UTC, datetime, timedelta

from ...policies.errors import BadInput

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def moment(text: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(text)
        return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def bound(option: str, text: str | None, *, whole_day: bool = False) -> datetime | None:
    if text is None:
        return None
    if age := re.fullmatch(r"([0-9]{1,4}) ?([hdw])", text := text.strip()):
        return datetime.now(UTC) - int(age[1]) * _UNITS[age[2]]
    found = moment(text)
    if found is None or found.year == datetime.max.year:
        remedy = "Give a date (2025-01-31), a time (2025-01-31T09:00+01:00) or an age (12h, 7d, 4w)."
        raise BadInput(f"{option} cannot read {text!r}.", remedy)
    return found + _UNITS["d"] if whole_day and len(text) <= len("2025-01-31") else found


def of_id(run_id: str) -> str:
    """When a run began."""
    return re.sub(r"(....)(..)(..)-(..)(..)(..)-.*", r"\1-\2-\3T\4:\5:\6+00:00", run_id)
