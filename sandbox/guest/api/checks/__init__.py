"""What the tests of the API and of its defences share. It needs only Python, and PyYAML for a document in YAML."""
