"""GitHub, GitLab and Jira: issues come in, repos are cloned, and pull requests go out."""
