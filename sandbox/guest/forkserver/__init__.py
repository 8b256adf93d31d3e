"""An interpreter that stays in the sandbox and forks for each job."""
