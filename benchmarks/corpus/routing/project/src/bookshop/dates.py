from datetime import date


def parse_date(text):
    return date(*map(int, text.split("-")))


def days_between(first, last):
    return (last - first).days


def is_leap_year(year):
    return year % 4 == 0
