"""Where untrusted code is kept and run."""

from pathlib import Path

GUEST = Path(__file__).resolve().parent / "guest"  # the code that runs in the sandbox
