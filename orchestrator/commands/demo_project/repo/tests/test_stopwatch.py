import pytest
from stopwatch import parse_duration


def test_each_unit() -> None:
    assert [parse_duration(text) for text in ("45s", "2m", "1h")] == [45, 120, 3600]


def test_other_text_is_refused() -> None:
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration("soon")
