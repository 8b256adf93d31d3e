"""The gates. Each file holds one feature's facts, its part of the evidence, and its gates. `registry.py` lists them."""
