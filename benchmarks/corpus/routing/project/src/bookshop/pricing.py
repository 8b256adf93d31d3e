def apply_discount(cents, percent):
    return cents * (100 - percent) // 100


def add_tax(cents, rate):
    return round(cents * (1 + rate))


def format_price(cents):
    return f"${cents / 100:.2f}"
