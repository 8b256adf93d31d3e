from bookshop.cart import Cart


def test_empty_cart():
    assert Cart().total() == 0
