"""`redfirst serve`: the API and the pages."""
