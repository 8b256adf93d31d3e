"""`redfirst serve`: pages and an API over a store of runs. `app.py` puts it together; `guard.py` stands before it."""
