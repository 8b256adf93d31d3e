"""Pure decisions over plain facts, and the log of them. No model, no graph, no process."""
