"""`redfirst hook`: holds Claude Code to the policy as it works in the user's checkout.

It runs before every edit, so only `ledger`, `trials` and `install` may import pydantic or anything heavier.
"""
