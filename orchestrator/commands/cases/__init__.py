"""The work behind `redfirst cases`."""
