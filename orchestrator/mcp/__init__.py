"""`redfirst mcp`: a server through which an outside agent plays test-writer and implementer."""
