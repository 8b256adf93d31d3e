"""Where untrusted code is kept and run."""
