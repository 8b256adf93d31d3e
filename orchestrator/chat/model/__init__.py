"""The conversation with a model: its loop, its memory and its tools. `policies/chat.py` says what it may call."""
