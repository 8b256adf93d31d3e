"""One function for each rule: evidence in, findings out. `gates` registers them."""
