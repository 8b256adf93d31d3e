from datetime import date

from bookshop.dates import parse_date


def test_iso_format():
    assert parse_date("2024-03-01") == date(2024, 3, 1)
