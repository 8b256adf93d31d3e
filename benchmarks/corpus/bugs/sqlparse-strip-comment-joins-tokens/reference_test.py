import sqlparse


def strip(sql):
    return sqlparse.format(sql, strip_comments=True)


def test_example():
    assert strip("SELECT 42/*rows*/ AS total") == "SELECT 42 AS total"


def test_other_literal():
    assert strip("select 2.5/* rate */ as r from t").split() == ["select", "2.5", "as", "r", "from", "t"]


def test_several_columns():
    out = strip("SELECT 7/*x*/ AS a, 8/*y*/ AS b")
    assert out.split() == ["SELECT", "7", "AS", "a,", "8", "AS", "b"]
