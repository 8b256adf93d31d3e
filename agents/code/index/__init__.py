"""What each Python file defines, uses and imports, read from its syntax and cached by blob hash."""
