from bookshop.shipping import pick_courier


def test_pick_courier():
    assert pick_courier() != "bike"
