"""`redfirst hook`: holds Claude Code to the policy as it works in the user's checkout.

entry → events → edits is the way of every edit, so these and what they import at their top must load fast.
`audit`, `baseline`, `checks`, `commands` and `install` need pydantic or more, and are imported only when needed.
"""

EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "ConfigChange"),
    *("Stop", "StopFailure", "Interrupt", "SessionEnd"),
)
PATH_KEYS = {"Edit": "file_path", "MultiEdit": "file_path", "Write": "file_path", "NotebookEdit": "notebook_path"}
