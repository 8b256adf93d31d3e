"""One file or folder for each measurement. `executor/measure.py` chooses among them."""
