"""The path for a model that cannot call tools: one short prompt, one code block, and no trust in the answer."""
