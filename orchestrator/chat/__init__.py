"""`chat`: reads a request in the user's own words, and hands it to the same graph, policy and log."""
