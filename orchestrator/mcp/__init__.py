"""`redfirst mcp`: the door through which an outside agent plays test-writer and implementer."""
