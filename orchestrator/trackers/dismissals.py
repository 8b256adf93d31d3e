"""Whether a tracker says that an issue is no bug. Only its own fields count, and never anyone's prose."""

from ...agents.job import Issue

# The stock resolutions and labels of GitHub, GitLab and Jira, in letters only.
# A duplicate, or a bug that nobody could reproduce, may well be real.
_NO_BUG = frozenset(
    (
        *("notplanned", "wontfix", "wontdo", "willnotfix", "rejected", "declined"),
        *("invalid", "notabug", "notaproblem", "bydesign", "asdesigned"),
        *("worksasdesigned", "worksasintended", "workingasintended"),
    )
)


def why_no_bug(issue: Issue) -> str | None:
    """For the user, if the tracker has dismissed the issue."""
    marks = {issue.resolution: f"closed the issue as `{issue.resolution}`"}
    for label in issue.labels:
        marks[label] = f"labels the issue `{label}`"
    for mark, says in marks.items():
        if _letters(mark) in _NO_BUG:
            remedy = "To go on regardless, save the report's text without that mark, and give the file to --issue."
            return f"The tracker {says}, so it is not taken for a bug, and nothing is claimed. {remedy}"
    return None


def _letters(mark: str) -> str:
    """Without the scope of a label such as `status: invalid` or `resolution/wontfix`."""
    unscoped = mark.replace("/", ":").rpartition(":")[2]
    return "".join(filter(str.isalpha, unscoped.lower()))
