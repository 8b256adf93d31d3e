"""The pytest plugin. It runs tests under limits, beside a canary, and reports what really happened."""
