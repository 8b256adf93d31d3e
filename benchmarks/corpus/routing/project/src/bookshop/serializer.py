import json


def encode_order(order):
    return json.dumps(order, sort_keys=True)


def decode_order(text):
    return json.loads(text)
