"""Looks at the app through a browser. `pages`, `fixtures` and `access` are also delivered beside its tests."""
