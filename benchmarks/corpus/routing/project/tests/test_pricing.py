from bookshop.pricing import apply_discount, format_price


def test_half_off():
    assert apply_discount(1000, 50) == 500


def test_format_price():
    assert format_price(250) == "$2.50"
