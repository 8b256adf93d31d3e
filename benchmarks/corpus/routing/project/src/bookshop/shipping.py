import random


def shipping_cost(grams, express=False):
    return (300 + grams // 10) * (2 if express else 1)


def pick_courier():
    return random.choice(["post", "van", "bike"])
