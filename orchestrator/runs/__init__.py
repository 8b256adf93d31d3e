"""What every run needs, whichever command starts it: its inputs, its folder, its log and its result."""
